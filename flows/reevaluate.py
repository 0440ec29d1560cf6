"""Try a stored model on a dataset."""

from dataclasses import replace
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.workspace import Workspace
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import methods_in, of_dataset
from reelgate.components.data.purging import every_video
from reelgate.components.data.splits import DISPUTED
from reelgate.components.data.store import Store
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.report import write_report
from reelgate.components.evaluation.robustness import robustness
from reelgate.components.evaluation.scores import export_scores, score_videos, unseen
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.release.registry import Registry


def evaluate(workspace: Workspace, model: str, dataset: str, damaged: bool = False) -> dict[str, Any]:
    """All of a holdout, or the test split of a training dataset, less whatever the model has seen."""
    registry, store = Registry(workspace), Store(workspace)
    version = registry.resolve(model)
    offered = [v for v in of_dataset(store.current(), dataset) if v.role == "holdout" or v.split == "test"]
    usable = [video for video in offered if not video.problem and video.aside != DISPUTED]
    bundle = Bundle.load(registry.folder(version))
    if bundle.methods is None:
        seen = set(bundle.seen)
        bundle = replace(bundle, methods=methods_in([video for video in every_video(store) if video.id in seen]))
    if not (videos := unseen(usable, bundle.seen, store.fingerprints)):
        raise ReelgateError(f"'{dataset}' has no test video that is new to {version}. Add other footage as a holdout.")
    left_out = {
        f"that share footage or people with {version}'s training data": len(usable) - len(videos),
        "that cannot be read or have two labels": len(offered) - len(usable),
    }
    notes = [f"Left out: {count(number, 'video')} {why}." for why, number in left_out.items() if number]
    predictor = Predictor(bundle)
    table = score_videos(predictor, videos, ClipCache(workspace))
    accepted = registry.read()["models"][version]["test"]["accepted"]
    figures = summarise(table) | {"threshold": bundle.scoring.threshold, "accepted": accepted}
    if damaged:
        figures["robustness"] = robustness(predictor, videos, table, workspace)
    folder = registry.report(version).parent / "on" / dataset
    export_scores(folder / "scores.csv", table)
    write_report(folder / "index.html", f"{version} on {dataset}", table, figures, notes)
    paths = {"scores": str(folder / "scores.csv"), "report": str(folder / "index.html")}
    return {"model": version, "dataset": dataset, **figures, "notes": notes, **paths}
