"""Audit a workspace's data, write the pages, and remember what was set aside."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, remove, write_json
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.findings import AUDITED, FINDINGS, Audit, AuditSettings, audit_keys, page
from reelgate.components.data.manifest import LABELS, Video, in_scope
from reelgate.components.data.store import Store
from reelgate.components.data.suite import SUITE_FILE, read_suite

SHOWN = 8  # findings in a message; the page has the rest
ADVICE = {
    "leak": "Correct the split, or add the dataset again with --split groups. "
    "With --accept leak the run goes on, but the gate cannot pass.",
    "shortcut": "Encode real and fake videos alike, or keep this dataset as a holdout. "
    "With --accept shortcut the run goes on, and the report says so.",
    "expectation": f"Correct the data, or change the expectation's action in {SUITE_FILE}.",
}


def audit_and_report(
    clips: ClipCache,
    videos: Sequence[Video],
    measures: tuple[pd.DataFrame, pd.DataFrame],
    settings: AuditSettings,
    dataset: str | None = None,
    labels: Sequence[str] = LABELS,
) -> Audit:
    # Great Expectations takes seconds to import, and only this needs it.
    from reelgate.components.data.audit import audit
    from reelgate.components.data.dataset_page import write_dataset_page

    workspace = clips.workspace
    folder = page(workspace, dataset).parent
    with atomic(folder) as scratch:
        result = audit(videos, measures, settings, read_suite(workspace), scratch / "data-docs", dataset, labels)
        write_dataset_page(scratch, f"Dataset {dataset}" if dataset else "Training data", result, clips)
        write_json(scratch / FINDINGS, [asdict(finding) for finding in result.findings])
        write_json(scratch / AUDITED, audit_keys(in_scope(videos, dataset)))
        remove(folder)
    Store(workspace).record_unfit(result.videos, result.unfit)
    return result


def stop_if_blocked(audit: Audit, written: Path) -> None:
    if blocking := audit.blocking:
        lines = [f"  {finding.kind}: {finding.message}" for finding in blocking[:SHOWN]]
        lines += [f"  and {len(blocking) - SHOWN} more"] if blocking[SHOWN:] else []
        lines += [advice for kind, advice in ADVICE.items() if any(finding.kind == kind for finding in blocking)]
        raise ReelgateError("\n".join(["The data failed its audit, so nothing was trained.", *lines, f"See {written}"]))
