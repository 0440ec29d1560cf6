"""A drawn clip that is stored with a model, and its answer then. A service checks it before it trusts the model."""

import tempfile
from pathlib import Path

import numpy as np

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import read_json, write_json
from reelgate.components.common.workspace import PROBE, PROBE_ANSWER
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
            f"{predictor.name} scores its probe {answer['score']} here, and {then} where it was made. "
            "Install the versions that 'reelgate audit' lists for it."
        )
