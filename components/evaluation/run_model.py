"""Run a model over a workspace's videos, here or on a cluster."""

import copy
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

from reelgate.components.cluster.connection import connected
from reelgate.components.cluster.settings import SweepSettings
from reelgate.components.common.compute import CPU, required_gpu
from reelgate.components.common.errors import UnreadableError
from reelgate.components.common.parallel import TRANSFERS, in_threads
from reelgate.components.common.progress import track
from reelgate.components.common.remote import Remote
from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.transfer import Transfer, on_node
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.fusion import Outputs
from reelgate.components.inference.predictor import Predictor
from reelgate.components.video.clips import Footage
from reelgate.components.video.damage import Damage

Result = TypeVar("Result")
Read = Callable[[Predictor, Footage, Outputs], Result]


def run_model(
    predictor: Predictor,
    ids: Sequence[str],
    cache: ClipCache,
    read: Read[Result],
    damage: Damage | None = None,
    scanned: Set[str] = frozenset(),
) -> Iterator[tuple[str, Result | None]]:
    """`read` of the model's outputs for each video, or None for one that does not decode. In any order.

    Damaged videos and those that are to be scanned are read from their files, and the others from cached clips.
    """
    from_file = set(ids) if damage else scanned
    cache.fill((content_id for content_id in ids if content_id not in from_file), predictor.inputs)
    if cache.cluster and ids:
        results = _on_cluster(predictor, ids, from_file, cache, cache.cluster, read, damage)
    else:
        results = in_threads(lambda i: (i, _run(predictor, i, i in from_file, cache, read, damage)), ids)
    return track(results, f"Scoring with {damage.kind} {damage.strength:g}" if damage else "Scoring", len(ids))


def _run(
    predictor: Predictor, content_id: str, from_file: bool, cache: ClipCache, read: Read[Result], damage: Damage | None
) -> Result | None:
    try:
        if from_file:
            footage = predictor.read(cache.workspace.stored_video(content_id), damage)
        else:
            footage = cache.footage(content_id, predictor.inputs)
    except UnreadableError:
        return None
    return read(predictor, footage, predictor.outputs(footage))


def _on_cluster(
    predictor: Predictor,
    ids: Sequence[str],
    from_file: Set[str],
    cache: ClipCache,
    settings: SweepSettings,
    read: Read[Result],
    damage: Damage | None,
) -> Iterator[tuple[str, Result | None]]:
    def offered(content_id: str) -> tuple[str, Remote | None]:
        video = cache.workspace.stored_video(content_id) if content_id in from_file else None
        return content_id, cache.transfer.offer(video) if video else None

    networks = {name: copy.deepcopy(network).cpu() for name, network in predictor.bundle.networks.items()}
    bundle = replace(predictor.bundle, networks=networks, seen=[])
    work = _Scorer(bundle, cache.transfer, read, damage, bool(settings.gpus_per_scorer))
    with connected(settings.address):
        from reelgate.components.cluster.tasks import in_batches

        for place, result in in_batches("Scoring", work, list(in_threads(offered, ids, TRANSFERS)), settings):
            yield ids[place], result


@dataclass
class _Scorer(Generic[Result]):
    """What a node is sent."""

    bundle: Bundle
    transfer: Transfer
    read: Read[Result]
    damage: Damage | None
    on_gpu: bool

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.bundle, device=required_gpu() if self.on_gpu else CPU)

    def __call__(self, offered: tuple[str, Remote | None]) -> Result | None:
        content_id, video = offered
        with on_node() as workspace:
            cache = ClipCache(workspace)
            if video:
                video.fetch(workspace.video(content_id))
            else:
                cache.bring(content_id, self.predictor.inputs, self.transfer)
            return _run(self.predictor, content_id, bool(video), cache, self.read, self.damage)
