"""Take the measurements that the gate asks for, and record its decision."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, digest, file_hash, now, remove, write_json
from reelgate.components.common.progress import track
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.splits import DISPUTED
from reelgate.components.data.store import Store
from reelgate.components.evaluation.book import ScoreBook
from reelgate.components.evaluation.robustness import sample
from reelgate.components.evaluation.scores import unseen
from reelgate.components.release.evidence import Evidence
from reelgate.components.release.gate import decide
from reelgate.components.release.policy import GateSettings
from reelgate.components.release.registry import DECISION, Registry, note
from reelgate.components.release.releasing import circumstances
from reelgate.components.video.damage import Damage

TIMED, RECOMPRESSED = 3, 50  # videos of each class


def judge(registry: Registry, version: str, policy: GateSettings, clips: ClipCache) -> dict[str, Any]:
    state = registry.read()
    basis = circumstances(registry, state, version, policy)
    evidence = gather(registry, version, basis["against"], policy, clips)
    decision = asdict(decide(evidence, policy)) | basis | {"model": version, "time": now()}
    name = f"{version}-{digest(decision)[:8]}"
    with atomic(registry.decision(name)) as folder:
        evidence.save(folder)
        write_json(folder / DECISION, decision | {"files": {file.name: file_hash(file) for file in folder.iterdir()}})
        remove(registry.decision(name))
    with registry.changing() as state:
        state["models"][version]["gate"] = decision | {"decision": name}
        note(state, "gate", version, decision["reason"], gate=decision["outcome"], decision=name)
    return decision


def gather(registry: Registry, version: str, against: str | None, policy: GateSettings, clips: ClipCache) -> Evidence:
    store, model = Store(registry.workspace), registry.read()["models"][version]
    ours, theirs = ScoreBook(registry.checked(version), clips), None
    videos = [v for v in store.as_audited() if v.role == "train" and v.split == "test"]
    videos += [v for v in store.current() if v.role == "holdout" and not v.problem and v.aside != DISPUTED]
    evidence = Evidence(
        against=against,
        holdouts=sorted({video.dataset for video in videos if video.role == "holdout"}),
        leaks=model["test"]["accepted"].count("leak"),
        withdrawn=registry.withdrawn_as(version),
    )
    if against:
        with _noting(evidence, f"{against} cannot be loaded to compare with"):
            theirs = ScoreBook(registry.checked(against), clips)
    videos = unseen(videos, ours.card["seen"] + (theirs.card["seen"] if theirs else []), store.fingerprints)
    # An outage of the remote or the cluster is no verdict on the model, so errors here end the run.
    evidence.candidate = ours.scores(videos)
    evidence.production = theirs.scores(videos) if theirs else []
    scored = {row.id for row in evidence.main if not row.abstained}
    main = list({video.id: video for video in videos if video.id in scored}.values())
    evidence.recompressed = ours.scores(sample(main, RECOMPRESSED), Damage("h264", policy.recompression_crf))
    _time(ours, sample(main, TIMED), evidence)
    return evidence


def _time(book: ScoreBook, videos: Sequence[Video], evidence: Evidence) -> None:
    """From the file, as the service does it, which also shows that the cached pictures are the served ones."""
    tested = {row.id: row.score for row in evidence.candidate}
    for video in track(videos, "Timing", len(videos)):
        predictor, path = book.predictor, book.clips.workspace.stored_video(video.id)
        started = time.perf_counter()
        score = predictor.predict(path).get("score")
        evidence.seconds.append(round(time.perf_counter() - started, 3))
        evidence.served_gap = max(evidence.served_gap, 1.0 if score is None else abs(score - tested[video.id]))


@contextmanager
def _noting(evidence: Evidence, failure: str) -> Iterator[None]:
    try:
        yield
    except ReelgateError as error:
        evidence.failures.append(f"{failure} ({error})")
