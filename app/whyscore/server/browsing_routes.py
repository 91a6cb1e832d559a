"""The routes that list, search and download a run's explanations."""

from functools import partial
from typing import Annotated, Any, Literal

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from msgspec.structs import asdict
from pydantic import BaseModel, Field

from whyscore.method.results import Status
from whyscore.server import bodies
from whyscore.server.routes import Run, Scratch, Served, Spawned
from whyscore.store.browsing import Sort
from whyscore.store.queries import Level

router = APIRouter()


class Filter(BaseModel):
    """Which of a run's explanations are meant."""

    q: bodies.Text | None = Field(
        default=None,
        max_length=200,
        description="An id, a formula, elements, or words of the explanation and its rules.",
    )
    status: Status | None = None
    prediction: bodies.Class | None = None
    label: bodies.Class | None = None
    theme: int | None = Field(default=None, ge=-1, le=10**9, description="As in claim_themes.")
    condition: bodies.Text | None = Field(
        default=None, max_length=2000, description="As in claim_evidence."
    )
    principle: int | None = Field(default=None, ge=1, le=10**9, description="Likewise.")
    direction: Literal["easier", "harder"] | None = Field(
        default=None, description="Only the claims that say the condition makes it so."
    )

    def given(self) -> dict[str, Any]:
        given = self.model_dump(include=set(Filter.model_fields), exclude_none=True)
        return {"search" if name == "q" else name: value for name, value in given.items()}


class Browse(Filter):
    """One page of them."""

    offset: int = Field(default=0, ge=0, le=10**9)
    limit: int = Field(default=50, ge=1, le=1000)
    sort: Sort = Field(default="input", description="For a search, `input` is best match first.")
    order: Literal["asc", "desc"] = "asc"


class Export(Filter):
    """All of them as a file."""

    format: Literal["csv", "jsonl", "parquet", "xlsx"] = "csv"
    level: Level = "claims"


class ListedClaim(BaseModel):
    """One claim in a list."""

    position: int
    rule: str
    p_true: float | None
    one_sided: int | None


class ListedItem(bodies.ItemRow):
    """One explanation in a list."""

    claims: list[ListedClaim] = Field(description="Those of the theme or condition asked for.")
    first_words: str | None = Field(description="Of the explanation, if there is no formula.")


class ItemPage(bodies.Paged):
    """One page of explanations."""

    items: list[ListedItem]
    theme_name: str | None
    principle_name: str | None = Field(description="Its commonest rule.")


@router.get("/runs/{name}/items", response_model=ItemPage)
def list_items(name: str, asked: Annotated[Browse, Query()], service: Served) -> Any:
    """One page of a run's explanations."""
    order = asked.model_dump(include={"offset", "limit", "sort"})
    order["descending"] = asked.order == "desc"
    return asdict(service.results.browse(name, **order, **asked.given()))


@router.get(
    "/runs/{name}/export", response_class=FileResponse, responses={200: {"content": {"*/*": {}}}}
)
async def export_run(
    run: Run,
    asked: Annotated[Export, Query()],
    service: Served,
    subprocesses: Spawned,
    folder: Scratch,
) -> Response:
    """The rows that pass the filters, as a file. A theme or condition gives its own claims."""
    given = asked.given()
    filters = await run_sync(partial(service.results.filters, run, **given)) if given else None
    await subprocesses.export(run, asked.level, path := folder / f"export.{asked.format}", filters)
    name = f"{run}-{asked.level}{'-filtered' if given else ''}.{asked.format}"
    return FileResponse(path, filename=name)
