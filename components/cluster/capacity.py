"""What a cluster's nodes offer. Ray itself would wait for ever for a node that never comes."""

import time
from collections.abc import Mapping
from math import inf
from typing import Any

import ray

from reelgate.components.cluster.settings import NOT_RESERVED, SweepSettings
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.progress import say

Resources = Mapping[str, float]
LOOK_SECONDS, ANSWER_SECONDS = 5, 20
MOST_THREADS, MOST_LOADERS = 8, 16


def live_nodes(reserved: bool = True) -> list[Resources]:
    """With or without those that are reserved for work on GPUs."""
    ((label, unwanted),) = NOT_RESERVED.items()
    nodes = (node for node in ray.nodes() if reserved or f"!{node['Labels'].get(label)}" != unwanted)
    return [node["Resources"] for node in nodes if node["Alive"]]


def trial_needs(settings: SweepSettings) -> dict[str, float]:
    gpus = settings.gpus_per_trial
    return {
        "CPU": settings.cpus_per_trial,
        "GPU": any(n.get("GPU") for n in live_nodes()) * 1.0 if gpus is None else gpus,
    }


def wide_needs(settings: SweepSettings) -> dict[str, float]:
    """For a trial that outlasts all others. Without a GPU it takes a node's cores, which would else stand idle."""
    needs = trial_needs(settings)
    if needs["GPU"] or "cpus_per_trial" in settings.model_fields_set:
        return needs
    return needs | {"CPU": min(MOST_THREADS, max(1, *(int(node.get("CPU", 0)) for node in live_nodes())))}


def places_for(needs: Resources) -> int:
    """How many such workers fit on the nodes that are up."""
    return sum(int(min(node.get(name, 0) / n for name, n in needs.items() if n)) for node in live_nodes())


def cores_beside(gpus: float) -> int:
    """On a node: the share of its cores that goes with a share of its GPUs. One core cannot feed a GPU."""
    here = ray.get_runtime_context().get_node_id()
    node = next(node["Resources"] for node in ray.nodes() if node["NodeID"] == here)
    return min(MOST_LOADERS, int(node.get("CPU", 0) * gpus / node["GPU"])) if gpus else 0


class Demand:
    """A request for one node's resources. It is refused at once if no node could ever meet it."""

    def __init__(self, what: str, needs: Resources, settings: SweepSettings, reserved: bool = True) -> None:
        self.needs, self.reserved, self.patience = needs, reserved, 60 * settings.wait_minutes
        self.asked = f"{what} needs {_describe(needs)} on one node"
        self._looked, self._unmet_since = -inf, inf
        if not any(map(self._fits, nodes := live_nodes(reserved))) and (not settings.address or self._ruled_out()):
            offers = "; ".join(sorted({_describe(node) for node in nodes}))
            raise ReelgateError(
                f"{self.asked}, and there are only nodes with {offers}. "
                "Lower it under 'sweep' in params.yaml, or add such a node."
            )

    def check(self) -> None:
        """Call this while waiting: it raises once no node has fitted for too long."""
        if (moment := time.monotonic()) - self._looked < LOOK_SECONDS:
            return
        self._looked = moment
        if any(map(self._fits, live_nodes(self.reserved))):
            self._unmet_since = inf
        elif self._unmet_since == inf:
            self._unmet_since = moment
            say(f"  {self.asked}. Waiting for one", "yellow")
        elif moment - self._unmet_since > self.patience:
            raise ReelgateError(
                f"{self.asked}, and none came within sweep.wait_minutes. Add one and run the command again; "
                "finished work is kept."
            )

    def _ruled_out(self) -> bool:
        """Only the autoscaler knows which nodes it may start, and it tells by its answer to a request."""
        from ray._raylet import GcsClient  # type: ignore[attr-defined]
        from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]

        wanted, head = (
            {name: n for name, n in self.needs.items() if n},
            GcsClient(ray.get_runtime_context().gcs_address),
        )
        task: Any = ray.remote(num_cpus=self.needs["CPU"], num_gpus=self.needs.get("GPU", 0))(lambda: None)
        probe = task.options(label_selector={} if self.reserved else NOT_RESERVED).remote()
        try:
            for _ in range(ANSWER_SECONDS):
                if ray.wait([probe], timeout=1)[0]:
                    return False
                state = GetClusterStatusReply.FromString(head.get_cluster_status(timeout_s=10)).autoscaling_state
                if any(dict(request.resources_bundle) == wanted for request in state.infeasible_resource_requests):
                    return True
            return False
        finally:
            ray.cancel(probe)

    def _fits(self, node: Resources) -> bool:
        return all(node.get(name, 0) >= amount for name, amount in self.needs.items())


def _describe(resources: Resources) -> str:
    return " and ".join(f"{resources.get(name, 0):g} {name}s" for name in ("CPU", "GPU"))
