"""A drawn clip that is stored with a model, and its answer then. It is checked before the model is trusted."""

import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import av
import cv2
import numpy as np
import PIL
import torch

from reelgate.components.common.cache_versions import cache_version
from reelgate.components.common.compute import best_device
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest, file_hash, read_json, write_json
from reelgate.components.common.workspace import CARD, PROBE, PROBE_ANSWER, WEIGHTS
from reelgate.components.detectors.versions import model_versions
from reelgate.components.inference.bundle import AS_IT_WAS_MADE
from reelgate.components.inference.predictor import NOT_A_NUMBER, Predictor
from reelgate.components.video.drawing import Person, Scene, write_video

FRAMES = 50
TOLERANCE = 0.05  # other processors round otherwise


def write_probe(folder: Path, predictor: Predictor) -> None:
    random = np.random.default_rng([0, 0, 1])
    person, scene = Person.random(random), Scene(random)
    write_video(folder / PROBE, (scene.real(person, number) for number in range(FRAMES)))
    answer = predictor.predict(folder / PROBE)
    write_json(folder / PROBE_ANSWER, {"score": answer["score"]})


def check_probe(folder: Path, predictor: Predictor) -> None:
    if not (folder / PROBE).exists():  # stored without one, so it is only asked for a number
        with tempfile.TemporaryDirectory() as scratch:
            write_probe(Path(scratch), predictor)
            return check_probe(Path(scratch), predictor)
    answer, then = predictor.predict(folder / PROBE), read_json(folder / PROBE_ANSWER)["score"]
    if cause := answer.get("error") or (answer["reason"] == NOT_A_NUMBER and NOT_A_NUMBER):
        raise ReelgateError(f"{predictor.name} fails on its probe: {cause}. Use another model.")
    if (then is None) != (answer["score"] is None) or abs((then or 0) - (answer["score"] or 0)) > TOLERANCE:
        raise ReelgateError(
            f"{predictor.name} scores its probe {answer['score']} here, and {then} where it was made. {AS_IT_WAS_MADE}"
        )


def scoring_key(folder: Path) -> str:
    """Of all that a model's scores depend on: its files, our versions, the libraries and the kind of device."""
    libraries = [library.__version__ for library in (av, cv2, np, PIL, torch)] + [
        version(n) for n in ("timm", "facenet-pytorch")
    ]
    versions = cache_version("scores"), model_versions(read_json(folder / CARD))
    return digest(file_hash(folder / CARD), file_hash(folder / WEIGHTS), versions, libraries, best_device().type)


def vouch_for(folder: Path, load: Callable[[], Predictor], caches: Path) -> str:
    """Check the probe, once for each scoring key. Returns that key."""
    key = scoring_key(folder)
    if (folder / PROBE).exists() and not (passed := caches / "scores" / key / "probe.json").exists():
        check_probe(folder, load())
        write_json(passed, True)
    return key
