"""The unit of a calibration."""

from msgspec import Struct

TASK = "calibrate"


class Statement(Struct):
    """One statement of the user's file, with the label of most of its raters."""

    text: str
    label: bool
    # What the judge is asked: the run's own spelling, if the statement is one of its rules.
    asked: str
    raters: tuple[str, ...] = ()
