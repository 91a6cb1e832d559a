"""What `compare` found, kept with its first run, so that the report needs no other run."""

from collections.abc import Sequence

from whyscore.analysis import comparison, plots
from whyscore.analysis.layout import Layout, Result
from whyscore.analysis.study import Study, load_study
from whyscore.errors import WhyscoreError
from whyscore.log import log
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.findings import finding_of, findings_like, save_finding
from whyscore.store.runs import all_runs, get_run, lock_row

_COMPARISON, _DRAWS = "comparison with ", "draws"


def compare_and_keep(settings: Settings, other: Sequence[str], top: int, alpha: float) -> Result:
    with (database := Database(settings.db).open()).read() as connection:
        study = load_study(connection, settings.run, *comparison.TEXTS)
        result = comparison.analyze(study, other, top, alpha)
        run, others = study.run, [get_run(connection, name) for name in other]
    try:
        with database.write() as connection:
            lock_row(connection, run.id)
            for found, theirs in zip(comparison.comparisons_in(result), others, strict=True):
                if theirs.id != run.id:
                    # The other run's rules stay out, since a report may be shared without it.
                    kept: Result = found | {"largest_differences": [], "reliability": None}
                    save_finding(connection, run.id, f"{_COMPARISON}{theirs.id}", kept, run, theirs)
            if result["reliability"]:
                save_finding(connection, run.id, _DRAWS, result["reliability"], run, *others)
    except WhyscoreError as error:  # Such as a shared file that may only be read.
        log.warning("not_kept", message=f"The comparison is not kept for the report. {error}")
    return result


def analyze(study: Study) -> Result | None:
    connection, run = study.connection, study.run
    if not (kept := findings_like(connection, run.id, _COMPARISON)):
        return None
    names = {each.id: each.name for each in all_runs(connection)}
    for result, _, (other,) in kept:  # Either run may have been renamed.
        result["runs"] = [run.name, names.get(other, result["runs"][1])]
    kept.sort(key=lambda each: each.result["runs"])
    draws = finding_of(connection, run.id, _DRAWS)
    return {
        "run": run.name,
        "comparisons": [each.result for each in kept if each.is_current],
        "outdated": [each.result["runs"][1] for each in kept if not each.is_current],
        "reliability": draws.result if draws and draws.is_current else None,
    }


def _outdated(result: Result) -> list[str]:
    if not (names := result["outdated"]):
        return []
    return [
        f"One of the runs has changed since the comparison with {', '.join(names)}, so that is not "
        "shown. Run `whyscore compare` again."
    ]


def lay_out(result: Result) -> Layout:
    return [*comparison.lay_out(result), *_outdated(result)]


def headline(result: Result) -> str:
    said = [
        comparison.headline(found) + " That is provisional." * found["provisional"]
        for found in result["comparisons"]
    ]
    if draws := result["reliability"]:
        said.append(comparison.reliability_sentence(draws))
    return " ".join(said + _outdated(result))


tables = comparison.tables
ANSWERS = {"Does it hold up in another run?": headline}
FIGURES = {
    "comparisons": plots.Plot(
        lambda result, _: comparison.plot_differences(result["comparisons"]),
        comparison.CAPTION,
        "No comparison with another run is kept that has scored items.",
    )
}
