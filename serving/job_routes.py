"""The routes of jobs, which are also the console's checks."""

from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from reelgate.components.common.pages import render
from reelgate.serving import schemas
from reelgate.serving.checks import Check
from reelgate.serving.jobs import Jobs
from reelgate.serving.schemas import UPLOAD, UPLOAD_PROBLEMS, problems

Name = Annotated[str, Path(pattern="^[0-9A-Za-z_-]{1,64}$")]
LISTED = 50


def add_job_routes(app: FastAPI, jobs: Jobs) -> None:
    one: dict[str, Any] = {"responses": problems(400, 404)}

    @app.post("/jobs", status_code=202, response_model=schemas.Job, responses=UPLOAD_PROBLEMS, openapi_extra=UPLOAD)
    async def submit_job(request: Request, explain: bool = False, preview: bool = False) -> Response:
        """Hand in a long video, and poll the address in Location. `preview` adds some of its frames to the result."""
        job = await jobs.submit(request, explain, preview)
        return JSONResponse(_told(job), 202, {"location": f"/jobs/{job['id']}"})

    @app.get("/jobs")
    def recent_jobs() -> list[dict[str, Any]]:
        """The newest first, each with its verdict in place of the whole result."""
        brief = ("verdict", "score", "error", "model")
        return [
            _told(job) | {"result": job["result"] and {name: job["result"].get(name) for name in brief}}
            for job in jobs.checks.recent(LISTED)
        ]

    @app.get("/jobs/{job}", response_model=schemas.Job, **one)
    async def poll_job(job: Name) -> Response:
        """Pictures are given once, and then forgotten, unless `serving.keep_faces` is set."""
        return JSONResponse(_told(jobs.get(job, take_pictures=True)))

    @app.delete("/jobs/{job}", status_code=204, **one)
    async def delete_job(job: Name) -> None:
        """Cancel it, or delete its result."""
        jobs.delete(job)

    page: dict[int | str, dict[str, Any]] = problems(400, 404) | {200: {"content": {"text/html": {}}}}

    @app.get("/jobs/{job}/report", response_class=Response, responses=page)
    async def job_report(job: Name) -> Response:
        """One file to attach to a case. It holds no pictures."""
        if (check := jobs.get(job))["status"] != "done":
            raise HTTPException(404, "That job has no verdict.")
        page = render(__file__, "check.html", check=check, answer=check["result"])
        return HTMLResponse(page, headers={"content-disposition": f'attachment; filename="check-{check["id"]}.html"'})


def _told(check: Check) -> dict[str, Any]:
    return {name: check[name] for name in ("id", "time", "file", "status", "progress", "result")}
