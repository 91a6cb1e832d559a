"""Users' conditions on their own columns."""

import re
import tomllib

import pytest

from whyscore.errors import UsageError
from whyscore.studies.evidence.own_conditions import read_conditions
from whyscore.studies.evidence.readings import UNKNOWN

HEAD = '[conditions.far]\ncolumn = "energy_above_hull"\nholds = "Far."\nfails = "Near."\n'


def own(text):
    return read_conditions(tomllib.loads(text), "mine.toml", taken=["oxygen"])


def test_a_premise_needs_every_threshold_to_agree():
    [far], field = own(HEAD + "over = 0.1\nalso_try = [0.05, 0.2]")
    cells = [0.5, " 5E-1 ", "0,5", "0,500", 0, "−0.2", 0.15, None, float("nan"), "N/A"]
    column, unreadable = far.measure([*cells, "1,500", "<0.1"])
    assert list(column.certain()) == [1] * 4 + [0] * 2 + [UNKNOWN] * 6
    assert column.values()[6] == 1
    assert unreadable == [(10, "1,500"), (11, "<0.1")]
    assert far.read(0.5).working() == "Its energy_above_hull is 0.5"
    assert field is None


@pytest.mark.parametrize(
    ("key", "values"),
    [("over", [0, 0, 1]), ("at_least", [0, 1, 1]), ("under", [1, 0, 0]), ("at_most", [1, 1, 0])],
)
def test_comparisons(key, values):
    [far], _ = own(f"{HEAD}{key} = 0")
    assert list(far.measure([-1, 0, 1])[0].values()) == values


def test_categories_match_however_a_spreadsheet_spells_them():
    [far], field = own(HEAD + 'one_of = [true, "Base"]\n[outcome]\neasier = "In."\nharder = "Out."')
    column, _ = far.measure(["TRUE", 1, "yes", " base", "acid", False, ""])
    assert list(column.values()) == [1, 1, 1, 1, 0, 0, 2]
    assert (field.easier, field.harder) == ("In.", "Out.")


def test_a_column_is_found_whatever_its_case_and_spacing():
    [far], _ = own(HEAD + "over = 1")
    assert far.find_column(["id", "Energy above hull"]) == "Energy above hull"
    with pytest.raises(UsageError, match=r"do not have.*e_above_hull"):
        far.find_column(["id", "e_above_hull"])
    with pytest.raises(UsageError, match="any of several"):
        far.find_column(["Energy above hull", "EnergyAboveHull"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "`conditions`"),
        ("[far]\nover = 1", "unknown field `far`"),
        (HEAD, "no comparison"),
        (HEAD + "over = 1\nunder = 2", "over and under"),
        (HEAD + "above = 1", "unknown field `above`"),
        (HEAD + 'over = "much"', "$.over"),
        (HEAD + "over = nan", "finite"),
        (HEAD + "one_of = [1]\nalso_try = [2]", "also_try"),
        (HEAD.replace("far]", "oxygen]") + "over = 1", "catalogue"),
        (HEAD.replace("far]", '"Far out"]') + "over = 1", "small letters"),
        ('[conditions.far]\ncolumn = "x"\nover = 1', "`holds`"),
        (HEAD + 'over = 1\n[outcome]\neasier = "In."', "`harder`"),
    ],
)
def test_a_faulty_file_names_the_cause(text, cause):
    with pytest.raises(UsageError, match=f"mine.toml.*{re.escape(cause)}"):
        own(text)
