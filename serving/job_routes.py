"""The routes of jobs. The console's "Check a video" page uses them too."""

from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from reelgate.components.common.pages import render
from reelgate.serving import schemas
from reelgate.serving.job_store import Job
from reelgate.serving.jobs import JobRunner
from reelgate.serving.schemas import UPLOAD, UPLOAD_PROBLEMS, problems

JobId = Annotated[str, Path(pattern="^[0-9A-Za-z_-]{1,64}$")]
LISTED = 50


def add_job_routes(app: FastAPI, runner: JobRunner) -> None:
    store, errors = runner.store, problems(400, 404, 503)

    def find(job_id: str) -> Job:
        if not (job := store.get(job_id)):
            raise HTTPException(404, "There is no such job. It may have been deleted, or have expired.")
        return job

    @app.post("/jobs", status_code=202, response_model=schemas.Job, responses=UPLOAD_PROBLEMS, openapi_extra=UPLOAD)
    def submit_job(request: Request, explain: bool = False, preview: bool = False) -> Response:
        """Submit a long video, and poll the address in Location. `preview` adds some of its frames to the result."""
        runner.submit(job := store.create(request.state.upload, explain, preview))
        return JSONResponse(_public(job), 202, {"location": f"/jobs/{job['id']}"})

    @app.get("/jobs")
    def recent_jobs() -> list[dict[str, Any]]:
        """The newest first, each with its verdict in place of the whole result."""
        brief = ("verdict", "score", "error", "model")
        return [
            _public(job) | {"result": job["result"] and {name: job["result"].get(name) for name in brief}}
            for job in store.recent(LISTED)
        ]

    @app.get("/jobs/{job}", response_model=schemas.Job, responses=errors)
    def poll_job(job: JobId) -> Response:
        """Pictures are returned once, and then forgotten, unless `serving.keep_faces` is set."""
        return JSONResponse(_public(runner.take_pictures(find(job))))

    @app.delete("/jobs/{job}", status_code=204, responses=errors)
    def delete_job(job: JobId) -> None:
        """Cancel it, or delete its result."""
        store.delete(runner.take_pictures(find(job)))

    @app.get("/jobs/{job}/report", response_class=Response, responses=errors | {200: {"content": {"text/html": {}}}})
    def job_report(job: JobId) -> Response:
        """One file to attach to a case. It holds no pictures."""
        if (found := find(job))["status"] != "done":
            raise HTTPException(404, "That job has no verdict.")
        page = render(__file__, "check.html", check=found, answer=found["result"])
        return HTMLResponse(page, headers={"content-disposition": f'attachment; filename="check-{job}.html"'})


def _public(job: Job) -> dict[str, Any]:
    return {name: job[name] for name in schemas.Job.model_fields}
