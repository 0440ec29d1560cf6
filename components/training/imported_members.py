"""An imported network in a sweep, as a member of an ensemble. It leaves what a training leaves, and is only run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from safetensors.torch import save_file

from reelgate.components.common.files import atomic, read_json
from reelgate.components.common.workspace import CARD, WorkspaceDir
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.manifest import Video
from reelgate.components.detectors.base import Stream
from reelgate.components.detectors.imported import STREAM, Imported
from reelgate.components.evaluation.run_model import run_model
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.training.jobs import LEARNED, OUTPUTS, save_means
from reelgate.components.training.validation_set import judged


def adopt(stream: Stream, videos: Sequence[Video], clips: ClipCache, folder: Path) -> None:
    assert isinstance(stream.blueprint, Imported)
    bundle = Bundle.load(clips.workspace.model(stream.blueprint.version))
    with atomic(folder / LEARNED) as scratch:
        save_file(bundle.networks[STREAM].learned(), scratch)
    ids = sorted({video.id for video in judged(videos, "val")})
    found = sorted(run_model(Predictor(bundle), ids, clips, Predictor.means))
    save_means(folder / OUTPUTS, {i: {face: own[STREAM] for face, own in faces.items()} for i, faces in found if faces})


def seen_by(streams: Mapping[str, Stream], workspace: WorkspaceDir) -> list[str]:
    """An ensemble has seen whatever its members have."""
    versions = (stream.blueprint.version for stream in streams.values() if isinstance(stream.blueprint, Imported))
    return [tie for version in versions for tie in read_json(workspace.model(version) / CARD)["seen"]]
