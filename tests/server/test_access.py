"""Requests that the server refuses, and its token."""

from harness import explained
from serving import Site


def test_refusals(study, server):
    site = Site(study, "--max-upload-mb", 1, "--max-cost", 1, "--allow-host", "lab.example")
    rows, big = explained(1), b"formula\n" + b"KF\n" * 400_000
    for headers in (
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert site.get("/api/runs", headers=headers).status_code == 403
    assert (
        site.get(
            "/api/runs", headers={"Host": "lab.example", "Origin": "https://lab.example"}
        ).status_code
        == 200
    )
    for field in ("base_url", "judge_base_url", "model", "recipe", "join", "db"):
        assert site.upload(rows, **{field: server.url}).status_code == 422
        assert (
            site.post("/api/score", json={"explanation": "A.", field: server.url}).status_code
            == 422
        )
    assert site.post("/api/runs", data={"file": "set.jsonl"}).status_code == 422
    assert site.upload(rows, max_cost=2).status_code == 400
    assert site.upload(big, "big.csv").status_code == 413
    request = site.build_request("POST", "/api/runs", files={"file": ("big.csv", big)})
    unannounced = site.post(
        "/api/runs",
        content=iter([request.read()]),
        headers={"Content-Type": request.headers["Content-Type"]},
    )
    assert unannounced.status_code == 413
    assert (
        site.upload(b"formula,label\nKF,maybe\n", "bad.csv")
        .json()["detail"]
        .startswith("bad.csv, line 2")
    )
    assert not server.requests
    assert site.upload(rows, "../../up.jsonl").json()["run"] == "up"


def test_another_address_needs_a_token(study, monkeypatch):
    result = study.cli("serve", "--host", "0.0.0.0", *study.flags)
    assert (result.code, "WHYSCORE_TOKEN" in result.err) == (2, True)
    monkeypatch.setenv("WHYSCORE_TOKEN", "open-sesame")
    site = Site(study)
    for path in ("/api/runs", "/metrics"):
        codes = [
            site.get(path, headers={"Authorization": f"Bearer {token}"}).status_code
            for token in ("x", "open-sesame")
        ]
        assert (site.get(path).status_code, codes) == (401, [401, 200])
