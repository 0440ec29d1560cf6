"""The service's routes. They are our own: BentoML's file input would fetch any address that is sent as text."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from reelgate.serving import schemas
from reelgate.serving.access import wants_page
from reelgate.serving.desk import Desk
from reelgate.serving.job_routes import add_job_routes
from reelgate.serving.jobs import Jobs
from reelgate.serving.metrics import Measured
from reelgate.serving.review_routes import add_review_routes
from reelgate.serving.runtime import Runtime
from reelgate.serving.schemas import SCORING_PROBLEMS, UPLOAD, problems
from reelgate.serving.uploads import USAGE
from reelgate.serving.views import add_views

CONSOLE = Path(__file__).parent / "console"
HEALTH = {"/livez": "The process answers", "/readyz": "A model is loaded"}


def make_app(runtime: Runtime) -> FastAPI:
    jobs = Jobs(desk := Desk(runtime))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        jobs.resume()
        yield

    app = FastAPI(
        lifespan=lifespan, title="reelgate", version="1", docs_url=None, redoc_url=None, responses=problems(401, 403)
    )
    app.add_middleware(Measured, metrics=runtime.metrics)
    app.add_exception_handler(HTTPException, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)

    @app.get("/", response_model=schemas.Index, responses={200: {"content": {"text/html": {}}}})
    async def index(request: Request) -> Any:
        """The console for a browser, and the model in use for anything else."""
        if wants_page(request.headers):
            return FileResponse(CONSOLE / "index.html")
        return {"model": runtime.production.version, "usage": USAGE.replace("POST", "To /predict, POST")}

    @app.post("/predict", response_model=schemas.Answer, responses=SCORING_PROBLEMS, openapi_extra=UPLOAD)
    async def predict(request: Request) -> Response:
        """Say whether a video or a picture is real or fake."""
        return _answered(await desk.answer(request))

    @app.post("/explain", response_model=schemas.Explained, responses=SCORING_PROBLEMS, openapi_extra=UPLOAD)
    async def explain(request: Request) -> Response:
        """The same answer, with each stream's scores over time, its inputs and heat maps."""
        return _answered(await desk.answer(request, explain=True))

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(runtime.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    add_job_routes(app, jobs)
    add_views(app, runtime)
    add_review_routes(app, desk)
    app.mount("/console", StaticFiles(directory=CONSOLE))
    _complete(app.openapi())
    return app


def _answered(answer: dict[str, Any]) -> Response:
    return JSONResponse(answer, 422 if "error" in answer else 200)


def _refused(request: Request, error: Any) -> Response:
    headers = error.headers
    if error.status_code == 405 and (first := request.scope.get("route")):  # Starlette names one route's methods
        routes = (route for route in request.app.routes if route.path == first.path)
        headers = {"allow": ", ".join(sorted({method for route in routes for method in route.methods}))}
    return JSONResponse({"error": error.detail}, error.status_code, headers)


def _malformed(_request: Request, error: Any) -> Response:
    first = error.errors()[0]
    return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)


def _complete(description: dict[str, Any]) -> None:
    """Add what BentoML and the middleware answer, and drop FastAPI's own 422, which `_malformed` replaces."""
    for operation in (operation for path in description["paths"].values() for operation in path.values()):
        if operation["responses"].get("422", {}).get("description") == "Validation Error":
            del operation["responses"]["422"]
    for path, meaning in HEALTH.items():
        answers = {"200": {"description": meaning}, "503": {"description": "Not yet"}}
        description["paths"][path] = {"get": {"summary": meaning, "security": [], "responses": answers}}
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{"token": []}, {}]
