"""The bodies of requests and replies, as the OpenAPI description shows them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WrapValidator

from whyscore.method.results import Status
from whyscore.method.splitting import MOST_CHARACTERS
from whyscore.server.served_status import ServedStatus
from whyscore.settings.types import Name, RunName
from whyscore.wording import storable

Text = Annotated[str, AfterValidator(storable)]
Class = Literal["P", "U"]
Count = Annotated[int, Field(ge=1, le=10**9)]


def _one_message(value: Any, check: Callable[[Any], Any]) -> Any:
    """A union would give a message for each of its members."""
    try:
        return check(value)
    except ValueError:
        raise ValueError("must be a number from 1, or sizes such as U/P=40,U/U=80") from None


Sample = Annotated[
    Count | Annotated[str, Field(max_length=200, pattern="=")], WrapValidator(_one_message)
]


class RequestBody(BaseModel):
    """A request that refuses any field it does not list, such as a model, a base URL or a path."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Consent(RequestBody):
    """How a request agrees to spend money."""

    yes: bool = Field(
        default=False, description="Agree to a run of more than 2,000 uncached calls."
    )
    max_cost: float | None = Field(
        default=None, ge=0, description="A ceiling in dollars, which also agrees."
    )


class Reading(RequestBody):
    """How to read files."""

    column: list[Annotated[Text, Field(pattern="^[a-z_]+=.*$")]] = Field(
        default=[], description="ROLE=NAME. With no NAME, no column has the role."
    )
    encoding: Name | None = Field(default=None, description="Such as gbk, where it cannot be told.")

    @property
    def chosen(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self.column)


class Upload(Consent, Reading):
    """Files to score, and how to read them."""

    file: list[UploadFile] = Field(min_length=1, description="Repeat the field for several.")
    name: RunName | None = Field(default=None, description="Default: the first file's stem.")
    free_name: bool = Field(
        default=False, description="If a run has the default name, start another, as in results-2."
    )
    most_removed: int | None = Field(
        default=None, ge=0, description="In place of `prune`: how many rows may go."
    )
    prune: bool = Field(default=False, description="Let a stored run lose rows.")
    write_explanations: bool = Field(
        default=False,
        description="Let a model write explanations though a column holds prose, and blank ones.",
    )
    dry_run: bool = Field(default=False, description="Only report the columns and the estimate.")
    limit: Count | None = None
    sample: Sample | None = Field(
        default=None, description="Items from each prediction/label cell, or as in U/P=40,U/U=80."
    )
    matched: bool = Field(default=False, description="Pair each label P with a U of like score.")
    seed: int | None = Field(default=None, ge=0, lt=2**32, description="Of the sample.")


class Resume(Consent):
    """How to go on with a run."""

    retry_failed: bool = False
    accept_served_model: bool = False


class Rename(RequestBody):
    """A run's new name."""

    name: RunName


class Ceiling(RequestBody):
    """The most that a run may cost."""

    max_cost: float | None = Field(ge=0, description="Dollars. Null: the server's, or none.")


class Limits(BaseModel):
    """What the server allows."""

    max_cost: float | None = Field(description="The highest ceiling of a run, in dollars.")
    max_upload_mb: float
    has_token: bool


class Single(RequestBody):
    """One explanation to score."""

    explanation: Text = Field(min_length=1, max_length=MOST_CHARACTERS)
    formula: Text | None = None
    description: Text | None = None
    prediction: Class | None = None


class Sql(RequestBody):
    """One read-only query."""

    query: Text = Field(max_length=100_000)


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str
    code: str | None = Field(default=None, description="What kind of refusal it is.")
    facts: dict[str, Any] = Field(default={}, description="What goes with the code, by name.")
    message: str | None = Field(default=None, description="As the page words it.")


class Paged(BaseModel):
    """Where one page stands in a longer list."""

    total: int
    next_offset: int | None = Field(description="Null on the last page.")


class Runs(Paged):
    """One page of runs."""

    runs: list[ServedStatus]


class ItemRow(BaseModel):
    """One explanation in a list, without its claims."""

    item_id: str
    formula: str | None
    prediction: Class | None
    prediction_score: float | None
    label: Class | None
    status: Status
    reason: str | None
    n_claims: int | None
    mean_p: float | None
    min_p: float | None
    one_sided: int | None = Field(description="1 if a rule's score is only a bound.")
    prediction_one_sided: int | None


class Explanation(ItemRow, extra="allow"):
    """A row of explanation_scores."""

    has_structure: bool = False
    claims: list[dict[str, Any]] = Field(
        description="Rows of claim_scores, each with its `tokens`."
    )


class SqlResult(BaseModel):
    """The rows that a query gave."""

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = Field(description="Whether rows past 10,000, or past 20 MB, were left out.")
