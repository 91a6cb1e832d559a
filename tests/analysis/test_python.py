"""Analyses, views and queries from Python, and the example notebook in a real kernel."""

import inspect
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import whyscore
from browser import MARKUP
from harness import MODEL
from shared_data import ROOT
from whyscore.studies.registry import STUDIES


def test_a_method_gives_its_commands_json_and_tables_of_numbers(study, plant, labelled):
    run, again = plant(labelled), plant(labelled, run="again", draw=1)
    results = {
        ("summary", "--precision", 0.1, "--run", "planted"): run.summary(precision=0.1),
        ("errors", "--run", "planted"): (errors := run.errors()),
        ("aggregates", "--run", "planted"): run.aggregates(),
        ("compare", "planted", "again"): run.compare(again),
    }
    for words, result in results.items():
        assert result.to_dict() == json.loads(study.cli(*words, "--json").out)
        assert next(iter(result.tables.values())).low.dtype == float
    primary = errors.tables["tests"].iloc[0]
    assert (primary.test, primary.effect) == ("primary", pytest.approx(-0.2, abs=0.05))
    assert "had weaker reasons" in repr(errors)
    assert run.summary().figures["distributions"].axes[0].get_ylabel() == "Share at or below"


def test_calibrate_is_a_method_with_settings(study, plant, labelled):
    run = plant(labelled[:3])
    rules = run.to_dataframe().rule
    rows = "".join(f'"{rule}",{n % 2 == 0},ana\n' for n, rule in enumerate(rules))
    Path("labels.csv").write_text(f"statement,label,rater\n{rows}")
    estimate = run.calibrate("labels.csv", dry_run=True)
    assert estimate == json.loads(study.cli("calibrate", "labels.csv", "--dry-run", "--json").out)
    assert study.cli("calibrate", "labels.csv", "--dry-run").code == 0
    assert not study.value("SELECT count(*) FROM findings")
    result = run.calibrate("labels.csv", offline=True)
    assert list(result.tables["statements"].p_true) == list(run.to_dataframe().p_true)
    assert list(result.figures) == ["reliability"]


def test_help_shows_every_analysis_and_a_mistake_names_the_argument(plant, labelled):
    run = plant(labelled[:1])
    assert set(STUDIES) < set(dir(run))
    assert str(inspect.signature(run.compare)) == "(other, top=10, alpha=0.057, **settings)"
    with pytest.raises(whyscore.UsageError, match=r"^top: "):
        run.compare(run, top=-1)
    with pytest.raises(TypeError, match="tops"):
        run.errors(tops=1)
    with pytest.raises(whyscore.UsageError, match="not in this run's database"):
        run.compare(plant(labelled[:1], db="other.db"))


def test_what_is_shown_keeps_markup_as_text(plant, labelled):
    run = plant([labelled[-1] | {"formula": MARKUP}], run="<img src=x>")
    other = plant([labelled[-1] | {"formula": MARKUP}], run="other", draw=1)
    for shown in (run._repr_html_(), run.compare(other)._repr_html_()):
        assert "&lt;img" in shown
        assert "<img src=x" not in shown


def test_any_view_holds_the_runs_own_rows(study, plant, labelled, db):
    study.db = db
    first = plant(labelled[:3], run="first")
    run = plant(labelled[:1])  # all from the cache
    assert set(run.to_dataframe("token_scores").run) == {"planted"}
    assert run.to_dataframe("claim_scores").equals(run.to_dataframe())
    assert (len(first.rows("call_log")), len(run.rows("call_log"))) == (16, 0)
    for view in ("left_out", "claim_themes", "run_costs"):
        assert set(run.to_dataframe(view).run) <= {"planted"}
    with pytest.raises(whyscore.UsageError, match="token_scores"):
        run.to_dataframe("runs; --")
    counted = whyscore.sql("SELECT avg(position) AS mean FROM claim_scores", db=db)
    assert counted["mean"].tolist() == [pytest.approx(1.2)]
    with pytest.raises(whyscore.UsageError):
        whyscore.sql("DELETE FROM items", db=db)


def test_a_recipe_as_a_dict_is_the_same_as_its_file(study, server):
    rows = [{"explanation": "It is charge balanced, so it is stable."}]
    Path("terse.toml").write_text('[extract]\nsystem = "Be terse."')
    study.score(rows, run="dict", recipe={"extract": {"system": "Be terse."}})
    assert study.value("SELECT count(*) FROM calls WHERE system = 'Be terse.'") == 1
    assert study.score(rows, run="file", recipe="terse.toml").status()["calls"] == 0
    with pytest.raises(whyscore.UsageError, match="unknown field `promt`"):
        study.score(rows, run="typo", recipe={"extract": {"promt": "{}"}})


def test_the_example_notebook_runs_in_a_kernel(server, monkeypatch):
    shutil.copy(ROOT / "examples/explanations.csv", ".")
    monkeypatch.setenv("WHYSCORE_MODEL", MODEL)
    monkeypatch.setenv("WHYSCORE_BASE_URL", server.url)
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # not the user's own kernels or start-up files
        monkeypatch.setenv(name, str(Path("jupyter").resolve()))
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", 4)
    NotebookClient(notebook, startup_timeout=600).execute()

    def shown(source, kind="text/html"):
        cell = next(cell for cell in notebook.cells if source in cell.source and "outputs" in cell)
        return "".join(output.get("data", {}).get(kind, "") for output in cell.outputs)

    assert '<progress value="2" max="2">' in shown("whyscore.score")
    assert "Run explanations in" in shown("whyscore.score")
    assert "Over 2 explanations, mean belief" in shown("run.summary")
    assert "<svg" in shown("summary.figures", "image/svg+xml")
    assert "Rank explanations by mean belief" in shown("run.aggregates")
    assert "No themes were found among 4 rules" in shown("run.themes")
    assert "cannot be tested" in shown("run.errors")
    assert "MgAl2O4" in shown("whyscore.sql")
    assert Path("report.html").exists()
