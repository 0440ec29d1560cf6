"""Bring in models and scores from elsewhere, and write a model out as ONNX."""

import os
from pathlib import Path

from reelgate.api.base import Base, Names, PathLike, several
from reelgate.api.process import isolated
from reelgate.api.results import Figures, Result
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.lock import locked
from reelgate.components.registry.registry import Registry


class Imported(Result):
    """The version that an import made."""

    model: str
    """The version."""
    threshold: float
    """The one that was given, or the one that was fitted for the calibrated scores."""
    test: Figures
    """Its figures on the test videos. `missing` counts those that a table of scores has no row for."""
    notes: list[str]
    """What to know before trusting those figures, such as that the output is probably reversed."""
    report: str
    """The path of the HTML report."""


class ExchangeMethods(Base):
    @isolated
    def import_model(
        self,
        source: PathLike | None = None,
        *,
        spec: PathLike | None = None,
        scores: PathLike | None = None,
        threshold: float | None = None,
        trained_on: Names | None = None,
        wait: bool = False,
    ) -> Imported:
        """Make a version of an ONNX file, of safetensors weights, of a model on the hub, or of a table of `scores`.

        A `threshold` is used as it is, on the scores as they are. Without one, a calibration and a threshold are fitted
        on the validation videos. `trained_on` says what it was trained on, in words or as names of datasets.
        """
        if (source is None) == (scores is None) or (scores and spec):
            raise ReelgateError("Name either a model, with its --spec, or a table of scores with --scores FILE.")
        registry = Registry(workspace := self._open())
        from reelgate.components.data.clip_cache import ClipCache
        from reelgate.components.exchange.importing import import_network, import_scores
        from reelgate.components.operations.release import announce
        from reelgate.components.settings.sections import read_settings

        settings = read_settings(workspace)
        point, clips, told = settings.operating_point, ClipCache(workspace, settings.sweep), several(trained_on)
        with locked(workspace, "import", wait):
            if source is not None:
                named = None if spec is None else _expanded(spec)
                result = import_network(registry, _expanded(source), named, threshold, told, point, clips)
            else:
                result = import_scores(registry, Path(_expanded(scores or "")), threshold, told, point)
        announce(registry)
        return Imported(result)

    @isolated
    def export(self, model: str = "production", *, output: PathLike | None = None) -> Result:
        """Write a model's networks as ONNX with their specs, and check that they give the same scores."""
        registry = Registry(self._open())
        version = registry.resolve(model)
        from reelgate.components.exchange.exporting import export

        folder = Path(output or registry.report(version).with_name("export")).expanduser().resolve()
        return Result(export(registry, version, folder))


def _expanded(name: PathLike) -> str:
    return os.path.expanduser(name)  # noqa: PTH111  Path would drop the ./ that tells a file from a name on the hub
