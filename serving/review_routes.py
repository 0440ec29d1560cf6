"""The routes of the review."""

import asyncio
import io
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path, Response
from fastapi.responses import FileResponse

from reelgate.components.common.tables import export
from reelgate.serving.review import ConflictError
from reelgate.serving.runtime import Runtime
from reelgate.serving.schemas import Label, problems

Case = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]
CASE_COLUMNS = ["id", "time", "file", "why", "model", "verdict", "score", "label", "labelled_by", "labelled_at"]


def add_review_routes(app: FastAPI, runtime: Runtime) -> None:
    review = runtime.review
    console: dict[str, Any] = {"tags": ["console"]}
    one_case: dict[str, Any] = console | {"responses": problems(400, 404, 409, 503)}

    def existing(case: dict[str, Any] | None) -> dict[str, Any]:
        if not case:
            raise HTTPException(404, "There is no such case. It may have been exported or discarded.")
        return case

    @app.get("/api/review", **console)
    def cases() -> dict[str, Any]:
        return {"keeping": runtime.settings.keep_footage, "cases": review.cases(), "dropped": review.dropped}

    @app.get("/api/review.csv", **console, response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    def cases_as_csv() -> Response:
        export(text := io.StringIO(), CASE_COLUMNS, map(_row, review.cases()))
        return Response(text.getvalue(), media_type="text/csv")

    @app.post("/api/exports", **console)
    def export_cases() -> dict[str, Any]:
        """Move the labelled cases into the dataset that the next scheduled run takes in."""
        return review.export() | {"folder": str(review.exports)}

    @app.put("/api/review/{case}", **one_case)
    def label(case: Case, body: Label) -> dict[str, Any]:
        try:
            return existing(review.label(case, body))
        except ConflictError as error:
            raise HTTPException(409, str(error)) from None

    @app.delete("/api/review/{case}", **one_case, status_code=204)
    def discard(case: Case) -> None:
        review.discard(existing(review.case(case))["id"])

    bytes_only: dict = problems(400, 404) | {200: {"content": {"application/octet-stream": {}}}}

    @app.get("/api/review/{case}/footage", **console, response_class=Response, responses=bytes_only)
    def footage(case: Case) -> Response:
        existing(review.case(case) if review.footage(case).exists() else None)
        return FileResponse(review.footage(case), media_type="application/octet-stream")

    @app.get("/api/review/{case}/preview", **one_case)
    async def preview(case: Case) -> dict[str, Any]:
        """Some of its frames, for a browser that cannot play it."""
        file = review.footage(existing(review.case(case))["id"])
        return await asyncio.wrap_future(runtime.executor.submit(runtime.preview, file))


def _row(case: dict[str, Any]) -> dict[str, Any]:
    last = case.get("labels", [{}])[-1]
    return case | {"why": " ".join(case["why"]), "labelled_by": last.get("by"), "labelled_at": last.get("time")}
