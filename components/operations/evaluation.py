"""Try a stored model on a dataset, and note the result in the history."""

from collections.abc import Mapping, Sequence
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import write_text
from reelgate.components.common.origins import is_imported, origin_notes
from reelgate.components.common.pages import figure
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.lookup import every_video
from reelgate.components.data.manifest import Video, contents_key, methods_in, of_dataset
from reelgate.components.data.splits import DISPUTED
from reelgate.components.data.store import Store
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.operating_point import in_practice
from reelgate.components.evaluation.report import doubts, make_report, with_operating_point
from reelgate.components.evaluation.robustness import robustness
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.evaluation.score_table import scorer_of
from reelgate.components.evaluation.scores import export_scores, unseen
from reelgate.components.evaluation.segments import in_words, segment_match
from reelgate.components.evaluation.slices import slices
from reelgate.components.registry.registry import Registry, note
from reelgate.components.reports.over_time import write_over_time
from reelgate.components.settings.sections import Settings


class NothingNewError(ReelgateError):
    """The model was made from all of these videos, or from their like."""


def evaluate(workspace: WorkspaceDir, model: str, dataset: str, settings: Settings, damaged: bool) -> dict[str, Any]:
    """All of a holdout, or the test split of a training dataset."""
    registry = Registry(workspace)
    version, videos = registry.resolve(model), of_dataset(Store(workspace).current(), dataset)
    offered = [video for video in videos if video.role == "holdout" or video.split == "test"]
    result = score(registry, version, dataset, offered, settings, damaged)
    record(registry, result)
    return result


def score(
    registry: Registry, version: str, dataset: str, offered: Sequence[Video], settings: Settings, damaged: bool = False
) -> dict[str, Any]:
    """On the offered videos, less whatever the model has seen."""
    store = Store(registry.workspace)
    usable = [video for video in offered if not video.problem and video.aside != DISPUTED]
    model = registry.read()["models"][version]
    cache = scorer_of(registry.checked(version), ClipCache(registry.workspace, settings.sweep))
    if isinstance(cache, ScoreCache) and cache.methods is None and not is_imported(model):  # format 1 does not say
        seen = set(cache.card["seen"])
        cache.methods = methods_in([video for video in every_video(store) if video.id in seen])
    if not (videos := unseen(usable, cache.card["seen"], store.fingerprints)):
        raise NothingNewError(
            f"'{dataset}' has no test video that is new to {version}. Add other footage as a holdout."
        )
    left_out = {
        f"that share footage or people with {version}'s training data": len(usable) - len(videos),
        "that cannot be read or have two labels": len(offered) - len(usable),
    }
    notes = [f"Left out: {count(number, 'video')} {why}." for why, number in left_out.items() if number]
    table, point = cache.scores(videos), settings.operating_point
    figures = summarise(table) | {
        "slices": slices(table),
        "threshold": cache.card["threshold"],
        "accepted": model["test"]["accepted"],
    }
    figures["in_practice"] = in_practice(figures["rates"], point.share_of_fakes)
    notes += [*origin_notes(version, model), *(doubts(version, figures) if is_imported(model) else ())]
    if isinstance(cache, ScoreCache) and (partial := [video for video in videos if video.periods]):
        figures["segments"] = segment_match([video.fake_periods for video in partial], cache.segments(partial))
        notes.append(in_words(figures["segments"]))
    if damaged:
        figures["robustness"] = robustness(cache, videos)
    folder = registry.report(version).parent / "on" / dataset
    export_scores(folder / "scores.csv", table)
    page = make_report(f"{version} on {dataset}", table, figures, notes)
    write_text(folder / "index.html", with_operating_point(page, figures, point))
    paths = {"scores": str(folder / "scores.csv"), "report": str(folder / "index.html")}
    return {"model": version, "dataset": dataset, **figures, "notes": notes, "key": contents_key(videos), **paths}


def headlines(figures: Mapping[str, Any]) -> dict[str, tuple[float, list[float]]]:
    """Those of AUC, recall and specificity that a set's classes allow, each with its interval."""
    rates = {name: figures["rates"].get(name) for name in ("recall", "specificity")}
    found = {} if figures["auc"] is None else {"AUC": (figures["auc"], figures["auc_interval"])}
    return found | {name: (rate["value"], rate["interval"]) for name, rate in rates.items() if rate}


def record(registry: Registry, result: Mapping[str, Any], regression: str = "") -> None:
    """Once for each model and set of videos."""
    measures, version, dataset, key = headlines(result), result["model"], result["dataset"], result["key"]
    measure, (value, interval) = next(iter(measures.items()), ("AUC", (None, [None, None])))
    words = ", ".join(f"{name} {figure(*found)}" for name, found in measures.items()) or "no figure"
    entry = {"dataset": dataset, "key": key, "measure": measure, "value": value, "videos": result["videos"]}
    entry |= dict(zip(("low", "high"), interval, strict=True))
    entry |= {name: result["rates"].get(name, {}).get("value") for name in ("recall", "false_positive_rate")}
    with registry.changing() as state:
        if (version, dataset, key) not in evaluated(state["history"]):
            note(state, "evaluation", version, f"{words}, on {count(result['videos'], 'video')}", **entry)
        known = evaluated(state["history"], "regression")
        if regression and (version, dataset, key) not in known:
            note(state, "regression", version, regression, dataset=dataset, key=key)
    write_over_time(registry)


def evaluated(history: Sequence[Mapping[str, Any]], kind: str = "evaluation") -> set[tuple[str, str, str]]:
    return {(event["model"], event["dataset"], event["key"]) for event in history if event["event"] == kind}
