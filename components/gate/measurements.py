"""Take the measurements that the gate asks for, and record its decision."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, digest, file_hash, now, remove, write_json
from reelgate.components.common.progress import say, track
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.store import Store
from reelgate.components.evaluation.comparison import auc_gain
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.evaluation.robustness import sample
from reelgate.components.evaluation.score_cache import ScoreCache
from reelgate.components.evaluation.score_table import scorer_of
from reelgate.components.evaluation.scores import testable, unseen
from reelgate.components.gate.decision import decide
from reelgate.components.gate.evidence import Evidence
from reelgate.components.gate.policy import GateSettings
from reelgate.components.gate.promotion import circumstances
from reelgate.components.gate.summary import brief, write_faces
from reelgate.components.registry.registry import DECISION, Registry, State, note, once_live, withdrawn_as
from reelgate.components.video.damage import Damage

TIMED, RECOMPRESSED = 3, 50  # videos of each class


def judge(registry: Registry, version: str, policy: GateSettings, clips: ClipCache) -> dict[str, Any]:
    """Call it inside `gate_lock`."""
    state = registry.read()
    basis = circumstances(registry, state, version, policy)
    evidence = gather(registry, version, basis["against"], policy, clips)
    decision: dict[str, Any] = asdict(decide(evidence, policy)) | basis | {"model": version, "time": now()}
    decision["brief"] = brief(registry, version, evidence)
    write_faces(registry, version, [video["id"] for video in decision["brief"]["mistakes"]], clips)
    name = f"{version}-{digest(decision)[:8]}"
    with atomic(registry.decision(name)) as folder:
        evidence.save(folder)
        write_json(folder / DECISION, decision | {"files": {file.name: file_hash(file) for file in folder.iterdir()}})
        remove(registry.decision(name))
    with registry.changing() as state:
        state["models"][version]["gate"] = decision | {"decision": name}
        best = {"best": evidence.best_version} if evidence.against and not evidence.failures else {}
        note(state, "gate", version, decision["reason"], gate=decision["outcome"], decision=name, **best)
    return decision


def gather(registry: Registry, version: str, against: str | None, policy: GateSettings, clips: ClipCache) -> Evidence:
    store, model = Store(registry.workspace), registry.read()["models"][version]
    ours, theirs = ScoreCache(registry.runnable(version), clips), None
    videos = testable(store.current())
    evidence = Evidence(
        against=against,
        holdouts=sorted({video.dataset for video in videos if video.role == "holdout"}),
        leaks=model["test"]["accepted"].count("leak"),
        withdrawn=registry.withdrawn_as(version),
    )
    if against:
        with _noting(evidence, f"{against} cannot be loaded to compare with"):
            theirs = ScoreCache(registry.checked(against), clips)
    videos = unseen(videos, ours.card["seen"] + (theirs.card["seen"] if theirs else []), store.fingerprints)
    # An outage of the remote or the cluster is no verdict on the model, so errors here end the run.
    evidence.candidate = ours.scores(videos)
    evidence.production = theirs.scores(videos) if theirs else []
    if theirs:
        _find_best(registry, version, videos, clips, evidence)
    if policy.baseline and policy.baseline not in (version, against):
        _score_baseline(registry, policy.baseline, videos, clips, evidence)
    scored = {row.id for row in evidence.main if not row.abstained}
    main = list({video.id: video for video in videos if video.id in scored}.values())
    evidence.recompressed = ours.scores(sample(main, RECOMPRESSED), Damage("h264", policy.recompression_crf))
    _time(ours, sample(main, TIMED), evidence)
    return evidence


def _score_baseline(
    registry: Registry, version: str, videos: Sequence[Video], clips: ClipCache, evidence: Evidence
) -> None:
    if version not in registry.read()["models"]:
        raise ReelgateError(f"gate.baseline is {version}, and there is no such model. 'reelgate models' lists them.")
    scorer = scorer_of(registry.checked(version), clips)
    evidence.baseline_version = version
    evidence.baseline = scorer.scores(unseen(videos, scorer.card["seen"], Store(registry.workspace).fingerprints))


def _find_best(registry: Registry, version: str, videos: Sequence[Video], clips: ClipCache, evidence: Evidence) -> None:
    """The earlier model that is furthest ahead of production on these videos, if any is."""
    main, lead = Evidence.main_of(videos, evidence.holdouts), 0.0
    for earlier in _contenders(registry.read(), version):
        try:
            cache = ScoreCache(registry.checked(earlier), clips)
        except ReelgateError as error:  # it could not be brought back either
            say(f"  {error}", "yellow")
            continue
        table = cache.scores(unseen(main, cache.card["seen"], Store(registry.workspace).fingerprints))
        if (gain := auc_gain(Columns.of(table), Columns.of(evidence.production))) and gain.value > lead:
            evidence.best_version, evidence.best, lead = earlier, table, gain.value


def _contenders(state: State, version: str) -> list[str]:
    """The winner of the last such contest, and what has been live since. So the work does not grow with the years."""
    history, models, live = state["history"], state["models"], once_live(state)
    for place, event in reversed(list(enumerate(history))):
        before = once_live({"history": history[:place]}) if "best" in event else []
        # That contest left out its own candidate, and one whose winner has been withdrawn settles nothing.
        if before and not withdrawn_as(state, winner := event["best"] or before[-1]):
            live = [winner, *(name for name in before if name == event["model"]), *live[len(before) - 1 :]]
            break
    judged = {models[name]["bundle"] for name in (version, state["production"])}
    distinct = {
        models[name]["bundle"]: name for name in live if not (withdrawn_as(state, name) or models[name].get("lost"))
    }
    return [name for bundle, name in distinct.items() if bundle not in judged]


def _time(cache: ScoreCache, videos: Sequence[Video], evidence: Evidence) -> None:
    """From the file, as the service does it, which also shows that the cached pictures are the served ones."""
    tested = {row.id: row.score for row in evidence.candidate}
    for video in track(videos, "Timing", len(videos)):
        predictor, path = cache.predictor, cache.clips.workspace.stored_video(video.id)
        started = time.perf_counter()
        score = predictor.predict(path).get("score")
        # All of a video is looked at, so a long one counts by the minute.
        evidence.seconds.append(round((time.perf_counter() - started) / max(1, video.seconds / 60), 3))
        evidence.served_gap = max(evidence.served_gap, 1.0 if score is None else abs(score - tested[video.id]))


@contextmanager
def _noting(evidence: Evidence, failure: str) -> Iterator[None]:
    try:
        yield
    except ReelgateError as error:
        evidence.failures.append(f"{failure} ({error})")
