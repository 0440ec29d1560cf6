"""Decide which videos are fit to use, and whether figures from the rest could be believed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reelgate.components.common.errors import count, some
from reelgate.components.data import leaks
from reelgate.components.data.expectations import Checker, Limit
from reelgate.components.data.findings import UNFIT, Audit, AuditSettings, Finding, set_aside
from reelgate.components.data.manifest import LABELS, SPLITS, Video, in_scope
from reelgate.components.data.mix import contested, twinned
from reelgate.components.data.shortcuts import STRONG, find_shortcut

STAND_INS = (
    "There are no fakes, so twins of the real videos stand in for them, and every figure is on made-up fakes. "
    "Add a holdout with fakes to learn what the model catches."
)


def audit(
    everything: Sequence[Video],
    measures: tuple[pd.DataFrame, pd.DataFrame],
    settings: AuditSettings,
    docs: Path,
    dataset: str | None = None,
    labels: Sequence[str] = LABELS,
) -> Audit:
    """Audit one dataset, or all the training data. Leaks are sought across every dataset either way."""
    checker = Checker()
    frames, contents = measures
    unfit = _unfit(checker, frames, contents, settings)
    everything = [set_aside(video, unfit.get(video.id)) for video in everything]
    videos = in_scope(everything, dataset)
    miss_rates = dict(zip(contents["id"], 1 - contents["face_found"], strict=True))
    findings = [
        *_leaks(checker, everything, {video.id for video in videos}),
        *_shortcuts(checker, videos, miss_rates),
        *_classes(checker, everything if videos[0].role == "train" else [], labels),
        *_losses(checker, videos, unfit, settings),
        *_set_aside(videos, unfit),
    ]
    checker.write_docs(docs)
    return Audit(
        videos,
        [
            replace(f, blocking=False, accepted=True) if f.blocking and f.kind in settings.accept else f
            for f in findings
        ],
    )


def _unfit(checker: Checker, frames: pd.DataFrame, contents: pd.DataFrame, s: AuditSettings) -> dict[str, str]:
    """The reason to set each unfit content aside."""
    mostly = 1 - s.max_set_aside
    frame_limits = {
        "face_size": Limit(s.min_face_size, mostly=mostly),
        "sharpness": Limit(s.min_sharpness, mostly=mostly),
        "brightness": Limit(s.min_brightness, s.max_brightness, mostly),
    }
    good = (~checker.check("frames", frames, frame_limits)).groupby(frames["id"]).mean().add_prefix("good_")
    table = contents.join(good, on="id").fillna(dict.fromkeys(good.columns, 1.0))
    checks = {
        "decodable": (Limit(1, mostly=mostly), "unreadable: "),
        "face_found": (Limit(0.01, mostly=mostly), "no-face: no face was found"),
        "good_face_size": (
            Limit(0.5, mostly=mostly),
            f"small-face: the face is under {s.min_face_size} pixels",
        ),
        "good_brightness": (Limit(0.5, mostly=mostly), "exposure: the face is too dark or too bright"),
        "good_sharpness": (Limit(0.5, mostly=mostly), "blurred: the face is too blurred"),
        "broken_flow": (Limit(0, 0, mostly), "flow: its optical flow is not finite"),
    }
    broken = checker.check("videos", table, {column: limit for column, (limit, _) in checks.items()})
    first = broken[broken.any(axis=1)].idxmax(axis=1)
    return {table["id"][row]: checks[column][1] + table["problem"][row] for row, column in first.items()}


def _leaks(checker: Checker, everything: Sequence[Video], audited: set[str]) -> list[Finding]:
    units = [(unit, videos) for unit, videos in leaks.units(everything).items() if any(v.id in audited for v in videos)]
    table = pd.DataFrame({"sides": [len({video.split for video in videos}) for _, videos in units]})
    leaking = checker.check("groups", table, {"sides": Limit(1, 1)})["sides"]
    return leaks.describe(unit for unit, leaks_ in zip(units, leaking, strict=True) if leaks_)


def _shortcuts(checker: Checker, videos: Sequence[Video], miss_rates: dict[str, float]) -> list[Finding]:
    sets: dict[str, list[Video]] = defaultdict(list)
    easy = twinned(video for video in videos if video.split)
    whole = [video for video in videos if video.split and video.dataset not in easy]
    for video in videos:
        if video.split:
            sets[f"'{video.dataset}'"].append(video)
    # Real videos from one source and fakes from another. A twinned dataset has its own fakes, of the same make.
    if len({video.dataset for video in whole}) > 1:
        sets["the training data as a whole"] = whole
    found = {name: find_shortcut(members, miss_rates) for name, members in sets.items()}
    table = pd.DataFrame({"shortcut_auc": [shortcut.auc if shortcut else 0.5 for shortcut in found.values()]})
    strong = checker.check("shortcuts", table, {"shortcut_auc": Limit(high=STRONG)})["shortcut_auc"]
    return [
        Finding(
            "shortcut",
            f"In {name} the label can be told without looking at a face (AUC {shortcut.auc:.2f}), "
            f"from: {', '.join(shortcut.causes)}.",
            blocking=bool(is_strong) and videos[0].role == "train",
        )
        for (name, shortcut), is_strong in zip(found.items(), strong, strict=True)
        if shortcut
    ]


def _classes(checker: Checker, everything: Sequence[Video], needed: Sequence[str]) -> list[Finding]:
    """All training datasets count together, since one may bring the real videos and another the fakes."""
    usable = [video for video in everything if video.role == "train" and video.split]
    sizes = Counter((video.split, video.label) for video in contested(usable))
    labels = [label for label in LABELS if label in needed or any(sizes[split, label] for split in SPLITS)]
    cells = [(split, label) for label in labels for split in SPLITS] if everything else []
    empty = checker.check("splits", pd.DataFrame({"videos": [sizes[c] for c in cells]}), {"videos": Limit(1)})
    findings = [Finding("one-class", STAND_INS)] if everything and "fake" not in labels else []
    for name in sorted(twinned(usable)) if "fake" in labels else ():
        message = f"'{name}' has only real footage, so it is balanced by its own twins. Its figures are given apart."
        findings.append(Finding("twinned", message))
    for label in labels:
        splits = [split for (split, kind), bad in zip(cells, empty["videos"], strict=True) if bad and kind == label]
        if len(splits) == len(SPLITS):
            message = f"There are no usable {label} videos to train on. Add some with 'reelgate data add'."
        else:
            message = f"No usable {label} videos in: {', '.join(splits)}. Add {label} videos of other footage."
        findings += [Finding("one-class", message, blocking=True)] if splits else []
    return findings


def _losses(
    checker: Checker, videos: Sequence[Video], unfit: Mapping[str, str], settings: AuditSettings
) -> list[Finding]:
    bad = pd.Series([video.id in unfit or video.aside.startswith(UNFIT) for video in videos])
    table = bad.groupby([video.dataset for video in videos]).mean().to_frame("unfit_share")
    over = checker.check("datasets", table, {"unfit_share": Limit(0, settings.max_set_aside)})["unfit_share"]
    return [
        Finding(
            "quality",
            f"{share:.0%} of the videos in '{name}' are unfit, and audit.max_set_aside allows "
            f"{settings.max_set_aside:.0%}. Replace them, or change the limits under 'audit' in params.yaml.",
            blocking=True,
        )
        for name, share in table["unfit_share"][over].items()
    ]


def _set_aside(videos: Sequence[Video], unfit: Mapping[str, str]) -> list[Finding]:
    files = defaultdict(list)
    for video in videos:
        if why := video.aside or unfit.get(video.id):
            files[why, "set aside" if video.aside else "kept for validation or test"].append(video.path)
    findings = []
    for (why, fate), paths in files.items():
        kind, reason = why.split(": ", 1)
        findings.append(Finding(kind, f"{count(len(paths), 'video')} {fate} ({some(paths)}): {reason}", files=paths))
    return findings
