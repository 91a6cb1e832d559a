"""Structures, described by the real robocrys in worker processes."""

import json
import shutil
import signal
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from harness import explanation, pick, until, write
from shared_data import needs, shared
from whyscore.inputs import structures
from whyscore.store.database import Database
from whyscore.store.structures import save_structure, structure_key

pytestmark = pytest.mark.filterwarnings("ignore")  # pymatgen's, which a worker never prints

HYDROXIDE = (Path(__file__).parent / "cases/hydroxide_without_hydrogen.cif").read_text().strip()
UNSTATED = HYDROXIDE.replace("_chemical_formula_sum 'Ca H2 O2'\n", "")
POSCAR = "\n4.1\n1 0 0\n0 1 0\n0 0 1\nCs Cl\n1 1\nDirect\n0 0 0\n0.5 0.5 0.5\n"
XYZ = '2\nLattice="4.1 0 0 0 4.1 0 0 0 4.1" pbc="T T T"\nCs 0 0 0\nCl 2.05 2.05 2.05\n'


@pytest.fixture
def in_process(monkeypatch):
    """The real libraries, without the seconds that a worker takes to start."""
    needs("robocrys")
    monkeypatch.setattr(
        "whyscore.runs.structures.describe_all", lambda texts, _: map(structures._describe, texts)
    )


def test_every_format_gives_the_same_description(in_process, load):
    from pymatgen.core import Structure

    crystal = Structure.from_str(POSCAR, "poscar")
    attributes = {
        "lattice_vectors": crystal.lattice.matrix.tolist(),
        "cartesian_site_positions": crystal.cart_coords.tolist(),
        "species_at_sites": ["a", "Cl"],
        "species": [{"name": "a", "chemical_symbols": ["Cs"], "concentration": [1]}],
    }
    files = {
        "x/POSCAR": POSCAR,
        "y/CONTCAR": POSCAR,
        "cif.cif": crystal.to(fmt="cif"),
        "vasp.vasp": POSCAR,
        "POSCAR.mp-1": POSCAR,
        "frames.extxyz": XYZ * 2,
        "json.json": json.dumps([{"id": "json", "structure": crystal.as_dict()}]),
        "repr.csv": f'id,structure\nrepr,"{json.loads(crystal.to_json())}"\n',
        "optimade.json": json.dumps({"id": "op", "type": "structures", "attributes": attributes}),
    }
    for name, text in files.items():
        Path("all", name).parent.mkdir(parents=True, exist_ok=True)
        Path("all", name).write_text(text)
    rows = load("all")
    ((formula, description),) = set(pick(rows, "formula", "description"))
    assert (len(rows), formula, "lengths are 3.55" in description) == (10, "CsCl", True)
    assert {"vasp", "POSCAR.mp-1", "frames-2", "op"} < {row["item_id"] for row in rows}


def test_a_structure_of_another_compound_fails_with_its_cause(in_process, load):
    partly = UNSTATED.replace("z\nCa 0 0 0", "z\n_atom_site_occupancy\nCa 0 0 0 0.5") + " 1"
    causes = {
        "lack hydrogen (H), and make CaO2": {"cif": HYDROXIDE},
        "is Ca O, but its sites make CaO2": {"cif": HYDROXIDE.replace("Ca H2 O2", "Ca O")},
        "is CsBr, but its sites lack Br": {"cif": XYZ, "formula": "CsBr"},
        "sites of water or hydroxide": {"cif": UNSTATED.replace("\nO ", "\nOH ")},
        "partly occupied (Ca:0.5": {"cif": partly},
        "names no elements": {"cif": "CsCl" + POSCAR.replace("Cs Cl\n", "")},
        "needs Lattice": {"cif": "1\n\nHe 0 0 0"},
    }
    for row in load(write({"id": cause} | cells for cause, cells in causes.items())):
        assert (row["reason"], row["description"]) == ("bad structure", None)
        assert row["item_id"] in row["detail"]


def test_a_cached_description_is_used_only_for_the_right_compound(study, load):
    sound = HYDROXIDE.replace("Ca H2 O2", "Ca2 O4")
    with Database(study.db).open(create=True).write() as connection:
        for cif in (HYDROXIDE, sound):
            save_structure(connection, structure_key(cif), "CaO2", "CaO2 is layered.")
    rows = [{"id": "a", "cif": HYDROXIDE}, {"id": "b", "cif": sound}]
    own = write([{"id": "c", "cif": HYDROXIDE, "explanation": explanation("it")}], "own.jsonl")
    assert pick(load(write(rows), own), "formula", "description", "reason") == [
        (None, None, "bad structure"),
        ("CaO2", "CaO2 is layered.", None),
        (None, None, None),
    ]
    assert "c: its explanation is scored without its structure" in load.said


def test_no_molecule_is_sent_to_pubchem(in_process, load, monkeypatch):
    asked = []

    class PubChem(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.send_error(400)

    with HTTPServer(("127.0.0.1", 0), PubChem) as own:
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr("pubchempy.API_BASE", f"http://127.0.0.1:{own.server_port}")
        # As Open Babel would, where it is installed.
        namer = "robocrys.condense.molecule.MoleculeNamer.molecule_graph_to_smiles"
        monkeypatch.setattr(namer, lambda *_: "unheard of")
        (row,) = load(shared("cif/N2_p1.cif"))
        own.shutdown()
    assert (asked, "zero-dimensional" in row["description"]) == ([], True)


def test_structures(in_process, load, monkeypatch):
    Path("cifs").mkdir()
    shutil.copy(shared("cif/SrTiO3_symmetrized.cif"), "cifs/good.cif")
    Path("cifs/broken.cif").write_text("data_nothing\n")
    broken, good = load("cifs")
    assert (broken["status"], broken["reason"]) == ("failed", "bad structure")
    assert good["formula"] == "SrTiO3"
    assert "Perovskite" in good["description"]

    # A timeout needs a real worker, which is slow to start.
    monkeypatch.setattr("whyscore.runs.structures.describe_all", structures.describe_all)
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
