"""Calibration: the judge checks statements whose truth is known, one unit for each."""

from sqlalchemy import Connection

from whyscore.errors import StoppedError, UsageError, require
from whyscore.runs.unit_task import UnitTask
from whyscore.store.runs import RunRecord
from whyscore.studies.calibration.statement import TASK, Statement


def _conclude(connection: Connection, account: RunRecord) -> None:
    try:
        require("analysis")
    except UsageError as error:  # on a worker, say. The replies are kept for a later resume.
        raise StoppedError(str(error)) from None
    from whyscore.studies.calibration.kept import assessment, keep  # It loads pandas.

    keep(connection, account, assessment(connection, account))


CALIBRATE = UnitTask(
    TASK,
    Statement,
    lambda statement, steps: steps.check(statement.asked),
    _conclude,
    nouns="statements",
)
