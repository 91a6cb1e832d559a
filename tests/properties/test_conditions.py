"""What a condition may read, what it gives where a value is missing, and how it is contained."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from crystals import cif
from shared_data import needs
from whyscore.errors import UsageError
from whyscore.properties.own_columns import Compound
from whyscore.store.database import Database

RUTILE = "TiO2 is Rutile structured and crystallizes in the tetragonal P4₂/mnm space group. "
BONDED = (
    "NaCl crystallizes in the cubic Fm-3m space group. Na¹⁺ is bonded to six equivalent Cl¹⁻ atoms "
    "to form edge-sharing NaCl₆ octahedra. There are a spread of Na–Cl bond distances ranging from "
    "2.70–2.90 Å."
)
HEAD = '[conditions.far]\ncolumn = "energy_above_hull"\nholds = "Far."\nfails = "Near."\n'


def compound(name, formula=None, description=None, structure=None, label=None, score=None, **cells):
    return Compound(name, formula, description, structure, json.dumps(cells), label, None, score)


def catalog_of(compounds, text=None, chemistry=False):
    needs("duckdb")
    parsed = None if text is None else tomllib.loads(text)
    return needs("whyscore.properties.conditions").Catalog(
        compounds, chemistry, parsed, "mine.toml"
    )


def bench_of(compounds, catalog, folder):
    from whyscore.properties.tables import REFERENCE, Part
    from whyscore.properties.workbench import Workbench

    database = Database(Path(folder, "a.db")).open(create=True)
    with Workbench(catalog, database, 60) as bench:
        bench.build({REFERENCE: Part(compounds, {"formula", "charges", "symmetry", "neighbours"})})

        def values(sql):
            found = bench.values(REFERENCE, [sql])[sql]
            if isinstance(found, str):
                return found
            return "".join(
                {True: "T", False: "F", None: "-"}[found.at(n)] for n in range(found.size)
            )

        yield values


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    """Gives a letter for each of six compounds: true, false or unknown."""
    needs("spglib")
    compounds = [
        compound("a", structure=cif("SrTiO3"), density=1, icsd="true", hull="0,5"),
        compound("b", "FeNi", density=9, hull=0),
        compound("c", description=RUTILE, hull="1,500"),
        compound("d", description=BONDED, hull="N/A"),
        compound("e", "LiMn2O4", hull=0.15),
        compound("f", "Na(Cl"),
    ]
    text = HEAD.replace("energy_above_hull", "Hull") + "over = 0.1\n"
    text += '[conditions.both]\nsql = "far AND oxygen"\nholds = "Both."\nfails = "Not both."'
    catalog = catalog_of(compounds, text, chemistry=True)
    yield from bench_of(compounds, catalog, tmp_path_factory.mktemp("conditions"))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("n_elements = 3", "TFFFT-"),
        ("c.crystal_system = 'cubic'", "T-FT--"),
        ("space_group = 136 AND centrosymmetric", "F-TF--"),
        ("NOT EXISTS (SELECT 1 FROM sites WHERE id = c.id AND geometry = 'tetrahedral')", "T--T--"),
        ("NOT EXISTS (SELECT 1 FROM sites WHERE id = c.id AND shares_edges)", "T-----"),
        ("NOT EXISTS (FROM elements WHERE id = c.id AND oxidation_state > 3)", "F-FTF-"),
        ("(SELECT count(*) FROM elements e WHERE e.id = c.id AND is_anion) = 1", "TFTTT-"),
        ("EXISTS (FROM sites WHERE id = c.id AND tilt > 5)", "F-----"),
        (
            "id IN (SELECT id FROM sites WHERE len(list_filter(neighbours, x -> x = 'O')) = 6)",
            "T--F--",
        ),
        ("charge_balanced", "T-TTT-"),
        ("NOT Charge_Balanced OR cubic", "T-FT--"),
        ("uniform_bonds", "T--F--"),
        ("known_prototype", "T-T---"),  # A description that names none may still have one.
        ("tolerance_factor", "T-----"),
        ("hull > 0.2", "TF--F-"),
        ('"both" IS NULL', "FFTFFT"),
        ("density > 4", "FT----"),  # The user's own column wins its name.
        ("computed_density > 4", "T-----"),
        ("0 / (n_elements - 2) > 1", "F---F-"),
        ("(n_elements = 2)::INT -- a remark", "FTTTF-"),
    ],
)
def test_what_cannot_be_computed_is_unknown(values, sql, expected):
    assert values(sql) == expected


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("label = 'P'", '"label" not found'),
        ("icsd", "gives away the label"),
        ("n_elemnts > 2", "n_elements"),
        ("n_elements", "true or false"),
        ("formula", "true or false"),
        ("unnest([true, false])", "true or false"),
        ("tolerance_factor > 0.9", "goldschmidt_factor"),
        ("crystal_system = 'Cubic'", "never 'Cubic'"),
        ("EXISTS (FROM sites WHERE id = c.id AND element IN ('Ti', 'ti'))", "never 'ti'"),
        ("EXISTS (FROM sites WHERE coordination = 6)", "id = c.id"),
        ("random() < 0.5", "same answer"),
        ("id IN (SELECT id FROM compounds USING SAMPLE 3)", "same answer"),
        ("true; DROP TABLE compounds", "not one SQL expression"),
        ("true) FROM compounds UNION SELECT (true", "not one SQL expression"),
        ("oxygen cubic", "not one SQL expression"),
        ("EXISTS (FROM read_text('secret.txt'))", "nothing else"),
        ("EXISTS (FROM 'secret.csv')", "is not one of"),
        ("EXISTS (FROM information_schema.tables)", "is not one of"),
        ("true OR " * 300 + "true", "2,000 characters"),
        ("length(repeat(id, 4000000000)) > 0", "GB of memory"),
    ],
)
def test_a_bad_condition_fails_alone_and_names_its_cause(values, sql, cause):
    assert cause in values(sql)
    assert values("n_elements = 3") == "TFFFT-"


def test_a_condition_that_never_ends_is_ended(monkeypatch, tmp_path):
    monkeypatch.setattr("whyscore.properties.evaluation.SECONDS", 1)
    compounds = [compound("a", x=1)]
    for values in bench_of(compounds, catalog_of(compounds), tmp_path):
        endless = (
            "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT max(n) FROM t"
        )
        assert values(f"({endless}) > x") == "It took over 1 s."


def test_cells_are_read_however_a_spreadsheet_spells_them(tmp_path):
    numbers = [0.5, " 5E-1 ", "0,5", "0,500", 0, "−0.2", None, "N/A", "1,500", "<0.1"]
    kinds = ["Base", " base", "acid", "BASE", "acid", "acid", None, "NA", "salt", "acid"]
    truths = ["TRUE", True, "yes", "No", False, "false", None, "", "nan", "yes"]
    compounds = [
        compound(str(n), **{"Energy above hull": a, "kind": b and b.strip(), "ok": c})
        for n, (a, b, c) in enumerate(zip(numbers, kinds, truths, strict=True))
    ]
    text = HEAD + "at_least = 0\nalso_try = [0.4]\n"
    text += (
        HEAD.replace("far", "basic").replace("energy_above_hull", "kind") + 'one_of = ["base"]\n'
    )
    text += HEAD.replace("far", "ok").replace("energy_above_hull", "ok") + 'one_of = ["Yes"]\n'
    catalog = catalog_of(compounds, text)
    for values in bench_of(compounds, catalog, tmp_path):
        assert [*map(values, catalog.definitions("far"))] == ["TTTTTF----", "TTTTFF----"]
        assert (values("basic"), values("ok")) == ("TTFTFF--FF", "TTTFFF---T")


def test_a_column_that_repeats_an_outcome_is_withheld():
    compounds = [
        compound(str(n), label="PU"[n % 2], score=n / 100, made=n % 2, p_u=1 - n / 100, other=n % 3)
        for n in range(80)
    ]
    catalog = catalog_of(compounds)
    assert (catalog.withheld, list(catalog.own)) == (["made", "p_u"], ["other"])
    assert catalog.describe(compounds) == '- "other": a number'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[far]\nover = 1", "unknown field `far`"),
        (HEAD, "It has column."),
        (HEAD + "over = 1\nunder = 2", "over and under"),
        (HEAD + "above = 1", "unknown field `above`"),
        (HEAD + "over = nan", "finite"),
        (HEAD + "one_of = [1]\nalso_try = [2]", "also_try"),
        (HEAD.replace("far]", '"Far out"]') + "over = 1", "small letters"),
        (HEAD.replace("energy", "enrgy") + "over = 1", "Name one of: energy_above_hull"),
        ('[conditions.far]\ncolumn = "x"\nover = 1', "`holds`"),
        (HEAD + 'over = 1\n[outcome]\neasier = "In."', "`harder`"),
    ],
)
def test_a_faulty_file_of_conditions_names_the_cause(text, cause):
    with pytest.raises(UsageError, match=f"mine.toml.*{re.escape(cause)}"):
        catalog_of([compound("a", energy_above_hull=1)], text)
