"""The routes behind the console's status bar and its Models and Datasets pages."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest, read_cached
from reelgate.components.common.strict import dotted
from reelgate.components.common.workspace import CARD
from reelgate.components.data.findings import AUDITED, FINDINGS, audit_keys, page
from reelgate.components.data.manifest import summary
from reelgate.components.gate.signoff import sign_off, standing
from reelgate.components.registry.history import in_words, last_release
from reelgate.components.registry.registry import FIGURES, RANKING
from reelgate.components.registry.warnings import concerns, in_history
from reelgate.serving.runtime import Runtime
from reelgate.serving.schemas import problems

Version = Annotated[str, Path(pattern="^v[0-9]{1,9}$")]
SHOWN = 200  # rows of a list


def add_console_routes(app: FastAPI, runtime: Runtime) -> None:
    console: dict[str, Any] = {"tags": ["console"]}
    one_case: dict[str, Any] = console | {"responses": problems(400, 404)}

    @app.get("/api/status", **console)
    async def status() -> dict[str, Any]:
        """The models in use, and why a swap failed. `revision` changes whenever the other pages would."""
        home = runtime.home
        files = [runtime.source.registry.file, home.manifest, home.unfit]
        revision = digest([file.stat().st_mtime_ns for file in files if file.exists()])
        return runtime.status() | {"max_upload_mb": runtime.setup.max_upload_mb, "revision": revision}

    @app.get("/api/models", **console)
    def models() -> dict[str, Any]:
        registry = runtime.source.registry
        state = registry.read()
        history = [event | {"words": in_words(event)} for event in state["history"]]
        evaluations = {(e["model"], e["dataset"]): e for e in history if e["event"] == "evaluation"}
        # A replica has none of the data.
        warnings = concerns(registry, state) if runtime.setup.has_workspace else in_history(state)
        return {
            **{role: state[role] for role in ("production", "shadow")},
            "release": last_release(history),
            "models": [
                {"model": name, **model, "standing": standing(state, name), "summary": sign_off(state, name)}
                for name, model in state["models"].items()
            ],
            "evaluations": list(evaluations.values()),
            "history": history,
            "warnings": [concern._asdict() for concern in warnings],
        }

    @app.get("/api/models/{model}", **one_case)
    def version(model: Version) -> dict[str, Any]:
        """Its threshold, rates and settings."""
        registry = runtime.source.registry
        card, figures = (read_cached(registry.folder(model) / name) for name in (CARD, FIGURES))
        if not (card and figures and (known := registry.read()["models"].get(model))):
            raise HTTPException(404, f"This service does not have the files of {model}.")
        facts = {"model": model, **{name: known[name] for name in ("detector", "data", "test")}}
        return facts | {
            "threshold": card["threshold"],
            "rates": figures["rates"],
            "settings": dict(dotted(card["settings"])),
        }

    @app.get("/api/models/{model}/faces", **console, responses=problems(400))
    def faces(model: Version) -> dict[str, str]:
        """Of the videos that it gets most wrong: a data address for each id."""
        files = runtime.home.reports.glob(f"{model}/faces/[!.]*.jpg")
        return {file.stem: f"data:image/jpeg;base64,{b64encode(file.read_bytes()).decode()}" for file in files}

    @app.get("/api/models/{model}/sweep", **one_case)
    def sweep(model: Version) -> dict[str, Any]:
        """The best of the combinations that a model was chosen from."""
        if not (points := read_cached(runtime.source.registry.folder(model) / RANKING)):
            raise HTTPException(404, "This service does not have that model's sweep.")
        return {"combinations": len(points), "points": points[:SHOWN]}

    @app.get("/api/datasets", **console, responses=problems(503))
    def datasets() -> dict[str, Any]:
        from reelgate.components.data.store import Store

        found = defaultdict(list)
        try:
            keys = audit_keys((store := Store(runtime.home)).current())
            for video in store.as_audited():
                found[video.dataset].append(video)
        except ReelgateError as error:
            raise HTTPException(503, str(error), {"Retry-After": "60"}) from None

        def findings(name: str | None) -> list[dict[str, Any]] | None:
            audited = read_cached(page(runtime.home, name).with_name(FINDINGS))
            return audited and [finding | {"files": []} for finding in audited[:SHOWN]]

        def audit(name: str | None, covers: Sequence[str], whole: bool = True) -> str:
            """Whether that audit has seen these datasets as they are now: current, changed or none."""
            if findings(name) is None:
                return "none"
            seen = read_cached(page(runtime.home, name).with_name(AUDITED)) or {}
            if not whole and seen and covers[0] not in seen:
                return "none"
            same = all(seen.get(dataset) == keys[dataset] for dataset in covers)
            return "current" if same and (not whole or len(seen) == len(covers)) else "changed"

        trained = [name for name, videos in found.items() if videos[0].role == "train"]
        return {
            "replica": not runtime.setup.has_workspace,
            "audit": audit(None, trained),
            "findings": findings(None),
            "datasets": [
                summary(videos)
                | {
                    "findings": findings(name),
                    "audit": audit(name, [name]),
                    "training_audit": audit(None, [name], False),
                }
                | {
                    "rejected": [{"path": v.path, "label": v.label, "why": v.aside} for v in videos if not v.split][
                        :SHOWN
                    ]
                }
                for name, videos in found.items()
            ],
        }
