"""The routes under /api."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

import anyio
from anyio.to_thread import run_sync
from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.sse import EventSourceResponse

from whyscore.errors import NotFoundError, UsageError, WhyscoreError, no_room
from whyscore.runs.editing import delete_run, rename_run
from whyscore.server import bodies
from whyscore.server.guard import COOKIE, cookie_for
from whyscore.server.served_status import ServedStatus
from whyscore.server.service import Service
from whyscore.server.subprocesses import Subprocesses
from whyscore.server.uploads import Preview

_Answer = TypeVar("_Answer")
_REFUSALS = {
    400: "Bad input.",
    401: "The token is missing or wrong.",
    403: "A foreign Host or Origin.",
    404: "No such run, item or analysis.",
    409: "It needs agreement, or another process has the run.",
    413: "Too large.",
    422: "A field is unknown or not valid.",
    424: "The provider, the budget or the database stopped it.",
}


async def _refuse_stray_query(request: Request) -> None:
    """`?dry_run=true`, if it were ignored, would start a paid run."""
    if request.method == "POST" and request.query_params:
        raise HTTPException(422, "A POST takes its fields in the body, and not in the URL.")


router = APIRouter(
    prefix="/api",
    dependencies=[Depends(_refuse_stray_query)],
    responses={
        code: {"model": bodies.Problem, "description": text} for code, text in _REFUSALS.items()
    },
)


async def _service(request: Request) -> Any:
    return request.state.service


async def _subprocesses(request: Request) -> Any:
    return request.state.subprocesses


def _scratch(request: Request) -> Iterator[Path]:
    try:
        scratch = tempfile.TemporaryDirectory(prefix="whyscore-")
    except OSError as error:
        raise no_room(error.strerror) from error
    with scratch as folder:
        request.state.scratch = folder  # which a refusal must not name
        yield Path(folder)


# What a route can ask for: the service, its worker processes, and a folder for this request alone.
Served = Annotated[Service, Depends(_service)]
Spawned = Annotated[Subprocesses, Depends(_subprocesses)]
Scratch = Annotated[Path, Depends(_scratch)]


def _run(name: str, service: Served) -> str:
    """Give the name, once it is known to be a run's."""
    return service.results.name_of(name)


Run = Annotated[str, Depends(_run)]


async def while_connected(request: Request, work: Awaitable[_Answer]) -> _Answer:
    """Cancel some reading when its client leaves."""
    found: _Answer | WhyscoreError = UsageError("The client has left.")

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        try:
            found = await work
        except WhyscoreError as error:  # The group would wrap it.
            found = error
        tasks.cancel_scope.cancel()
    if isinstance(found, WhyscoreError):
        raise found
    return found


@router.post(
    "/runs",
    status_code=202,
    response_model=ServedStatus,
    responses={200: {"model": Preview}},
)
async def start_run(
    form: Annotated[bodies.Upload, Form(media_type="multipart/form-data")],
    service: Served,
    folder: Scratch,
) -> Any:
    """Upload files and start scoring them. With `dry_run`, only see what it would take."""
    paths = [await run_sync(save_upload, file, folder) for file in form.file]
    passed = {"yes", "max_cost", "limit", "sample", "matched", "seed", "encoding", "free_name"}
    passed |= {"prune", "write_explanations"}
    choices: dict[str, Any] = form.model_dump(include=passed) | {"run": form.name}
    choices["column"] = form.chosen or None

    if not form.dry_run:
        return await service.start(paths, most_removed=form.most_removed, **choices)
    return JSONResponse((await service.preview(paths, **choices)).model_dump(mode="json"))


def save_upload(file: UploadFile, folder: Path) -> Path:
    name = (file.filename or "").replace("\\", "/").rpartition("/")[2]
    if not name.isprintable() or name.startswith(".") or not 0 < len(name.encode()) <= 200:
        raise UsageError("The file needs a plain name with an extension, such as results.csv.")
    try:
        with (path := folder / name).open("xb") as saved:
            shutil.copyfileobj(file.file, saved)
    except FileExistsError as error:
        raise UsageError(f"Two of the files are named {name}. Rename one.") from error
    except OSError as error:
        raise no_room(error.strerror) from error
    return path


@router.get("/limits")
async def get_limits(service: Served) -> bodies.Limits:
    """What this server allows."""
    settings = service.settings
    return bodies.Limits(
        max_cost=settings.max_cost,
        max_upload_mb=settings.max_upload_mb,
        has_token=bool(settings.token),
    )


