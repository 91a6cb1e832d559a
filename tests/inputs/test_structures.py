"""CIF structures, described by the real robocrys in worker processes."""

import shutil
import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness import until, write
from shared_data import needs, shared


def test_structures(load):
    needs("robocrys")
    Path("cifs").mkdir()
    shutil.copy(shared("cif/SrTiO3_symmetrized.cif"), "cifs/good.cif")
    Path("cifs/broken.cif").write_text("data_nothing\n")
    broken, good = load("cifs")
    assert (broken["status"], broken["reason"]) == ("failed", "bad structure")
    assert good["formula"] == "SrTiO3"
    assert "Perovskite" in good["description"]

    in_column = [
        {"cif": shared(f"cif/{name}.cif").read_text()}
        for name in ("SrTiO3_symmetrized", "InCuS2_p1")
    ]
    rows = sorted(
        load(write(in_column), "--cif-timeout", 0.001, run="column"), key=lambda row: row["source"]
    )
    assert rows[0]["description"] == good["description"]  # from the cache
    assert "took over 0.001 s" in rows[1]["detail"]


@pytest.mark.parametrize(("how", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_structure_workers_end_with_their_parent(study, how, code):
    needs("robocrys")
    shutil.copy(shared("cif/InCuS2_p1.cif"), "a.cif")
    process = study.start("score", "a.cif", *study.flags)
    parent = psutil.Process(process.pid)
    until(lambda: any(each.num_threads() > 1 for each in parent.children()))
    children = parent.children()
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    until(lambda: not any(map(is_alive, children)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
