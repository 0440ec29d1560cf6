"""The size and speed of a trained arm."""

import time
from typing import Any

import numpy as np

from reelgate.components.common.files import read_json
from reelgate.components.common.workspace import WorkspaceDir
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.studies.results import Outcome
from reelgate.components.training.jobs import SECONDS
from reelgate.components.training.selection import trained_network

TIMED_VIDEOS = 5


def costs(outcome: Outcome, workspace: WorkspaceDir) -> dict[str, Any]:
    streams = {name: job.stream for name, job in outcome.jobs.items()}
    networks = {name: trained_network(job.stream, job.folder) for name, job in outcome.jobs.items()}
    predictor, seconds = Predictor(Bundle(outcome.point.detector, streams, networks, outcome.scoring)), []
    for video in outcome.round.tested[:TIMED_VIDEOS]:
        started = time.perf_counter()
        predictor.predict(workspace.stored_video(video.id))
        seconds.append(time.perf_counter() - started)
    weights = [weights for network in networks.values() for weights in network.parameters()]
    return {
        "weights": sum(part.numel() for part in weights),
        "trained_weights": sum(part.numel() for part in weights if part.requires_grad),
        "epoch_seconds": sum(read_json(job.folder / SECONDS) for job in outcome.jobs.values()),
        "video_seconds": float(np.median(seconds)),
    }
