"""The BentoML service. `process.serving` starts it, with its settings in the environment."""

import os
import shutil
import tempfile
import threading
from pathlib import Path

import bentoml
from fastapi import FastAPI, Request, UploadFile
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from reelgate.components.common.parallel import cores
from reelgate.components.common.workspace import Workspace
from reelgate.components.release.registry import Registry
from reelgate.serving.limits import UploadLimit
from reelgate.serving.process import UPLOAD_VARIABLE, WORKSPACE_VARIABLE
from reelgate.serving.slot import Slot

USAGE = "POST a video or a picture to /predict, in the multipart field 'file'."

# Our own routes: BentoML's file input would fetch any address sent as text, and hold whole uploads in memory.
app = FastAPI(docs_url=None, redoc_url=None)
app.add_middleware(UploadLimit, megabytes=int(os.environ[UPLOAD_VARIABLE]))


@app.exception_handler(RequestValidationError)
def no_file(_request: Request, _error: RequestValidationError) -> JSONResponse:
    return JSONResponse({"error": f"There is no upload. {USAGE}"}, 400)


@app.exception_handler(HTTPException)
def refused(_request: Request, error: HTTPException) -> JSONResponse:
    return JSONResponse({"error": error.detail}, error.status_code)


@bentoml.service(name="reelgate", workers=1, traffic={"timeout": 3600})
@bentoml.asgi_app(app, path="/")
class Service:
    def __init__(self) -> None:
        self.slot = Slot(Registry(Workspace(Path(os.environ[WORKSPACE_VARIABLE]))))
        self.cores = threading.Semaphore(cores())  # further requests wait, so memory stays bounded

    @app.get("/")
    def index(self) -> dict[str, str]:
        return {"model": self.slot.predictor().name, "usage": USAGE}

    @app.post("/predict")
    def predict(self, file: UploadFile) -> JSONResponse:
        with self.cores, tempfile.NamedTemporaryFile() as copy:
            shutil.copyfileobj(file.file, copy)
            copy.flush()
            answer = self.slot.predictor().predict(Path(copy.name), file.filename or "upload")
        return JSONResponse(answer, 422 if "error" in answer else 200)
