"""Decide which videos are fit to use, and whether figures from the rest could be believed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from reelgate.components.common.errors import count, some
from reelgate.components.data.audit_tables import AuditTables
from reelgate.components.data.expectations import Outcome, run_suite
from reelgate.components.data.findings import Audit, AuditSettings, Finding, set_aside
from reelgate.components.data.leaks import find_leaks
from reelgate.components.data.manifest import LABELS, SPLITS, Video, in_scope
from reelgate.components.data.mix import contested, twinned
from reelgate.components.data.shortcuts import STRONG, find_shortcut
from reelgate.components.data.suite import SUITE_FILE, Suite

NO_FAKES = (
    "There are no fakes, so twins of the real videos stand in for them, and every figure is on made-up fakes. "
    "Add a holdout with fakes to learn what the model catches."
)


def audit(
    everything: Sequence[Video],
    measures: tuple[pd.DataFrame, pd.DataFrame],
    settings: AuditSettings,
    suite: Suite,
    docs: Path,
    dataset: str | None = None,
    labels: Sequence[str] = LABELS,
) -> Audit:
    """Audit one dataset, or all the training data. Leaks are sought across every dataset either way."""
    frames, contents = measures
    unfit = {i: f"unreadable: {cause}" for i, cause in zip(contents["id"], contents["problem"], strict=True) if cause}
    readable = [video for video in in_scope(everything, dataset) if video.id not in unfit]
    tables = AuditTables(readable, everything, frames, contents)
    outcomes = run_suite(suite, tables, settings.model_dump(exclude={"accept"}), docs)
    for outcome in (outcome for outcome in outcomes if outcome.expectation.action == "set_aside"):
        for row in (row for row, share in outcome.failing.items() if share > 0.5):
            unfit.setdefault(readable[row].id, f"{outcome.expectation.name}: {outcome.description}")

    everything = [set_aside(video, unfit.get(video.id)) for video in everything]
    videos = in_scope(everything, dataset)
    findings = [
        *find_leaks(everything, {video.id for video in videos}),
        *_shortcuts(videos, dict(zip(contents["id"], 1 - contents["face_found"], strict=True))),
        *(_missing_classes(everything, labels) if videos[0].role == "train" else ()),
        *_too_many_unfit(videos, unfit, settings.max_set_aside),
        *_unmet_expectations(outcomes, readable),
        *_set_aside(videos, unfit),
    ]
    accepted = (
        replace(f, blocking=False, accepted=True) if f.blocking and f.kind in settings.accept else f for f in findings
    )
    return Audit(videos, list(accepted), unfit)


def _shortcuts(videos: Sequence[Video], miss_rates: dict[str, float]) -> Iterator[Finding]:
    used, sets = [video for video in videos if video.split], defaultdict(list)
    for video in used:
        sets[f"'{video.dataset}'"].append(video)
    # Real videos from one source and fakes from another. A twinned dataset has its own fakes, of the same make.
    if len({video.dataset for video in used} - (balanced := twinned(used))) > 1:
        sets["the training data as a whole"] = [video for video in used if video.dataset not in balanced]
    for name, members in sets.items():
        if shortcut := find_shortcut(members, miss_rates):
            yield Finding(
                "shortcut",
                f"In {name} the label can be told without looking at a face (AUC {shortcut.auc:.2f}), "
                f"from: {', '.join(shortcut.causes)}.",
                blocking=shortcut.auc > STRONG and videos[0].role == "train",
            )


def _missing_classes(everything: Sequence[Video], needed: Sequence[str]) -> Iterator[Finding]:
    """All training datasets count together, since one may bring the real videos and another the fakes."""
    usable = [video for video in everything if video.role == "train" and video.split]
    sizes = Counter((video.split, video.label) for video in contested(usable))
    labels = [label for label in LABELS if label in needed or any(sizes[split, label] for split in SPLITS)]
    if "fake" not in labels:
        yield Finding("one-class", NO_FAKES)
    for name in sorted(twinned(usable)) if "fake" in labels else ():
        message = f"'{name}' has only real footage, so it is balanced by its own twins. Its figures are given apart."
        yield Finding("twinned", message)
    for label in labels:
        if len(empty := [split for split in SPLITS if not sizes[split, label]]) == len(SPLITS):
            message = f"There are no usable {label} videos to train on. Add some with 'reelgate data add'."
            yield Finding("one-class", message, blocking=True)
        elif empty:
            message = f"No usable {label} videos in: {', '.join(empty)}. Add {label} videos of other footage."
            yield Finding("one-class", message, blocking=True)


def _too_many_unfit(videos: Sequence[Video], unfit: Mapping[str, str], most: float) -> Iterator[Finding]:
    sizes, bad = Counter(v.dataset for v in videos), Counter(v.dataset for v in videos if v.id in unfit)
    for name in sorted(bad):
        if (share := bad[name] / sizes[name]) > most:
            yield Finding(
                "quality",
                f"{share:.0%} of the videos in '{name}' are unfit, and audit.max_set_aside allows {most:.0%}. "
                f"Replace them, or change the limits under 'audit' in params.yaml or in {SUITE_FILE}.",
                blocking=True,
            )


def _unmet_expectations(outcomes: Sequence[Outcome], videos: Sequence[Video]) -> Iterator[Finding]:
    for outcome in outcomes:
        name, action = outcome.expectation.name, outcome.expectation.action
        if not outcome.success and action != "set_aside":
            paths = [videos[row].path for row in outcome.failing]
            found = "Not met" if outcome.observed is None else f"Found {str(outcome.observed)[:200]}"
            found = f"Not met by {count(len(paths), 'video')} ({some(paths)})" if paths else found
            yield Finding(name, f"{found}: {outcome.description}", blocking=action == "stop", files=paths)
        elif outcome.checked_nothing:
            yield Finding(name, f"Not checked, since no video has a value that it applies to: {outcome.description}")


def _set_aside(videos: Sequence[Video], unfit: Mapping[str, str]) -> Iterator[Finding]:
    files = defaultdict(list)
    for video in videos:
        if why := video.aside or unfit.get(video.id):
            files[why, "set aside" if video.aside else "kept for validation or test"].append(video.path)
    for (why, fate), paths in files.items():
        kind, reason = why.split(": ", 1)
        yield Finding(kind, f"{count(len(paths), 'video')} {fate} ({some(paths)}): {reason}", files=paths)
