"""Make a version of someone else's network or scores, with a calibration and a threshold from our validation data."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from reelgate.components.common.errors import ReelgateError, UnreadableError, count, some
from reelgate.components.common.files import file_hash, write_json
from reelgate.components.common.origins import TABLE
from reelgate.components.common.tables import write_rows
from reelgate.components.common.workspace import CARD
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.mix import contested
from reelgate.components.detectors.base import Stream
from reelgate.components.detectors.imported import STREAM, Imported, Origin
from reelgate.components.evaluation.observations import VALIDATION, Observation
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.evaluation.score_table import ScoreTable
from reelgate.components.evaluation.scores import row_for
from reelgate.components.exchange.imported_version import NewVersion, current_videos
from reelgate.components.exchange.network_files import read_network
from reelgate.components.exchange.score_file import read_scores
from reelgate.components.inference.bundle import FORMAT, Bundle
from reelgate.components.inference.fusion import Calibration, Scoring, log_odds
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import write_probe
from reelgate.components.registry.registry import Registry
from reelgate.components.training.calibration import fit
from reelgate.components.training.selection import calibrated
from reelgate.components.training.thresholds import Real, best_threshold, threshold_across

LEAST = 3  # validation videos of a class, to fit anything on


def import_network(
    registry: Registry,
    source: str,
    spec: str | None,
    threshold: float | None,
    trained_on: Sequence[str],
    point: OperatingPoint,
    clips: ClipCache,
) -> dict[str, Any]:
    """Call it with the workspace locked."""
    if threshold is not None and not 0 < threshold < 1:
        raise ReelgateError(f"--threshold is {threshold:g}. For a network it is a probability of fake, such as 0.5.")
    stream, network = read_network(source, spec, trained_on)
    assert isinstance(stream.blueprint, Imported)
    new = NewVersion(registry, stream.blueprint.origin, point, fitted=threshold is None)
    scoring = Scoring({STREAM: 1.0}, calibrations={STREAM: Calibration()}, threshold=threshold or 0.5)
    bundle = Bundle(stream.blueprint.kind, {STREAM: stream}, {STREAM: network}, scoring, seen=new.seen)
    usable, observations = _with_faces(new.val, stream, clips), list[Observation]()
    # Where there are no fakes at all, twins of the real videos stand in for them, as in a retrain.
    if _enough(usable, new, "it finds a face in", twins=not any(video.fake for video in new.val)):
        bundle, observations = calibrated(bundle, scoring.weights, new.val, clips, point.false_positive_rate)
        if threshold:
            bundle, observations = _uncalibrated(bundle, observations, threshold)
    with _scratch(registry) as folder:
        bundle.save(folder)
        write_probe(folder, Predictor(bundle))
        if observations:
            write_rows(folder / VALIDATION, Observation, observations)
        videos = {video.id: video for video in new.val}
        return new.store(folder, [row_for(videos[o.id], o.verdict, o.score, None) for o in observations], clips)


def import_scores(
    registry: Registry, file: Path, threshold: float | None, trained_on: Sequence[str], point: OperatingPoint
) -> dict[str, Any]:
    """Call it with the workspace locked."""
    if threshold is not None and not math.isfinite(threshold):
        raise ReelgateError(f"--threshold is {threshold}. Give the score from which the vendor calls a video fake.")
    scores, unknown = read_scores(file, current_videos(registry))
    origin = Origin(source=file.name, sha256=file_hash(file), trained_on=tuple(trained_on))
    new, known = (
        NewVersion(registry, origin, point, fitted=threshold is None),
        {i: s for i, s in scores.items() if s is not None},
    )
    if unknown:
        new.notes.append(f"No video of this workspace fits {count(len(unknown), 'row')}: {some(unknown)}.")
    if threshold is None:
        _enough(val := [video for video in new.val if video.id in known], new, "it has a score for")
        known, threshold = _fitted(known, val, point.false_positive_rate)
    elif not (low := min(known.values())) < threshold <= (high := max(known.values())):
        new.notes.append(f"The scores run from {low:g} to {high:g}, so at {threshold:g} all get the same verdict.")
    card = {"format": FORMAT, "detector": TABLE, "origin": origin.model_dump(), "settings": {}, "streams": {}}
    card |= {"threshold": threshold, "methods": None, "seen": new.seen, "scores": scores | known}
    with _scratch(registry) as folder:
        write_json(folder / CARD, card)
        result = new.store(folder, ScoreTable(folder).scores(new.val), ClipCache(registry.workspace))
    return result | {"matched": len(scores), "unmatched": len(unknown)}


def _fitted(scores: dict[str, float], val: Sequence[Video], rate: float | None) -> tuple[dict[str, float], float]:
    """The calibrated scores, and the threshold on those."""
    raw, own = np.array(list(scores.values())), np.array([scores[video.id] for video in val])
    if own.min() < 0 or own.max() > 1 or raw.min() < 0 or raw.max() > 1:  # a scale of the vendor's, such as 0 to 100
        raw = expit((raw - own.mean()) / (own.std() or 1))
    places, deciding = {content_id: place for place, content_id in enumerate(scores)}, contested(val)
    rows, fake = [places[video.id] for video in deciding], np.array([video.fake for video in deciding])
    chances = fit(fake, raw[rows])(raw)
    reals = [Real(chances[places[video.id]], video.dataset, video.still) for video in val if not video.fake]
    threshold = threshold_across(reals, rate) if rate else best_threshold(fake, chances[rows])
    return dict(zip(scores, chances.tolist(), strict=True)), threshold


def _uncalibrated(bundle: Bundle, seen: Sequence[Observation], threshold: float) -> tuple[Bundle, list[Observation]]:
    """On the network's own scale again. The scan still needs the spreads, and the drift check the scores."""
    line, spreads = bundle.scoring.calibrations[STREAM], ("frame_spread", "video_spread")
    own = {name: getattr(bundle.scoring, name) / line.slope for name in spreads}
    scoring = replace(bundle.scoring, calibrations={STREAM: Calibration()}, threshold=threshold, **own)
    scores = [float(expit((log_odds(row.score) - line.offset) / line.slope)) for row in seen]
    rows = [replace(row, score=s, verdict=scoring.verdict(s)) for row, s in zip(seen, scores, strict=True)]
    return replace(bundle, scoring=scoring), rows


def _with_faces(videos: Sequence[Video], stream: Stream, clips: ClipCache) -> list[Video]:
    clips.fill((video.id for video in videos), [stream.input])
    found = []
    for video in videos:
        with suppress(UnreadableError):
            if len(clips.clip(video.id, stream.input, pictures=False).units(stream.blueprint.steps)):
                found.append(video)
    return found


def _enough(val: Sequence[Video], new: NewVersion, condition: str, twins: bool = False) -> bool:
    """Raises if there are too few and a fit was asked for."""
    fakes = sum(video.fake for video in val)
    if len(val) - fakes >= LEAST and (twins or fakes >= LEAST):
        return True
    if new.fitted:
        found = f"{condition} {len(val) - fakes} real and {fakes} fake of the {count(len(new.val), 'validation video')}"
        raise ReelgateError(
            f"{new.origin.source} cannot be calibrated: {found if new.val else 'there is no validation split'}, "
            f"and it takes {LEAST} videos of each class. "
            "Give its own threshold with --threshold, or add such videos."
        )
    return False


@contextmanager
def _scratch(registry: Registry) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=registry.workspace.state, prefix=".partial-") as scratch:
        yield Path(scratch)
