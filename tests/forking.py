"""Real processes that start with whyscore's imports done, which saves each about two seconds."""

import multiprocessing
import os
import sys

CONTEXT = multiprocessing.get_context("forkserver")
# One that cannot be imported, such as an absent extra, is passed over.
CONTEXT.set_forkserver_preload(
    [
        "aiosqlite",
        "alembic.command",
        "filelock",
        "genai_prices.data",
        "psycopg",
        "sqlalchemy.dialects.postgresql",
        "sqlalchemy.dialects.sqlite",
        "sqlalchemy.ext.asyncio",
        "whyscore.api",
        "whyscore.runs.workers",
        "whyscore.cli",
        "whyscore.engine.cluster.worker",
        "whyscore.providers.openai.batch",
        "whyscore.providers.openai.chat",
        "whyscore.server.app",
    ]
)


class ForkedCommand:
    """A whyscore command in such a process, with the parts of `subprocess.Popen` that tests use.

    Python neither starts nor shuts down in it. A test of those needs a real `Popen`.
    """

    def __init__(self, words):
        readers, writers = zip(*(CONTEXT.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = CONTEXT.Process(target=_run, args=(words, dict(os.environ), *writers))
        self._process.start()
        self.pid = self._process.pid
        self.stdout, self.stderr = (os.fdopen(os.dup(end.fileno())) for end in readers)
        for end in readers + writers:
            end.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.wait()
        self.stdout.close()
        self.stderr.close()

    def poll(self):
        return self._process.exitcode

    def wait(self):
        self._process.join()
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def _run(words, environment, out, err):
    from whyscore.cli import main

    os.environ.clear()
    os.environ.update(environment)
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    sys.stdout, sys.stderr = (os.fdopen(n, "w", buffering=1, encoding="utf-8") for n in (1, 2))
    sys.argv = ["whyscore", *words]
    main()
