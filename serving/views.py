"""What the console reads, and the review's routes."""

import io
from collections import defaultdict
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path, Response
from fastapi.responses import FileResponse

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_cached
from reelgate.components.common.tables import export
from reelgate.components.data.findings import FINDINGS, page
from reelgate.components.data.manifest import summary
from reelgate.components.release.history import in_words, last_release
from reelgate.components.release.registry import RANKING
from reelgate.serving.runtime import Runtime
from reelgate.serving.schemas import Label, problems

Case = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]
SHOWN = 200  # rows of a list
CASE_COLUMNS = ["id", "time", "file", "why", "model", "verdict", "score", "label"]


def add_views(app: FastAPI, runtime: Runtime) -> None:
    review = runtime.review
    console: dict[str, Any] = {"tags": ["console"]}
    one_case: dict[str, Any] = console | {"responses": problems(400, 404)}

    def existing(case: dict[str, Any] | None) -> dict[str, Any]:
        if not case:
            raise HTTPException(404, "There is no such case. It may have been exported or discarded.")
        return case

    @app.get("/api/status", **console)
    async def status() -> dict[str, Any]:
        """The models in use, and why a swap failed."""
        return runtime.report() | {"max_upload_mb": runtime.setup.max_upload_mb}

    @app.get("/api/models", **console)
    def models() -> dict[str, Any]:
        registry = runtime.source.registry
        state = registry.read()
        history = [event | {"words": in_words(event)} for event in state["history"]]
        evaluations = {(e["model"], e["dataset"]): e for e in history if e["event"] == "evaluation"}
        return {
            **{role: state[role] for role in ("production", "shadow")},
            "release": last_release(history),
            "models": [{"model": name, **model} for name, model in state["models"].items()],
            "evaluations": list(evaluations.values()),
            "history": history[-SHOWN:],
        }

    @app.get("/api/models/{model}/sweep", **one_case)
    def sweep(model: Annotated[str, Path(pattern="^v[0-9]{1,9}$")]) -> dict[str, Any]:
        """The best of the combinations that a model was chosen from."""
        if not (points := read_cached(runtime.source.registry.folder(model) / RANKING)):
            raise HTTPException(404, "This service does not have that model's sweep.")
        return {"combinations": len(points), "points": points[:SHOWN]}

    @app.get("/api/datasets", **console, responses=problems(503))
    def datasets() -> dict[str, Any]:
        from reelgate.components.data.store import Store

        found = defaultdict(list)
        try:
            for video in Store(runtime.home).as_audited():
                found[video.dataset].append(video)
        except ReelgateError as error:
            raise HTTPException(503, str(error), {"Retry-After": "60"}) from None

        def findings(name: str | None) -> list[dict[str, Any]] | None:
            audited = read_cached(page(runtime.home, name).with_name(FINDINGS))
            return audited and [finding | {"files": []} for finding in audited[:SHOWN]]

        return {
            "replica": bool(runtime.setup.follow),
            "findings": findings(None),
            "datasets": [
                summary(videos)
                | {"findings": findings(name)}
                | {
                    "rejected": [{"path": v.path, "label": v.label, "why": v.aside} for v in videos if not v.split][
                        :SHOWN
                    ]
                }
                for name, videos in found.items()
            ],
        }

    @app.get("/api/review", **console)
    def cases() -> dict[str, Any]:
        return {"keeping": runtime.settings.keep_footage, "cases": review.cases()}

    @app.get("/api/review.csv", **console, response_class=Response, responses={200: {"content": {"text/csv": {}}}})
    def cases_as_csv() -> Response:
        export(text := io.StringIO(), CASE_COLUMNS, (case | {"why": " ".join(case["why"])} for case in review.cases()))
        return Response(text.getvalue(), media_type="text/csv")

    @app.post("/api/exports", **console)
    def export_cases() -> dict[str, Any]:
        """Move the labelled cases into the dataset that the next scheduled run takes in."""
        return review.export() | {"folder": str(review.exports)}

    @app.put("/api/review/{case}", **one_case)
    def label(case: Case, body: Label) -> dict[str, Any]:
        return existing(review.label(case, body.label))

    @app.delete("/api/review/{case}", **one_case, status_code=204)
    def discard(case: Case) -> None:
        review.discard(existing(review.case(case))["id"])

    bytes_only: dict = problems(400, 404) | {200: {"content": {"application/octet-stream": {}}}}

    @app.get("/api/review/{case}/footage", **console, response_class=Response, responses=bytes_only)
    def footage(case: Case) -> Response:
        existing(review.case(case) if review.footage(case).exists() else None)
        return FileResponse(review.footage(case), media_type="application/octet-stream")
