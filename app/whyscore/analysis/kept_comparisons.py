"""What `compare` found, kept with its first run, so that the report needs no other run."""

import hashlib
from collections.abc import Sequence

from whyscore.analysis import comparison, plots
from whyscore.analysis.layout import Layout, Result
from whyscore.analysis.study import Study, load_study
from whyscore.errors import WhyscoreError
from whyscore.log import log
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.findings import load_finding, save_finding
from whyscore.store.runs import lock_row

_KIND = "comparisons"


def compare_and_keep(settings: Settings, other: Sequence[str], top: int, alpha: float) -> Result:
    with (database := Database(settings.db).open()).read() as connection:
        study = load_study(connection, settings.run, *comparison.TEXTS)
        result = comparison.analyze(study, other, top, alpha)
    state = {"state": _state(study)}
    # The other run's rules stay out, since this run may be shared without it.
    own: dict[str, Result] = {
        found["runs"][1]: found | state | {"largest_differences": [], "reliability": None}
        for found in comparison.comparisons_in(result)
        if found["runs"][1] != study.run.name
    }
    try:
        with database.write() as connection:
            lock_row(connection, study.run.id)
            kept = load_finding(connection, study.run.id, _KIND) or {"runs": {}, "draws": None}
            kept["runs"] |= own
            if result["reliability"]:
                kept["draws"] = result["reliability"] | state
            save_finding(connection, study.run.id, _KIND, kept)
    except WhyscoreError as error:  # Such as a shared file that may only be read.
        log.warning("not_kept", message=f"The comparison is not kept for the report. {error}")
    return result


def _state(study: Study) -> str:
    """It changes with anything of the run that a comparison reads."""
    read = study.items[["item_id", "prediction", "label", "mean_p"]].round(9)
    rows = sorted(read.to_csv(index=False, lineterminator="\n").split("\n"))
    return hashlib.sha256("\n".join(rows).encode()).hexdigest()[:16]


def analyze(study: Study) -> Result | None:
    kept = load_finding(study.connection, study.run.id, _KIND)
    if not (kept and kept["runs"]):
        return None
    state, found, draws = _state(study), sorted(kept["runs"].items()), kept["draws"]
    outdated = [name for name, each in found if each.pop("state") != state]
    return {
        "run": study.run.name,
        "comparisons": [each for name, each in found if name not in outdated],
        "outdated": outdated,
        "reliability": draws if draws and draws.pop("state") == state else None,
    }


def _outdated(result: Result) -> list[str]:
    if not (names := result["outdated"]):
        return []
    return [
        f"This run has changed since it was compared with {', '.join(names)}, so that is not "
        "shown. Run `whyscore compare` again."
    ]


def lay_out(result: Result) -> Layout:
    said = ["Each other run is as it was when `whyscore compare` was last run on it."]
    return [*comparison.lay_out(result), *said * bool(result["comparisons"]), *_outdated(result)]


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
