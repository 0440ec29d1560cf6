"""The page on one file: the score over time, the pictures that the model saw, and heat maps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from reelgate.components.common.figures import GREY, address, panels, picture_address
from reelgate.components.common.pages import write_page
from reelgate.components.detectors.base import Network
from reelgate.components.inference.fusion import Outputs
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.saliency import saliency
from reelgate.components.inference.verdicts import Face
from reelgate.components.video.clips import Footage

PICTURES = 24  # shown of each face in each stream
HEAT_MAPS = 6
MOST_STEPS = 16  # of a sequence, for its score over time and its heat maps
SIDE = 160  # of a picture on the page


def write_explanation(page: Path, predictor: Predictor, file: Path) -> dict[str, Any]:
    """Returns what `predict` answers."""
    footage = predictor.read(file)
    outputs = predictor.outputs(footage)
    answer = predictor.answer(str(file), verdict := predictor.judge(footage, outputs))
    explained = explain_faces(predictor, footage, outputs, verdict.faces)
    faces: list[dict[str, Any]] = [
        face | {"plot": _timeline(face["streams"], answer, place)} for place, face in enumerate(explained)
    ]
    write_page(
        page,
        __file__,
        "explanation.html",
        name=file.name,
        answer=answer,
        detector=predictor.bundle.detector,
        faces=faces,
    )
    return answer


def explain_faces(
    predictor: Predictor, footage: Footage, outputs: Outputs, faces: Sequence[Face]
) -> list[dict[str, Any]]:
    """As JSON, in the order of the answer's faces. One that only the scan saw has no streams."""
    means = predictor.means(footage, outputs)
    tracks = [-1 if face.track is None else face.track for face in faces]
    return [
        {
            "score": face.score,
            "streams": [_stream(predictor, footage, outputs, track, name) for name in means.get(track, ())],
        }
        for face, track in zip(faces, tracks, strict=True)
    ]


def _stream(predictor: Predictor, footage: Footage, outputs: Outputs, face: int, name: str) -> dict[str, Any]:
    def score(output: np.ndarray) -> float:
        return predictor.scoring.score({name: output})

    network, (clip, units) = predictor.bundle.networks[name], predictor.seen(footage, name)
    own = clip.faces[units[:, 0]] == face
    units, values = units[own], outputs[name][own]
    scores = [score(output) for output in values]
    if len(units) == 1 and network.steps > 1 and not predictor.bundle.streams[name].imported:
        steps = _some(network.steps, MOST_STEPS)
        times, series = clip.times[units[0, steps]], map(score, _so_far(network, clip.pixels[units[0]], steps))
    else:
        times, series = clip.times[units].mean(axis=1), map(float, scores)

    # The most suspect pictures, or the most suspect sequence.
    suspects = np.argsort(scores)[::-1][: HEAT_MAPS if network.steps == 1 else 1]
    chosen = units[suspects][:, _some(network.steps, MOST_STEPS)]
    found = [saliency(network, torch.tensor(clip.pixels[rows], device=predictor.device)) for rows in chosen]
    cams = [cam for one in found if one.grad_cam is not None for cam in _to_one(one.grad_cam)]
    middle = chosen.shape[1] // 2
    first, crop, rows = found[0], clip.pixels[chosen[0, middle]], np.unique(units)
    return {
        "name": name,
        "flow": predictor.bundle.streams[name].input.kind == "flow",
        "sequence": network.steps > 1,
        "weight": predictor.scoring.weights[name],
        "score": score(values.mean(axis=0)),
        "times": times.tolist(),
        "scores": list(series),
        "pictures": [(clip.times[row], _shown(clip.pixels[row])) for row in rows[_some(len(rows), PICTURES)]],
        "heat": [
            (clip.times[row := chosen.flat[place]], _heated(clip.pixels[row], cams[place]))
            for place in _some(len(cams), HEAT_MAPS)
        ],
        "capsule_time": clip.times[chosen[0, middle]],
        "capsules": [
            (_heated(crop, _to_one(cam[middle])), _shown(_grey(guided[middle])))
            for cam, guided in zip(first.capsule_cams, first.capsule_guided, strict=True)
        ],
        "routing": None if first.routing is None else first.routing.tolist(),
    }


@torch.no_grad()
def _so_far(network: Network, pixels: np.ndarray, steps: np.ndarray) -> list[np.ndarray]:
    """What a sequence model would answer if the sequence ended at each of these steps."""
    features = network.trunk(torch.tensor(pixels, device=next(network.parameters()).device))[None]
    return [network.head(features[:, : step + 1])[0].cpu().numpy() for step in steps]


def _some(total: int, most: int) -> np.ndarray:
    return np.linspace(0, total - 1, min(total, most)).round().astype(int)


def _shown(picture: np.ndarray) -> str:
    return picture_address(cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def _grey(values: np.ndarray) -> np.ndarray:
    return (255 - 255 * (values / max(np.percentile(values, 99.5), 1e-12)).clip(0, 1)).astype(np.uint8)


def _to_one(heat: np.ndarray) -> np.ndarray:
    return heat / max(heat.max(), 1e-12)


def _heated(picture: np.ndarray, heat: np.ndarray) -> str:
    """The picture in grey, and red where the heat is."""
    share = 0.8 * cv2.resize(heat, picture.shape[:2])[..., None]
    grey = picture.mean(axis=-1, keepdims=True)
    return _shown((grey * (1 - share) + share * (255, 40, 20)).astype(np.uint8))


def _timeline(streams: list[dict[str, Any]], answer: dict[str, Any], face: int) -> str:
    figure, (axes,) = panels(1, 9, 2.6)
    for segment in (segment for segment in answer["segments"] if segment["face"] == face):
        axes.axvspan(segment["start"], segment["end"], color="#c2372e", alpha=0.12, linewidth=0)
    if len(frames := answer["faces"][face]["frames"]) > max((len(stream["times"]) for stream in streams), default=0):
        axes.plot([frame["time"] for frame in frames], [frame["score"] for frame in frames], color=GREY, label="scan")
    axes.axhline(answer["threshold"], color=GREY, linestyle=":", label="threshold")
    for stream in streams:
        axes.plot(stream["times"], stream["scores"], ".-", label=stream["name"], clip_on=False)
    axes.set(xlabel="seconds", ylabel="probability of fake", ylim=(0, 1))
    figure.legend(loc="outside right upper", frameon=False)
    return address(figure)
