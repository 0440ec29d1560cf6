"""Run a study on a workspace's data."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import atomic, remove
from reelgate.components.common.lock import locked
from reelgate.components.common.progress import say, track
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.data import audit_run
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.erasure import secure
from reelgate.components.data.findings import page as audit_page
from reelgate.components.data.manifest import Video, in_scope
from reelgate.components.data.measures import measure
from reelgate.components.data.store import Store
from reelgate.components.evaluation.scores import testable
from reelgate.components.settings.params import Params, ParamsFile
from reelgate.components.studies import findings, page
from reelgate.components.studies.catalogue import STUDIES, find_study
from reelgate.components.studies.costs import costs
from reelgate.components.studies.design import Choices, Options, Study
from reelgate.components.studies.outputs import store_outputs
from reelgate.components.studies.results import Outcome, conclude
from reelgate.components.studies.rounds import Round, grid_of, lay_out, train_all
from reelgate.components.training.grid import check_downloads, inputs_of
from reelgate.components.video.inputs import Input


def run_study(
    workspace: WorkspaceDir, name: str, file: ParamsFile, assignments: Sequence[str], asked: Options, wait: bool = False
) -> dict[str, Any]:
    """The assignments are not saved to params.yaml."""
    study, store = find_study(name), Store(workspace)
    params, choices = _choose(study, file, assignments, asked, store)
    with locked(workspace, f"study {name}", wait), chdir(workspace.root):
        secure(store)
        arms = [(arm, grid_of(arm, study, choices)) for arm in study.arms(choices)]
        trainings = [training for _, (_, own) in arms for training in own]
        check_downloads(trainings)
        say("Find faces and audit the data", "bold")
        videos, notes = _audited(store, params, inputs_of(trainings), asked.with_test)
        holdouts = [video for video in testable(store.current()) if video.role == "holdout"]
        holdouts = holdouts if study.holdouts else []
        ClipCache(workspace, params.sweep).fill((video.id for video in holdouts), inputs_of(trainings))
        say("Train and test", "bold")
        rounds = lay_out(arms, choices, videos, holdouts, store, params.sweep)
        store_outputs(train_all(rounds, store, params.sweep), workspace, params.sweep)
        outcomes = _conclude(rounds, study, notes)
        described = [
            findings.describe(own, study) | (costs(own[0], workspace) if study.costs else {})
            for own in track(outcomes.values(), "Measuring", len(outcomes))
        ]
    columns = {label: findings.pool(own).columns for label, own in outcomes.items()}
    notes += ["Each fold kept some forgery methods out of training."] * asked.unseen + [study.remark] * bool(
        study.remark
    )
    result = {
        "study": name.lower(),
        "preset": choices.preset,
        "folds": asked.folds,
        "seeds": list(choices.seeds),
        "videos": len({video.id for video in videos}),
        "groups": len({video.group for video in videos}),
        "notes": notes,
        "claims": [found for claim in study.claims if (found := findings.weigh_claim(claim, columns))],
        "arms": described,
    }
    folder = workspace.reports / "studies" / name.lower()
    with atomic(folder) as scratch:
        page.write_study(scratch, study, result, columns, outcomes)
        remove(folder)
    files = {"report": page.PAGE, "figures": page.FIGURES, "scores": page.SCORES}
    return result | {field: str(folder / file_name) for field, file_name in files.items()}


def _choose(
    study: Study, file: ParamsFile, assignments: Sequence[str], asked: Options, store: Store
) -> tuple[Params, Choices]:
    if asked.detectors and not study.detectors:
        takers = ", ".join(name for name, other in STUDIES.items() if other.detectors)
        raise ReelgateError(f"This study has detectors of its own. --detector is for: {takers}.")
    detectors = list(dict.fromkeys(name.lower() for name in asked.detectors or study.detectors))
    datasets = sorted({video.dataset for video in in_scope(store.current())})
    choices = Choices(replace(asked, detectors=detectors), datasets=datasets)
    file.set("detectors", sorted({arm.detector for arm in study.arms(choices)}))  # those that --set goes to
    file.assign(assignments)
    params = file.params()
    return params, replace(
        choices, preset=params.resolved_preset, changes=params.changes, seed=params.seed, weights=params.dataset_weights
    )


def _audited(store: Store, params: Params, inputs: Sequence[Input], with_test: bool) -> tuple[list[Video], list[str]]:
    workspace, everything = store.workspace, store.current()
    measures = measure(in_scope(everything), clips := ClipCache(workspace, params.sweep), inputs)
    audit = audit_run.audit_and_report(clips, everything, measures, params.audit)
    audit_run.stop_if_blocked(audit, audit_page(workspace))
    notes = [f"Accepted {finding.kind}: {finding.message}" for finding in audit.findings if finding.accepted]
    videos = [video for video in audit.videos if video.split]
    if with_test:
        return videos, [*notes, "The test split took part, so it is no fair test of what you choose by this study."]
    tested = count(sum(video.split == "test" for video in videos), "video")
    return [v for v in videos if v.split != "test"], [*notes, f"The test split ({tested}) is left for the gate."]


def _conclude(rounds: Sequence[Round], study: Study, notes: list[str]) -> dict[str, list[Outcome]]:
    """Arms that could not be trained in every round are left out, with a note."""
    found = defaultdict(list)
    for one in rounds:
        found[one.arm.label].append(conclude(one, study.per_frame))
    outcomes = {label: [outcome for outcome in own if outcome] for label, own in found.items() if all(own)}
    why = "too few faces of both classes to learn from, or no motion, as in stills"
    if not outcomes:
        raise ReelgateError(f"No arm of this study can be trained: it finds {why}. Add more videos.")
    notes += [f"{label} is left out: it finds {why}." for label in found if label not in outcomes]
    return outcomes