@router.get("/runs", response_model=bodies.Runs)
async def list_runs(
    service: Served,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> Any:
    """The runs, newest first."""
    total, found = await service.status_page(offset, limit)
    more = offset + limit if offset + limit < total else None
    return {"runs": found, "total": total, "next_offset": more}


@router.get("/runs/{name}")
async def get_run(name: str, service: Served) -> ServedStatus:
    """Where a run stands."""
    return await service.status(name)


@router.get("/runs/{name}/item", response_model=bodies.Explanation)
def get_item(run: Run, item: Annotated[bodies.Text, Query(alias="id")], service: Served) -> Any:
    """One explanation with its claims, rules, negations and raw tokens."""
    found = service.results.explanations(item, run)[0]
    return found | {"has_structure": bool(service.results.structure(run, found["item_id"]))}


@router.get("/runs/{name}/structure", response_class=PlainTextResponse)
async def get_structure(
    run: Run, item: Annotated[bodies.Text, Query(alias="id")], service: Served, spawned: Spawned
) -> str:
    """One cell of an item's structure, as extended XYZ, for drawing. Needs the chemistry extra."""
    if not (text := await run_sync(service.results.structure, run, item)):
        raise NotFoundError("That item has no structure.")
    return await spawned.structure(text)


@router.get("/runs/{name}/events", response_class=EventSourceResponse)
async def run_events(run: Run, service: Served) -> AsyncIterator[ServedStatus]:
    """Server-sent events: the run's status twice a second, until nobody is working on it."""
    while True:
        yield (status := await service.recent_status(run))
        if status.state not in ("running", "queued"):
            return
        await anyio.sleep(0.5)


@router.post("/runs/{name}/pause")
async def pause_run(name: str, service: Served) -> ServedStatus:
    """Commit the calls in flight, and send no more."""
    return await service.pause(name)


@router.post("/runs/{name}/resume")
async def resume_run(run: Run, service: Served, asked: bodies.Resume | None = None) -> ServedStatus:
    """Go on with a paused or stopped run."""
    return await service.start([], run=run, **(asked or bodies.Resume()).model_dump())


@router.post("/runs/{name}/ceiling")
async def set_ceiling(run: Run, asked: bodies.Ceiling, service: Served) -> ServedStatus:
    """Change what a run at rest may cost. It stays at rest, and nothing is spent."""
    return await service.set_ceiling(run, asked.max_cost)


@router.post("/runs/{name}/rename")
async def rename(run: Run, asked: bodies.Rename, service: Served, request: Request) -> ServedStatus:
    """Give a run at rest another name."""
    await run_sync(rename_run, service.database, run, asked.name)
    request.state.findings.last.pop(run, None)
    return await service.status(asked.name)


@router.delete("/runs/{name}", status_code=204)
async def delete(run: Run, service: Served, request: Request) -> None:
    """Delete a run at rest, with its labels and findings. Its calls stay in the cache."""
    await run_sync(delete_run, service.database, run)
    request.state.findings.last.pop(run, None)


@router.get("/runs/{name}/report", response_class=HTMLResponse)
async def report_run(
    run: Run, subprocesses: Spawned, folder: Scratch, request: Request
) -> Response:
    """The report, as `whyscore report` writes it. Needs the analysis extra."""
    await while_connected(request, subprocesses.report(run, path := folder / "report.html"))
    return FileResponse(
        path,
        headers={"Content-Security-Policy": "sandbox allow-scripts allow-downloads"},
        filename=f"{run}-report.html",
        content_disposition_type="inline",
    )


@router.get("/runs/{name}/analyses/{kind}", response_model=dict[str, Any])
async def analyze_run(run: Run, kind: str, request: Request, subprocesses: Spawned) -> Response:
    """What the command `kind` prints with --json. Its parameters go in the query, as in
    `compare?other=B&other=C`. Nothing is paid for or written: `themes` and `calibrate` give what is
    stored, or a 404 with the code `not_run`. Needs the analysis extra.
    """
    given: dict[str, Any] = dict(request.query_params)
    if len(others := request.query_params.getlist("other")) > 1:
        given["other"] = others
    found = await while_connected(request, subprocesses.analysis(run, kind, given))
    return Response(found, media_type="application/json")


@router.post("/score", response_model=bodies.Explanation)
async def score_one(asked: bodies.Single, service: Served) -> Any:
    """Score one explanation, ahead of the runs in progress, and return the result."""
    return await service.score_one(asked.model_dump())


@router.post("/session", status_code=204)
async def open_session(request: Request, response: Response, service: Served) -> None:
    """Trade the token for a cookie, which a browser's downloads and event streams can carry."""
    if token := service.settings.token:
        secure = request.url.scheme == "https"
        response.set_cookie(
            COOKIE, cookie_for(token), httponly=True, samesite="strict", secure=secure
        )


@router.delete("/session", status_code=204)
async def close_session(response: Response) -> None:
    """Take the cookie back."""
    response.delete_cookie(COOKIE)
