"""The routes of a run's findings."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Form, Query, Request, Response, UploadFile
from pydantic import Field, create_model

from whyscore.errors import NotFoundError, UsageError
from whyscore.inputs.first_rows import first_rows
from whyscore.report.findings import Overview
from whyscore.runs.plan import find_run, name_from
from whyscore.server.bodies import Reading, Text
from whyscore.server.findings import Findings
from whyscore.server.routes import Run, Scratch, Served, save_upload, while_connected
from whyscore.store.queries import tested_rule
from whyscore.studies.registry import STUDIES

router = APIRouter()


async def _findings(request: Request) -> Any:
    return request.state.findings


Found = Annotated[Findings, Depends(_findings)]


class _Work(Reading):
    kind: str = Field(default="evidence", description="A study that has work to do.")
    most_calls: int = Field(
        default=0, ge=0, description="Agree to pay, if its estimate is no more new calls than this."
    )
    label: Text | None = Field(default=None, description="The reference's column of labels.")
    rule: list[Text] = Field(default=[], description="For evidence: a rule of your own.")
    rules: UploadFile | None = Field(default=None, description="For /rules: the list.")


# A client sends a file where a command takes a path.
_SENT: dict[object, Any] = {Path | None: UploadFile | None, list[Path]: list[UploadFile]}
_FIELDS: dict[str, Any] = {
    name: (
        _SENT.get(field.annotation, field.annotation),
        Field(None, description=field.description),
    )
    for study in STUDIES.values()
    for form in study.forms
    for name in (*form.fields, *form.folded)
    for field in [STUDIES[form.kind or study.name].model_fields[name]]
}
Work = create_model(
    "Work", __base__=_Work, __doc__="Each field is the flag of its name.", **_FIELDS
)
Asked = Annotated[Work, Form(media_type="multipart/form-data")]  # type: ignore[valid-type]


def _given(form: _Work, folder: Path) -> dict[str, Any]:
    """Save a form's files, and give the study's parameters."""

    def saved(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(saved, value))
        return save_upload(value, folder) if hasattr(value, "filename") else value

    found = {name: getattr(form, name) for name in (*_FIELDS, "rule", "rules")}
    return {name: saved(value) for name, value in found.items() if value not in (None, [])}


async def _start(findings: Findings, run: str, form: _Work, given: dict[str, Any]) -> bool:
    columns = form.chosen | ({"label": form.label} if form.label else {})
    choices = {"column": columns or None, "encoding": form.encoding}
    try:
        return await findings.start(run, form.kind, given, form.most_calls, **choices)
    except UsageError as error:
        if files := given.get("reference") or given.get("rank"):  # to choose their columns by
            rows = await run_sync(first_rows, files, columns, form.encoding)
            error.facts["first_rows"] = rows and asdict(rows)
        raise


@router.get("/runs/{name}/findings", response_model=Overview)
async def get_findings(run: Run, findings: Found, request: Request, last: bool = False) -> Response:
    """The answers, figures and tables of the report, and an estimate for what costs money. Nothing
    is paid for. With `last`, at once what has been worked out, which may be part, or out of date.

    The reply is laid out for the web page, and its form may change. Programs use `analyses/{kind}`.
    """
    if last and run not in findings.last:
        raise NotFoundError("These findings have not been worked out yet.", code="not_run")
    found = findings.last[run][1] if last else await while_connected(request, findings.read(run))
    return Response(found, media_type="application/json")


@router.post("/runs/{name}/findings")
async def start_analysis(
    run: Run, form: Asked, findings: Found, folder: Scratch
) -> dict[str, bool]:
    """Do an analysis's work. If `done` is false, the run is making its calls, and the server does
    the rest after them.
    """
    return {"done": await _start(findings, run, form, await run_sync(_given, form, folder))}


@router.post("/rules")
async def start_rules(
    form: Asked, service: Served, findings: Found, folder: Scratch
) -> dict[str, bool | str]:
    """Test a list of rules, in a run of its own."""
    if "rules" not in (given := await run_sync(_given, form, folder)):
        raise UsageError("Give a file of rules.")
    run = name_from(given["rules"])
    if await run_sync(partial(find_run, service.database, run, must=False)):
        run = await run_sync(service.results.free_name, run)
    return {"done": await _start(findings, run, form, given), "run": run}


@router.post(
    "/runs/{name}/sheets/{sheet}",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
async def write_sheet(
    run: Run, sheet: str, form: Asked, findings: Found, folder: Scratch
) -> Response:
    """The file that a study writes to a flag, such as evidence's `output`. It pays for nothing."""
    asked: _Work = form
    study, path, asked.most_calls = STUDIES.get(asked.kind), folder / ".sheet.csv", 0
    if not (study and any(each.writes == sheet for each in study.forms)):
        raise NotFoundError(f"That study writes no sheet {sheet!r}.")
    await _start(findings, run, form, await run_sync(_given, form, folder) | {sheet: path})
    if not await run_sync(path.exists):
        raise UsageError("There is nothing to write. The findings say why.")
    return Response(await run_sync(path.read_bytes), media_type="text/csv")


@router.get("/runs/{name}/rule")
def get_rule(run: Run, text: Annotated[Text, Query()], service: Served) -> dict[str, Any]:
    """One row of rule_evidence, with its verdict in words."""
    with service.database.read() as connection:
        return tested_rule(connection, run, " ".join(text.split()))
