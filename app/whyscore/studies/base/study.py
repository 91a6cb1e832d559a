"""What a study declares. This loads no pandas or database driver, so that --help is quick."""

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from whyscore.defaults import ALPHA
from whyscore.errors import UsageError
from whyscore.phrases import say, setting

if TYPE_CHECKING:
    from whyscore.engine.estimate import Estimate
    from whyscore.engine.task import Task
    from whyscore.settings.fields import Settings
    from whyscore.studies.base.frames import Frames
    from whyscore.studies.base.result import Brief, Result

    # What work ends with: something to show, a message, or None to go on to `analyze`.
    Outcome = Result | Estimate | str | None

# The settings of work that pays for calls.
SPENDING = ("speed", "money", "action")


def parameter(default: Any, metavar: str, help: str, **bounds: Any) -> Any:
    """Declare a parameter. One whose default is `...` is a positional argument of the command."""
    return Field(default, title=metavar, description=help, **bounds)


ALPHA_PARAMETER = parameter(ALPHA, "X", "The share of label U that is in fact P.", gt=0, lt=1)
CALIBRATED_PARAMETER = parameter(False, "", "Use p_calibrated, from `calibrate --fit`.")


class Form(NamedTuple):
    """A button of the page. Its fields are parameters of the study, by name."""

    button: str
    about: str
    fields: tuple[str, ...] = ()
    folded: tuple[str, ...] = ()
    # The parameter for a sheet that it writes, which is then downloaded.
    writes: str = ""
    needs_result: bool = False
    # The study that does the work, if that is another.
    kind: str = ""


class Parameters(BaseModel):
    """Values from a user, each of which is a flag, an argument or a field of a query."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_list(cls, value: Any, about: ValidationInfo) -> Any:
        """One file or name may stand for a list of one."""
        is_list = get_origin(cls.model_fields[about.field_name or ""].annotation) is list
        return [value] if is_list and isinstance(value, str | PathLike) else value

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].lower()
            if problem["type"] == "extra_forbidden":
                cause = f"no such parameter here. It takes {', '.join(cls.model_fields) or 'none'}"
            name = setting(str(problem["loc"][0]))
            raise UsageError(say("{name}: {cause}.", name=name, cause=cause)) from None


class Study(Parameters):
    """One question about a run. Its fields are its parameters, and its docstring is its help.

    A study imports the rest of its package inside its methods, when they are called.
    """

    # Of its command, its route and its method of `Run`.
    name: ClassVar[str]
    # Its heading in the report and on the page. Without one, it is in neither.
    section: ClassVar[str] = ""
    # Those that its result's `answers` are for.
    questions: ClassVar[tuple[str, ...]] = ()
    # Those of the first screen, which its result's `briefs` are for. Studies may share one.
    first_questions: ClassVar[tuple[str, ...]] = ()
    # On the page, the first of these does its main work.
    forms: ClassVar[tuple[Form, ...]] = ()
    # Which of claim, rule and negation it needs the text of.
    texts: ClassVar[tuple[str, ...]] = ()
    # What to say when `analyze` gives None.
    not_run: ClassVar[str] = ""
    # Whether it has `work`, and whether that can pay for calls when the page starts it.
    works: ClassVar[Literal["free", "paid"] | None] = None
    # Whether `work` must be called again once its calls are made.
    ends_after_calls: ClassVar[bool] = False
    # The settings, by name or group, that its work heeds. They become flags.
    settings: ClassVar[tuple[str, ...]] = ()
    # The name of a positional argument that takes the place of --run.
    run_argument: ClassVar[str] = ""
    run_help: ClassVar[str] = "Needed if the database has several runs."
    # A figure that the command saves, to --plot or else under the name of its FILE.
    plot: ClassVar[str] = ""

    def analyze(self, frames: "Frames") -> "Result | None":
        """Work out the result from what is stored. This never writes or pays."""
        raise NotImplementedError

    @classmethod
    def glance(cls, frames: "Frames") -> "Brief | None":
        """Give its first brief, if frames without claims are enough. Those are quick to load."""
        return None

    def work(self, settings: "Settings") -> "Outcome":
        """Do whatever writes or pays. A command calls this first, and a report never."""
        return None

    @classmethod
    def task(cls) -> "Task | None":
        """Give the task of its paid calls, so that `resume` and workers can finish them."""
        return None

    @classmethod
    def for_reading(cls, given: Mapping[str, Any]) -> Self:
        """Check the parameters of `analyze` alone. Those of a study with work are for that."""
        if not cls.works:
            return cls.of(given)
        Parameters.of(given)
        return cls.model_construct()

    @classmethod
    def for_page(cls, given: Mapping[str, Any]) -> Self:
        return cls.of(given)
