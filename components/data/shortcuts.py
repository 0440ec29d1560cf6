"""Can the label be told without looking at a face?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict

from reelgate.components.data.manifest import Video

NOTABLE, STRONG = 0.7, 0.8  # AUC
CHANCE = 0.002  # how often pure luck may raise the alarm
FEWEST = 5  # groups with each class
MOST = 10_000  # videos; more would not change the answer
FOLDS = 5


@dataclass(frozen=True)
class Shortcut:
    auc: float
    causes: list[str]


def find_shortcut(videos: Sequence[Video], miss_rates: Mapping[str, float]) -> Shortcut | None:
    """A small forest on the containers' facts, cross-validated by group. None if it does no better than luck."""
    if len(videos) > MOST:
        videos = [videos[row] for row in np.random.default_rng(0).choice(len(videos), MOST, replace=False)]
    if min(len({v.group for v in videos if v.fake == fake}) for fake in (False, True)) < FEWEST:
        return None
    fake = np.array([video.fake for video in videos])
    groups = [video.group for video in videos]
    folds = list(StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(fake, fake, groups))
    # The standard error of the AUC of a guess, as in the Mann–Whitney test.
    luck = 0.5 + norm.isf(CHANCE) * np.sqrt((len(fake) + 1) / (12 * fake.sum() * (~fake).sum()))

    def auc(columns: np.ndarray) -> float:
        forest = RandomForestClassifier(40, max_depth=5, min_samples_leaf=2, class_weight="balanced", random_state=0)
        scores = cross_val_predict(forest, columns, fake, cv=folds, method="predict_proba")[:, 1]
        return float(roc_auc_score(fake, scores))

    features = _features(videos, miss_rates)
    alone = {name: auc(columns) for name, columns in features.items() if np.ptp(columns, axis=0).any()}
    # One telling fact can drown among the others when there are few videos.
    best = max([auc(np.hstack(list(features.values()))), *alone.values()])
    if best < max(NOTABLE, min(luck, 0.99)):
        return None
    ranked = sorted(alone, key=lambda name: -alone[name])
    telling = [name for name in ranked if alone[name] >= NOTABLE - 0.05] or ranked[:2]
    return Shortcut(best, [f"{name} ({_contrast(name, features[name], videos)})" for name in telling])


def _features(videos: Sequence[Video], miss_rates: Mapping[str, float]) -> dict[str, np.ndarray]:
    codecs = sorted({video.codec for video in videos})
    columns = {
        "codec": [[video.codec == codec for codec in codecs] for video in videos],
        "resolution": [[video.width, video.height] for video in videos],
        "frame rate": [[round(video.frame_rate, 2)] for video in videos],
        "bit rate": [[v.bit_rate, v.bit_rate / (v.width * v.height * (v.frame_rate or 1) or 1)] for v in videos],
        "length": [[round(video.seconds, 2)] for video in videos],
        "face-miss rate": [[miss_rates.get(video.id, 0)] for video in videos],
    }
    return {name: np.array(rows, float) for name, rows in columns.items()}


def _contrast(name: str, columns: np.ndarray, videos: Sequence[Video]) -> str:
    """How the two classes differ in one fact."""

    def typical(label: str) -> str:
        rows = [row for row, video in enumerate(videos) if video.label == label]
        if name == "codec":
            codecs, sizes = np.unique([videos[row].codec for row in rows], return_counts=True)
            return " and ".join(f"{size} {codec}" for codec, size in zip(codecs, sizes, strict=True))
        first, *rest = np.median(columns[rows], axis=0)
        if name == "resolution":
            return f"{first:.0f}×{rest[0]:.0f}"
        return {
            "frame rate": f"{first:g} fps",
            "bit rate": f"{first / 1000:,.0f} kbit/s",
            "length": f"{first:g} s",
            "face-miss rate": f"{first:.0%}",
        }[name]

    return f"{'' if name == 'codec' else 'median '}real {typical('real')}; fake {typical('fake')}"
