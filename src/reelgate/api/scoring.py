"""Score files and datasets."""

import os
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from reelgate.api.base import Base, Names, PathLike, several
from reelgate.api.model import prediction
from reelgate.api.process import Process, isolated
from reelgate.api.results import Comparison, Evaluation, Prediction
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.imports import import_large
from reelgate.components.common.progress import track
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.registry.registry import Registry

if TYPE_CHECKING:
    from reelgate.components.inference.predictor import Predictor

BATCH = "reelgate.components.inference.batch"


class ScoringMethods(Base):
    def predict(self, file: PathLike, model: str = "production") -> Prediction:
        """Say whether a video or a picture is real or fake. The model stays loaded for the next call."""
        return self._scorer.call(_predict, self.path, model, Path(file).expanduser().absolute(), os.fspath(file))

    @isolated
    def predict_many(self, files: Names, model: str = "production", *, progress: bool = True) -> Iterator[Prediction]:
        """Score files, and all that lies in folders, on every core. A stopped batch goes on where it was.

        The predictions come in order. That of a file that cannot be read has only the fields `file` and `error`.
        """
        registry, names = Registry(self._open()), several(files)
        version = registry.resolve(model)
        if len(names) > 1 or any(Path(name).is_dir() for name in names):
            from reelgate.components.common.worker_processes import warm_up

            warm_up(BATCH)
        import_large(BATCH)
        from reelgate.components.inference.batch import files_in, predict_all

        names = files_in(names)
        answers = predict_all(registry.checked(version), version, names, registry.workspace.cache)
        yield from map(Prediction, track(answers, "Scoring", len(names)) if progress else answers)

    @isolated
    def explain(self, file: PathLike, model: str = "production") -> Prediction:
        """Predict, and write a page that shows what the score rests on. The field `report` is its path."""
        registry, path = Registry(self._open()), Path(file).expanduser()
        version = registry.resolve(model)
        from reelgate.components.common.files import file_hash
        from reelgate.components.evaluation.explanation import write_explanation
        from reelgate.components.video.decode import check_file

        check_file(path)
        # Named after the video's content, so that a purge finds it.
        page = registry.report(version).parent / "explained" / f"{file_hash(path)}.html"
        return Prediction(write_explanation(page, _loaded(registry.workspace.root, version), path), report=str(page))

    @isolated
    def evaluate(self, model: str = "production", *, on: str, robustness: bool = False) -> Evaluation:
        """Score a model on a holdout, or on a dataset's test split.

        With `robustness`, the videos are also scored recompressed, shrunk, blurred and noisy.
        """
        workspace = self._open()
        from reelgate.components.operations.evaluation import evaluate
        from reelgate.components.settings.sections import read_settings

        result = Evaluation(evaluate(workspace, model, on, read_settings(workspace), robustness))
        result._csv = Path(result["scores"]).read_bytes()
        return result

    @isolated
    def compare(self, *models: str, on: str | None = None) -> Comparison:
        """Score several models on the videos that none of them has seen: those of one dataset, or the test splits."""
        registry = Registry(self._open())
        if len(versions := list(dict.fromkeys(map(registry.resolve, models)))) < 2:
            named = "".join(versions) or "no model"
            raise ReelgateError(f"That names only {named}. Name two models, as in 'reelgate compare v1 v2'.")
        from reelgate.components.data.clip_cache import ClipCache
        from reelgate.components.reports.model_comparison import compare
        from reelgate.components.settings.sections import read_settings

        clips = ClipCache(registry.workspace, read_settings(registry.workspace).sweep)
        return Comparison(compare(registry, versions, on, clips))

    def close(self) -> None:
        """Free the memory of the model that `predict` keeps loaded."""
        self._scorer.close()

    @cached_property
    def _scorer(self) -> Process:
        return Process(self.log)


def _predict(root: Path, model: str, file: Path, name: str) -> Prediction:
    workspace = WorkspaceDir.open(root)
    return prediction(_loaded(workspace.root, Registry(workspace).resolve(model)), file, name)


@lru_cache(2)
def _loaded(root: Path, version: str) -> "Predictor":
    import_large(BATCH)
    from reelgate.components.inference.bundle import Bundle
    from reelgate.components.inference.predictor import Predictor
    from reelgate.components.inference.probe import vouch_for

    workspace = WorkspaceDir(root)
    predictor = Predictor(Bundle.load(folder := Registry(workspace).checked(version)), version)
    vouch_for(folder, lambda: predictor, workspace.cache)
    return predictor
