"""The routes of a run's findings."""

from typing import Annotated, Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from pydantic import Field

from whyscore.errors import NotFoundError
from whyscore.report.findings import Overview
from whyscore.server.bodies import RequestBody
from whyscore.server.findings import Findings
from whyscore.server.routes import Run, Scratch, save_upload
from whyscore.settings.types import RunName

router = APIRouter()


async def _findings(request: Request) -> Any:
    return request.state.findings


Found = Annotated[Findings, Depends(_findings)]


class Work(RequestBody):
    """An analysis to start."""

    kind: str = Field(description="A study that has work to do, such as themes.")
    most_calls: int = Field(
        default=0, ge=0, description="Agree to pay, if its estimate is no more new calls than this."
    )
    other: list[RunName] = Field(default=[], description="For compare: the other runs.")
    reference: UploadFile | None = Field(default=None, description="For evidence: a labelled set.")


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
    reference = [await run_sync(save_upload, form.reference, folder)] if form.reference else []
    given = {"other": form.other or None, "reference": reference or None}
    return {"done": await findings.start(run, form.kind, given, form.most_calls)}
