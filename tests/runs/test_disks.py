"""A database on a network disk, or on one that cannot lock files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from harness import WHYSCORE, explained
from shared_data import unavailable

# What the C library answers on a Lustre or NFS disk that is mounted without locks.
NO_LOCKS = """
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int fcntl64(int file, int command, void *value) {
    if (command != F_SETLK && command != F_GETLK) return syscall(SYS_fcntl, file, command, value);
    errno = ENOSYS;
    return -1;
}
"""


@pytest.mark.parametrize("kind", ["nfs4", "lustre", "fuse.sshfs"])
def test_a_network_disk_gets_no_write_ahead_log(study, tmp_path, monkeypatch, kind):
    def journal_on(fstype, **settings):
        disks = [("/", "ext4"), (str(tmp_path), fstype)]
        listed = [SimpleNamespace(mountpoint=at, fstype=name, opts="rw") for at, name in disks]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)
        study.score(explained(1, claims=1), **settings)
        return study.value("PRAGMA journal_mode")

    assert journal_on(kind) == "delete"
    assert journal_on("xfs", journal="wal") == journal_on("xfs") == "wal"
    assert journal_on(kind) == "delete"  # as after the file is copied there


def test_a_disk_without_locks_is_named(study):
    if sys.platform != "linux" or not shutil.which("cc"):
        unavailable("it takes Linux and a C compiler")
    study.score(explained(1, claims=1))
    Path("disk.c").write_text(NO_LOCKS)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "disk.so", "disk.c"], check=True)
    env = os.environ | {"LD_PRELOAD": str(Path("disk.so").resolve())}
    done = subprocess.run([*WHYSCORE, "status"], env=env, capture_output=True, text=True)
    assert (done.returncode, "cannot lock files" in done.stderr) == (2, True), done.stderr
