"""Real PostgreSQL and Redis servers, each started on loopback, and ways to watch a process."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from pathlib import Path

from harness import until
from shared_data import needs, unavailable


def program(name):
    debian = os.pathsep.join(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
    return (
        shutil.which(name)
        or shutil.which(name, path=debian)
        or unavailable(f"{name} is not installed")
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Hold:
    """Makes the fake provider stand still at a call, so that a test can act in mid-run.

    The block begins once that call has come, and the provider goes on when the block ends.
    """

    def __init__(self, server, calls):
        self._left, self._script = calls, server.script
        self._reached, self._released = threading.Event(), threading.Event()
        server.script = self._count

    def _count(self, call):
        self._left -= 1
        if not self._left:
            self._reached.set()
            self._released.wait(600)
        return self._script(call) if self._script else None

    def __enter__(self):
        until(self._reached.is_set)

    def __exit__(self, *exception):
        self._released.set()


def kill_at(study, calls, *command):
    """Start a command, and kill it as its call of that number arrives."""
    hold = Hold(study.server, calls)
    process = study.fork(*command)
    with hold:
        process.kill()
        assert process.wait() == -9
    study.server.wait_idle()


def says(process, words):
    """Read its standard error up to the line with these words."""
    said = ""
    while words not in said:
        said += (line := process.stderr.readline())
        assert line, f"it ended without saying {words!r}: {said}"
    assert "Traceback" not in said, said
    return said


class Service:
    process = None

    def __init__(self):
        self.port = free_port()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def launch(self, *command, **options):
        self.process = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
        )
        until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, f"{command[0]} did not start"

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Redis(Service):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}"

    def start(self):
        self.launch(
            program("redis-server"), "--port", self.port, "--bind", "127.0.0.1", "--save", ""
        )


class Postgres(Service):
    def __init__(self):
        super().__init__()
        self.driver, initdb = needs("psycopg"), program("initdb")
        self.folder = tempfile.mkdtemp(prefix="whyscore-pg-")
        self.options = {"cwd": self.folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self.options["user"] = "nobody"
        flags = "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync"
        subprocess.run(
            [initdb, "-D", self.folder, *flags], check=True, capture_output=True, **self.options
        )

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def start(self):
        flags = "-p", self.port, "-h", "127.0.0.1", "-k", ""
        self.launch(program("postgres"), "-D", self.folder, *flags, **self.options)

    def stop(self):
        """As a crash would: no checkpoint, and every connection is cut."""
        self.process.send_signal(3)
        self.process.wait()

    def is_ready(self):
        try:
            self.driver.connect(self.url("postgres")).close()
        except self.driver.OperationalError:
            return False
        return True

    def new_database(self):
        name = f"t{uuid.uuid4().hex}"
        with self.driver.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)
