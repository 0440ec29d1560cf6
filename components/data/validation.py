"""`reelgate data validate`: audit one dataset, unless nothing has changed since its last audit."""

from dataclasses import dataclass
from pathlib import Path

from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.files import digest, file_hash, read_cached, write_json
from reelgate.components.common.lock import locked
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data.findings import AUDIT_VERSION, FINDINGS, AuditSettings, Finding, page
from reelgate.components.data.manifest import of_dataset
from reelgate.components.data.store import Store
from reelgate.components.data.suite import read_suite

RESULT = "result.json"  # beside the page, so that neither outlives the other


@dataclass(frozen=True)
class Validation:
    ok: bool  # no finding would stop a run
    findings: list[Finding]
    report: Path


def validate_dataset(
    workspace: WorkspaceDir, name: str, settings: AuditSettings, sweep: SweepSettings, wait: bool = False
) -> Validation:
    store, suite = Store(workspace), read_suite(workspace)
    with locked(workspace, "data validate", wait):
        videos, report = of_dataset(everything := store.current(), name), page(workspace, name)
        store.mend(everything)
        inputs = file_hash(workspace.manifest), settings.model_dump(), suite.model_dump(mode="json")
        key = digest(AUDIT_VERSION, cache_version("clips"), inputs)
        last, stored = (read_cached(report.with_name(file)) for file in (RESULT, FINDINGS))
        if last and last["key"] == key and stored is not None and report.exists():
            findings = [Finding(**finding) for finding in stored]
            store.record_unfit(videos, last["unfit"])  # an audit with other settings may have run in between
        else:
            # These load PyTorch and Great Expectations, which takes many times as long as all of the above.
            from reelgate.components.data.audit_run import audit_and_report
            from reelgate.components.data.clip_cache import ClipCache
            from reelgate.components.data.measures import measure

            clips = ClipCache(workspace, sweep)
            audit = audit_and_report(clips, everything, measure(videos, clips, []), settings, name)
            write_json(report.with_name(RESULT), {"key": key, "unfit": audit.unfit})
            findings = audit.findings
    return Validation(not any(finding.blocking for finding in findings), findings, report)
