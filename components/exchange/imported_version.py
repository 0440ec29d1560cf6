"""What imports of networks and of scores share: the videos that they are validated and tested on, and their record."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.common.files import write_json, write_text
from reelgate.components.common.origins import origin_notes
from reelgate.components.common.tables import write_rows
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.data.mix import contested
from reelgate.components.data.store import Store
from reelgate.components.detectors.imported import Origin
from reelgate.components.evaluation.metrics import summarise
from reelgate.components.evaluation.operating_point import OperatingPoint
from reelgate.components.evaluation.report import doubts, make_report
from reelgate.components.evaluation.score_table import scorer_of
from reelgate.components.evaluation.scores import Score, testable, ties_of, unseen
from reelgate.components.evaluation.slices import slices
from reelgate.components.gate.evidence import Evidence
from reelgate.components.registry.new_version import add_version
from reelgate.components.registry.registry import FIGURES, REPORT, SCORES, Registry
from reelgate.components.reports.model_report import publish_report


def current_videos(registry: Registry) -> list[Video]:
    if videos := Store(registry.workspace).as_audited():
        return videos
    raise ReelgateError("There is no data to test an imported model on. Add some with 'reelgate data add NAME PATH'.")


class NewVersion:
    def __init__(self, registry: Registry, origin: Origin, point: OperatingPoint, fitted: bool) -> None:
        self.registry, self.origin, self.point, self.fitted = registry, origin, point, fitted
        store, videos, self.notes = Store(registry.workspace), current_videos(registry), list[str]()
        trained = [video for video in videos if video.dataset.lower() in map(str.lower, origin.trained_on)]
        self.val = [video for video in videos if (video.role, video.split) == ("train", "val") and not video.problem]
        if trained:
            names = " and ".join(sorted({f"'{video.dataset}'" for video in trained}))
            self.notes.append(f"It was trained on {names}, so no figure or comparison of it uses those videos.")
            fresh = unseen(self.val, ties_of(trained), store.fingerprints)
            if {video.fake for video in fresh} == {video.fake for video in self.val}:
                self.val = fresh
            elif fitted:
                self.notes.append("There is no other validation data, so its threshold may flag too many new videos.")
        self.seen = ties_of([*self.val, *trained])
        offered = unseen(testable(store.current()), self.seen, store.fingerprints)
        self.test = Evidence.main_of(offered, sorted({video.dataset for video in videos if video.role == "holdout"}))

    def store(self, folder: Path, validation: Sequence[Score], clips: ClipCache) -> dict[str, Any]:
        """Test the model in `folder`, and give it a version and a report."""
        name, scorer = self.origin.source, scorer_of(folder, clips)
        table, before = scorer.scores(self.test), summarise(contested(validation))
        figures = summarise(table) | {"slices": slices(table), "threshold": scorer.card["threshold"]}
        figures |= {"accepted": [], "made_up_fakes": False}
        how = f"Its calibration and threshold were fitted on {count(before['videos'], 'validation video')}."
        notes = [how if self.fitted else "Its scores and the given threshold are used as they are.", *self.notes]
        notes += [*doubts(name, before, "validation"), *doubts(name, figures, "test")]
        write_rows(folder / SCORES, Score, table)
        write_json(folder / FIGURES, figures)
        write_text(folder / REPORT, make_report(f"{name} on the test videos", table, figures, notes))
        settings = {
            "imported": self.origin.model_dump() | {"calibrated": self.fitted},
            "operating_point": self.point.model_dump(),
        }
        files = {file.name: file for file in folder.iterdir()}
        version = add_version(self.registry, files, [*self.val, *self.test], settings)
        publish_report(self.registry, version, self.point)
        model = self.registry.read()["models"][version]
        return {
            "model": version,
            "detector": model["detector"],
            "source": name,
            "threshold": figures["threshold"],
            "calibrated": self.fitted,
            "validation": {key: before[key] for key in ("auc", "auc_interval", "videos", "missing")},
            "test": {key: figures[key] for key in ("auc", "auc_interval", "videos", "missing")},
            "notes": [*notes, *origin_notes(version, model)],
            "report": str(self.registry.report(version)),
        }
