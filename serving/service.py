"""The BentoML service. Its APIs are here, and the other routes are in a FastAPI app that it mounts."""

import asyncio
import os
from pathlib import Path
from typing import Any, Self

import bentoml
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from reelgate.serving.access import AccessMiddleware
from reelgate.serving.admission import AdmissionMiddleware
from reelgate.serving.app import make_app
from reelgate.serving.errors import error_response
from reelgate.serving.jobs import JobRunner
from reelgate.serving.metrics import MetricsMiddleware
from reelgate.serving.pool import ScoreOptions
from reelgate.serving.runtime import Runtime
from reelgate.serving.schemas import Answer, Explained
from reelgate.serving.settings import TOKEN, Setup
from reelgate.serving.uploads import Upload

runtime = Runtime(Setup.find())
jobs = JobRunner(runtime)


class FileInput(bentoml.IODescriptor):
    """A video or a picture."""

    file: Path

    @classmethod
    async def from_http_request(cls, request: Request, serde: Any) -> Self:
        # BentoML's own parser would fetch a URL that is sent in place of a file, and read a file into memory.
        return cls.model_construct(file=request.state.upload)


@bentoml.service(
    name="reelgate",
    workers=1,  # it only takes the requests; `pool` has the processes that score them
    traffic={"timeout": 86_400},  # uploads may be slow; `uploads` and `pool` have the real time limits
    metrics={"enabled": False},  # see `metrics`
    logging={"access": {"enabled": False}},
)
@bentoml.asgi_app(make_app(runtime, jobs), path="/")
class Service:
    """Tells real videos and pictures from deepfakes."""

    def __init__(self) -> None:
        runtime.start()
        jobs.start()

    @bentoml.api(input_spec=FileInput, output_spec=Answer)
    async def predict(self, file: Upload) -> Response:
        """Say whether a video or a picture is real or fake."""
        return await _respond(file, ScoreOptions())

    @bentoml.api(input_spec=FileInput, output_spec=Explained)
    async def explain(self, file: Upload) -> Response:
        """The same answer, with each stream's scores over time, its inputs and heat maps."""
        return await _respond(file, ScoreOptions(explain=True))

    async def __is_ready__(self) -> bool:
        return bool(runtime.production.version)

    @bentoml.on_shutdown
    def stop(self) -> None:
        runtime.stop()


async def _respond(upload: Upload, options: ScoreOptions) -> Response:
    scoring = runtime.executor.submit(runtime.predict, upload, options, runtime.settings.timeout_seconds)
    try:
        answer = await asyncio.wrap_future(scoring)
    except Exception as error:  # BentoML would hide the cause of a 503, and drop its Retry-After
        return error_response(error)
    return JSONResponse(answer, 422 if "error" in answer else 200)


add_middleware = Service.add_asgi_middleware  # type: ignore[attr-defined]
add_middleware(AccessMiddleware, token=os.environ.get(TOKEN, "").strip(), hosts=runtime.settings.hosts)
add_middleware(MetricsMiddleware, metrics=runtime.metrics)
add_middleware(AdmissionMiddleware, runtime=runtime)
