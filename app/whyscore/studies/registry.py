"""Every study, in the order of the report. A line here gives a study its command, its method of
`Run`, its route, and its section of the page and the report.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from whyscore.studies.base.study import Study

if TYPE_CHECKING:
    from whyscore.engine.task import Task

# The modules beside this one. Each has a `STUDIES`.
_MODULES = (
    "summary",
    "evidence",
    "intervene",
    "controls",
    "calibration",
    "errors",
    "themes",
    "compare",
    "aggregates",
)

STUDIES: dict[str, type[Study]] = {
    study.name: study
    for name in _MODULES
    for study in import_module(f".{name}", __package__).STUDIES
}


def all_tasks() -> dict[str, "Task"]:
    """Give each kind of paid work, in the order in which a run finishes them."""
    from whyscore.runs.scoring import Scoring

    own = filter(None, (study.task() for study in STUDIES.values()))
    return {task.name: task for task in (Scoring(), *own)}
