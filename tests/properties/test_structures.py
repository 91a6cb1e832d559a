"""`whyscore properties`: what is measured of structures, and what it costs to measure again."""

import json
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

import whyscore
from crystals import TEXTBOOK, cif, crystal
from harness import run_cli, until, write
from shared_data import needs, shared


def tables(folder):
    read = needs("pandas").read_parquet
    return {path.stem: read(path).set_index("id") for path in Path(folder).glob("*.parquet")}


@pytest.fixture(scope="module")
def textbook(tmp_path_factory):
    needs("spglib")
    folder = tmp_path_factory.mktemp("textbook")
    charged, tilted, mixed = crystal("TiO2") * (2, 1, 3), crystal("SrTiO3") * 2, crystal("NaCl")
    charged.add_oxidation_state_by_element({"Ti": 4, "O": -2})
    mixed.replace_species({"Na": {"Na": 0.5, "K": 0.5}})
    for n, site in enumerate(tilted):  # Each octahedron turns about z, against its neighbours.
        x, y, z = (4 * site.frac_coords).round() % 4
        if site.specie.symbol == "O" and z % 2:
            turn = (-1) ** ((x + y) // 2) * 0.3
            tilted.translate_sites(n, (turn, 0, 0) if x % 2 else (0, turn, 0), frac_coords=False)
    rows = [{"id": name, "cif": cif(name)} for name in TEXTBOOK] + [
        {"id": "supercell", "structure": charged.as_dict()},
        {"id": "poscar", "cif": crystal("TiO2").to(fmt="poscar")},
        {"id": "with operations", "cif": crystal("TiO2").to(fmt="cif", symprec=0.01)},
        {"id": "tilted", "cif": tilted.to(fmt="cif")},
        {"id": "disordered", "cif": mixed.to(fmt="cif")},
        {"id": "broken", "formula": "KCl", "cif": cif("NaCl")[:400]},
        {"id": "mislabelled", "formula": "KBr", "cif": cif("NaCl")},
        {"id": "no structure", "formula": "BaTiO3", "Band gap": "3,2"},
    ]
    flags = "--output", folder, "--format", "parquet", "--db", folder / "a.db"
    result = run_cli("properties", write(rows, folder / "set.jsonl"), *flags)
    assert result.code == 3
    return tables(folder) | {"said": result.err}


@pytest.mark.parametrize(
    ("name", "element", "coordination", "geometry", "sharing", "dimensionality"),
    [
        ("NaCl", "Na", 6, "octahedral", "corners edges", 3),
        ("CsCl", "Cs", 8, "cubic", "corners edges faces", 3),
        ("ZnS", "Zn", 4, "tetrahedral", "corners", 3),
        ("CaF2", "Ca", 8, "cubic", "edges", 3),
        ("CaF2", "F", 4, "tetrahedral", "", 3),
        ("SrTiO3", "Ti", 6, "octahedral", "corners", 3),
        ("SrTiO3", "Sr", 12, "cuboctahedral", "corners faces", 3),
        ("TiO2", "Ti", 6, "octahedral", "corners edges", 3),
        ("PtS", "Pt", 4, "square planar", "corners edges", 3),
        ("Al2O3", "Al", 6, "octahedral", "corners edges faces", 3),
        ("MoS2", "Mo", 6, "trigonal prismatic", "edges", 2),
        ("CdI2", "Cd", 6, "octahedral", "edges", 2),
        ("Se", "Se", 2, "bent", "", 1),
        ("CO2", "C", 2, "linear", "", 0),
        ("Cu", "Cu", 12, "cuboctahedral", "", 3),
        ("Mg", "Mg", 12, "anticuboctahedral", "", 3),
    ],
)
def test_textbook_structures(
    textbook, name, element, coordination, geometry, sharing, dimensionality
):
    [site] = textbook["sites"].query("id == @name and element == @element").itertuples()
    shared = [kind for kind in ("corners", "edges", "faces") if getattr(site, f"shares_{kind}")]
    assert (site.coordination, site.geometry, " ".join(shared)) == (coordination, geometry, sharing)
    compound = textbook["compounds"].loc[name]
    assert (compound.space_group, compound.dimensionality) == (TEXTBOOK[name][0], dimensionality)


def test_their_other_properties(textbook):
    compounds, sites = textbook["compounds"], textbook["sites"].query("element == 'Ti'")
    perovskite = compounds.loc["SrTiO3"]
    assert "Perovskite" in perovskite.prototype
    assert (perovskite.goldschmidt_factor, perovskite.crystal_system) == (1, "cubic")
    assert perovskite.density == pytest.approx(5.12, abs=0.01)
    assert compounds.centrosymmetric[["NaCl", "ZnS"]].tolist() == [True, False]
    assert sites.bond_valence_sum["SrTiO3"] == pytest.approx(4, abs=0.3)
    assert sites.tilt[["SrTiO3", "tilted"]].tolist() == pytest.approx([0, 17.5], abs=0.1)
    salt = textbook["bonds"].loc["NaCl"]
    assert (salt.length, salt.vs_ionic) == pytest.approx((2.82, 2.82 / (1.02 + 1.81)))
    # Ions are set against ions of the same sign, and atoms of an alloy against each other.
    assert compounds.cation_radius_spread["SrTiO3"] == pytest.approx(1 - 0.605 / 1.18)
    assert compounds.size_mismatch[["SrTiO3", "TiO2"]].tolist() == [True, None]


@pytest.mark.parametrize("other", ["supercell", "poscar", "with operations"])
def test_how_a_structure_is_written_changes_nothing(textbook, other):
    for name in ("compounds", "sites", "bonds"):
        mine, theirs = (
            textbook[name].loc[[each]].reset_index(drop=True) for each in ("TiO2", other)
        )
        needs("pandas").testing.assert_frame_equal(mine, theirs, atol=1e-3)


def test_a_broken_structure_costs_only_its_own_row(textbook):
    compounds = textbook["compounds"]
    for name in ("broken", "mislabelled", "no structure"):
        assert compounds.charge_balanced[name]
        assert compounds.loc[name, ["space_group", "cubic", "uniform_bonds"]].isna().all()
    assert compounds.space_group["disordered"] == 225
    for cause in ("broken: ", "Its formula is KBr", "partly occupied"):
        assert cause in textbook["said"]
    assert compounds["Band gap"].dropna().to_dict() == {"no structure": 3.2}


def test_a_kill_loses_little_and_coordination_agrees_with_robocrystallographer(study):
    needs("spglib")
    read_description = needs("whyscore.properties.descriptions").read_description
    path = shared("descriptions/robocrys.jsonl")

    def stored():
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{study.db}?mode=ro", uri=True)) as db,
        ):
            return db.execute("SELECT count(*) FROM properties").fetchone()[0]
        return 0

    process = study.fork("properties", path, "--output", "tables")
    until(lambda: stored() >= 140, every=0.05)  # the symmetry of each
    process.send_signal(signal.SIGKILL)
    process.wait()
    result = study.cli("properties", path, "--output", "tables", "--format", "parquet")
    assert (result.code, "symmetry" in result.err) == (0, False)
    found, agreeing = tables("tables"), []
    for row in map(json.loads, path.read_text("utf-8").splitlines()):
        mine = found["sites"].loc[[row["material_id"]]].itertuples()
        mine = {(site.element, site.coordination) for site in mine}
        sites = read_description(row["description"])[1]["sites"]
        assert len(sites) == row["description"].count(" is bonded")
        agreeing += [(site["element"], site["coordination"]) in mine for site in sites]
    assert sum(agreeing) / len(agreeing) > 0.95
    assert found["sites"].coordination_share.between(0, 1).any()


def test_a_dry_run_measures_and_describes_nothing(study):
    needs("robocrys")
    path = write([{"formula": "NaCl", "prediction": "P", "cif": "data_broken\n_cell_length_a 1"}])
    whyscore.write_properties(path, "tables", db=study.db, dry_run=True)
    assert not Path("tables").exists()
    result = study.cli("score", path, *study.flags, "--dry-run", "--json")
    assert "will be described first" in result.err
    assert result.json["expected_calls"] > 10  # A described one would have failed, with no call.
    assert not Path(study.db).exists()
