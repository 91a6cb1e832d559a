"""The routes of a run's findings."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from pydantic import Field

from whyscore.errors import NotFoundError, UsageError
from whyscore.report.findings import Overview
from whyscore.runs.plan import find_run, name_from
from whyscore.server.bodies import RequestBody, Text
from whyscore.server.findings import Findings
from whyscore.server.routes import Run, Scratch, Served, save_upload
from whyscore.settings.types import RunName

router = APIRouter()


async def _findings(request: Request) -> Any:
    return request.state.findings


Found = Annotated[Findings, Depends(_findings)]


class Testing(RequestBody):
    """What `evidence` takes. Each field is its flag of the same name."""

    most_calls: int = Field(
        default=0, ge=0, description="Agree to pay, if its estimate is no more new calls than this."
    )
    reference: list[UploadFile] = Field(default=[], description="A labelled set.")
    label: Text | None = Field(default=None, description="The reference's column of labels.")
    conditions: UploadFile | None = None
    map: UploadFile | None = None
    within: list[Text] = []
    cluster_by: Text | None = None
    sample: int | None = Field(default=None, ge=1, le=10**9)

    def given(self, folder: Path) -> dict[str, Any]:
        """Save its files, and give the study's parameters."""
        found = self.model_dump(include={"within", "cluster_by", "sample"})
        found["reference"] = [save_upload(file, folder) for file in self.reference]
        for name in ("conditions", "map", "rules"):
            found[name] = (file := getattr(self, name, None)) and save_upload(file, folder)
        return {name: value for name, value in found.items() if value}

    @property
    def column(self) -> dict[str, str] | None:
        return {"label": self.label} if self.label else None


class Work(Testing):
    """An analysis to start."""

    kind: str = Field(description="A study that has work to do, such as themes.")
    other: list[RunName] = Field(default=[], description="For compare: the other runs.")


class Rules(Testing):
    """A list of rules to test, in a run of its own."""

    rules: UploadFile


class Candidates(RequestBody):
    rank: list[UploadFile] = Field(min_length=1, description="Formulas or structures.")


@router.get("/runs/{name}/findings", response_model=Overview)
async def get_findings(run: Run, findings: Found, last: bool = False) -> Response:
    """The answers, figures and tables of the report, and an estimate for what costs money. Nothing
    is paid for. With `last`, at once what this route last gave, which may be out of date.

    The reply is laid out for the web page, and its form may change. Programs use `analyses/{kind}`.
    """
    found = findings.last.get(run) if last else await findings.read(run)
    if not found:
        raise NotFoundError("These findings have not been worked out yet.", code="not_run")
    return Response(found, media_type="application/json")


@router.post("/runs/{name}/findings")
async def start_analysis(
    run: Run,
    form: Annotated[Work, Form(media_type="multipart/form-data")],
    findings: Found,
    folder: Scratch,
) -> dict[str, bool]:
    """Do an analysis's work. If `done` is false, the run is making its calls: post again when it
    has finished.
    """
    given = await run_sync(form.given, folder) | {"other": form.other or None}
    return {"done": await findings.start(run, form.kind, given, form.most_calls, form.column)}


@router.post("/rules")
async def start_rules(
    form: Annotated[Rules, Form(media_type="multipart/form-data")],
    service: Served,
    findings: Found,
    folder: Scratch,
) -> dict[str, bool | str]:
    """Test a list of rules. If `done` is false, post to the run's findings once it has finished."""
    given = await run_sync(form.given, folder)
    if await run_sync(
        partial(find_run, service.database, run := name_from(given["rules"]), must=False)
    ):
        run = await run_sync(service.results.free_name, run)
    done = await findings.start(run, "evidence", given, form.most_calls, form.column)
    return {"done": done, "run": run}


@router.post(
    "/runs/{name}/ranking", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
async def rank(
    run: Run,
    form: Annotated[Candidates, Form(media_type="multipart/form-data")],
    findings: Found,
    folder: Scratch,
) -> Response:
    """Score candidates by the run's tested rules. It pays for nothing."""
    paths = [await run_sync(save_upload, file, folder) for file in form.rank]
    await findings.start(
        run, "evidence", {"rank": paths, "output": (path := folder / ".ranking.csv")}, 0
    )
    if not await run_sync(path.exists):
        raise UsageError(
            "On held-out data the rules predict no better than chance, so they rank nothing."
        )
    return Response(await run_sync(path.read_bytes), media_type="text/csv")
