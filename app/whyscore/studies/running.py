"""Running a study. Pandas loads only then."""

from typing import TYPE_CHECKING

from whyscore.errors import NotFoundError, require
from whyscore.settings.fields import Settings
from whyscore.store.database import Database
from whyscore.store.previews import previewed
from whyscore.studies.base.study import Study

if TYPE_CHECKING:
    from whyscore.engine.estimate import Estimate
    from whyscore.studies.base.result import Result


def run_study(study: Study, settings: Settings) -> "Result | Estimate | str":
    """Do a study's work, if it has any, and give its result or else what there is to show."""
    require("analysis")
    if study.works and settings.dry_run:
        with previewed(Database(settings.db)) as database:
            return study.work(settings.but(db=database.address)) or ""
    if (outcome := study.work(settings)) is not None:
        return outcome
    return read_study(Database(settings.db).open(), settings.run, study)


def read_study(database: Database, run: str | None, study: Study) -> "Result":
    """Give the result from what is stored. This writes and pays nothing."""
    require("analysis")
    from whyscore.studies.base.frames import load_frames

    with database.read() as connection:
        if (result := study.analyze(load_frames(connection, run, *study.texts))) is None:
            raise NotFoundError(study.not_run, code="not_run", analysis=study.name)
    return result
