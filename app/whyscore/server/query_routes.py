"""The routes for a user's own SQL."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from whyscore.server import bodies
from whyscore.server.routes import Scratch, Served, Spawned, while_connected

router = APIRouter()


@router.get("/views")
def list_views(service: Served) -> dict[str, list[str]]:
    """The columns of each view."""
    return service.results.views()


@router.post("/sql", response_model=bodies.SqlResult)
async def run_sql(asked: bodies.Sql, subprocesses: Spawned, request: Request) -> Response:
    """One read-only query."""
    found = await while_connected(request, subprocesses.query(asked.query))
    return Response(found, media_type="application/json")


@router.post(
    "/sql/export", response_class=FileResponse, responses={200: {"content": {"text/csv": {}}}}
)
async def export_sql(
    asked: bodies.Sql, subprocesses: Spawned, folder: Scratch, request: Request
) -> Response:
    """Every row of one read-only query, with every digit, as CSV."""
    await while_connected(
        request, subprocesses.save_query(asked.query, path := folder / "query.csv")
    )
    return FileResponse(path, filename=path.name)
