"""`whyscore serve` as a real process on loopback."""

import json
import threading

import httpx2

from harness import until


class Site(httpx2.Client):
    def __init__(self, study, *flags, forked=True):
        start = study.fork if forked else study.start
        self.process = start("serve", "--port", 0, "--log-format", "json", *study.flags, *flags)
        url = next(event["url"] for event in map(json.loads, self.process.stderr) if "url" in event)
        self.log = []
        threading.Thread(target=lambda: self.log.extend(self.process.stderr), daemon=True).start()
        super().__init__(base_url=url, trust_env=False, timeout=600)
        assert self.get("/healthz").status_code == 200

    def upload(self, rows, filename="set.jsonl", **fields):
        content = rows if isinstance(rows, bytes) else "\n".join(map(json.dumps, rows)).encode()
        return self.post("/api/runs", files={"file": (filename, content)}, data=fields)

    def ended(self, run="set"):
        def status():
            return (now := self.get(f"/api/runs/{run}").json())["state"] != "running" and now

        return until(status, every=0.1)

    def sql(self, query):
        return self.post("/api/sql", json={"query": query})
