"""The FastAPI app with every route other than the BentoML APIs, and the OpenAPI description of them all."""

from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from reelgate.components.common.errors import ReelgateError
from reelgate.serving import schemas
from reelgate.serving.access import wants_page
from reelgate.serving.console_routes import add_console_routes
from reelgate.serving.errors import error_response
from reelgate.serving.job_routes import add_job_routes
from reelgate.serving.jobs import JobRunner
from reelgate.serving.review_routes import add_review_routes
from reelgate.serving.runtime import Runtime
from reelgate.serving.schemas import SCORING_PROBLEMS, UPLOAD, problems
from reelgate.serving.uploads import USAGE

CONSOLE = Path(__file__).parent / "console"
HEALTH = {"/livez": "The process answers", "/readyz": "A model is loaded"}


def make_app(runtime: Runtime, jobs: JobRunner) -> FastAPI:
    app = FastAPI(docs_url=None, redoc_url=None, responses=problems(401, 403))
    for kind in (HTTPException, ReelgateError, OSError):
        app.add_exception_handler(kind, _failed)
    app.add_exception_handler(RequestValidationError, _malformed)

    @app.get("/", response_model=schemas.Index, responses={200: {"content": {"text/html": {}}}})
    async def index(request: Request) -> Any:
        """The console for a browser, and the model in use for anything else."""
        if wants_page(request.headers):
            return FileResponse(CONSOLE / "index.html")
        return {"model": runtime.production.version, "usage": USAGE.replace("POST", "To /predict, POST")}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(runtime.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    add_job_routes(app, jobs)
    add_console_routes(app, runtime)
    add_review_routes(app, runtime)
    app.mount("/console", StaticFiles(directory=CONSOLE))
    description = _describe(app)
    app.openapi = lambda: description  # type: ignore[method-assign]
    return app


def _failed(request: Request, error: Exception) -> Response:
    response = error_response(error)
    if response.status_code == 405 and (first := request.scope.get("route")):  # Starlette names one route's methods
        routes = (route for route in request.app.routes if route.path == first.path)
        response.headers["allow"] = ", ".join(sorted({method for route in routes for method in route.methods}))
    return response


def _malformed(_request: Request, error: Any) -> Response:
    first = error.errors()[0]
    return JSONResponse({"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 400)


def _describe(app: FastAPI) -> dict[str, Any]:
    """BentoML's own description, at /docs.json, knows neither our status codes nor the token."""
    scoring: dict[str, Any] = {"methods": ["POST"], "responses": SCORING_PROBLEMS, "openapi_extra": UPLOAD}
    apis = [
        APIRoute(f"/{name}", lambda: None, name=name, response_model=answer, description=answer.__doc__, **scoring)
        for name, answer in {"predict": schemas.Answer, "explain": schemas.Explained}.items()
    ]
    description = get_openapi(title="reelgate", version="1", routes=[*apis, *app.routes])
    for operation in (operation for path in description["paths"].values() for operation in path.values()):
        if operation["responses"].get("422", {}).get("description") == "Validation Error":  # `_malformed` gives 400
            del operation["responses"]["422"]
    for path, meaning in HEALTH.items():
        answers = {"200": {"description": meaning}, "503": {"description": "Not yet"}}
        description["paths"][path] = {"get": {"summary": meaning, "security": [], "responses": answers}}
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return description | {"security": [{"token": []}, {}]}
