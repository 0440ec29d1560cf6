"""A model without a workspace."""

import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from reelgate.api.base import PathLike
from reelgate.api.process import Process
from reelgate.api.results import Prediction
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.imports import import_large
from reelgate.components.common.workspace import CARD

if TYPE_CHECKING:
    from reelgate.components.inference.predictor import Predictor


class Model:
    """A model bundle that is loaded and ready to score files. `reelgate.load` makes one."""

    def __init__(self, path: PathLike) -> None:
        self.path, self._process = Path(path).expanduser().resolve(), Process(None)
        if not (self.path / CARD).is_file():
            raise ReelgateError(
                f"{self.path} is not a model bundle, since it has no {CARD}. "
                "Name a folder such as registry/models/detector/v1, or one that 'reelgate audit' wrote."
            )
        self._process.call(_load, self.path)

    def predict(self, file: PathLike) -> Prediction:
        """Say whether a video or a picture is real or fake."""
        return self._process.call(_predict, self.path, Path(file).expanduser().absolute(), os.fspath(file))

    def close(self) -> None:
        """Free the model's memory. It is loaded again if you go on using it."""
        self._process.close()


def load(path: PathLike) -> Model:
    """Load the bundle in a folder, and check that it still scores as it did when it was made."""
    return Model(path)


def prediction(predictor: "Predictor", file: Path, name: str) -> Prediction:
    if "error" in (answer := predictor.predict(file, name)):
        raise ReelgateError(answer["error"])
    return Prediction(answer)


def _predict(folder: Path, file: Path, name: str) -> Prediction:
    return prediction(_loaded(folder), file, name)


def _load(folder: Path) -> None:
    _loaded(folder)


@lru_cache(1)
def _loaded(folder: Path) -> "Predictor":
    import_large("reelgate.components.inference.probe")
    from reelgate.components.inference.bundle import Bundle
    from reelgate.components.inference.predictor import Predictor
    from reelgate.components.inference.probe import check_probe

    check_probe(folder, predictor := Predictor(Bundle.load(folder), folder.name))
    return predictor
