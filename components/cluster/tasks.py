"""Spread work over a cluster's nodes. Import this inside `connection.connected`.

Work travels as pickled bytes, so that Ray's own processes need not import PyTorch to pass it on.
"""

import pickle
import queue
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from reelgate.components.cluster.capacity import Demand, live_nodes
from reelgate.components.cluster.node import WORK, require_code, work_folder
from reelgate.components.cluster.settings import NOT_RESERVED, SweepSettings
from reelgate.components.common.code import installed_code
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.worker_processes import Crash, isolated, module_of

Item = TypeVar("Item")
Result = TypeVar("Result")
RETRIES = 10  # of a task whose node was lost
BLOCK = 16  # the most items in a task of Ray Data


def in_tasks(
    what: str, work: Callable[[Item], Result], items: Iterable[Item], settings: SweepSettings
) -> Iterator[tuple[Item, Result | Crash]]:
    """A task with one CPU for each item, in the order in which they finish."""
    demand, left, code = Demand(what, {"CPU": 1}, settings, reserved=False), iter(items), installed_code()
    task: Any = ray.remote(num_cpus=1, max_retries=RETRIES, label_selector=NOT_RESERVED)(_isolated)
    running: dict[Any, Item] = {}
    while True:
        # More than fit, so that an autoscaler sees the demand.
        for item in islice(left, max(0, 4 * _cpus() + 64 - len(running))):
            running[task.remote(pickle.dumps(partial(work, item)), module_of(work), code)] = item
        if not running:
            return
        demand.check()
        for done in ray.wait(list(running), timeout=2)[0]:
            yield running.pop(done), _opened(ray.get(done))


def in_batches(
    what: str, work: Callable[[Item], Result], items: Sequence[Item], settings: SweepSettings
) -> Iterator[tuple[int, Result]]:
    """Through Ray Data, for work that carries a model: each process unpacks it once. Gives each item's place."""
    import ray.data

    demand = Demand(
        what, {"CPU": 1, "GPU": settings.gpus_per_scorer}, settings, reserved=bool(settings.gpus_per_scorer)
    )
    ray.data.DataContext.get_current().enable_progress_bars = False
    rows = [{"place": place, "item": pickle.dumps(item)} for place, item in enumerate(items)]
    blocks = min(len(rows), max(len(rows) // BLOCK, 4 * _cpus(), 1))
    results = ray.data.from_items(rows, override_num_blocks=blocks).map(
        _row,  # type: ignore[arg-type]
        fn_kwargs={"work": ray.put(pickle.dumps(work)), "code": installed_code()},
        num_cpus=1,
        num_gpus=settings.gpus_per_scorer,
        label_selector={} if settings.gpus_per_scorer else NOT_RESERVED,
        max_calls=0,  # or a task with a GPU gets a new process, which loads the model again
    )
    arrived: queue.Queue = queue.Queue()

    def collect() -> None:  # in a thread, since Ray Data's iterator has no timeout
        try:
            for row in results.iter_rows():
                arrived.put((row["place"], row["result"]))
        except Exception as error:
            arrived.put((0, pickle.dumps(error)))

    threading.Thread(target=collect, daemon=True).start()
    for _ in rows:
        while True:
            demand.check()
            with suppress(queue.Empty):
                place, result = arrived.get(timeout=2)
                break
        yield place, _opened(result)


def clear_nodes(name: str) -> None:
    """Remove a work folder from every node that answers."""
    _on_each_node(partial(_clear, name))


def check_nodes() -> None:
    """Raises unless every node has this reelgate, and a work folder."""
    for done in _on_each_node(work_folder):
        try:
            _opened(ray.get(done))
        except (ray.exceptions.RayError, OSError) as error:
            cause = str(error).strip().splitlines()[-1].rstrip(".")
            raise ReelgateError(f"A node cannot run reelgate: {cause}. Install it there, and set {WORK}.") from None


def check_gpus(check: Callable[[], Any]) -> None:
    """Run a check on each node that has a GPU free."""
    task: Any = ray.remote(num_cpus=0, num_gpus=0.01)(_packed)
    places = [_on(node) for node in ray.nodes() if node["Alive"] and node["Resources"].get("GPU")]
    started = [task.options(scheduling_strategy=place).remote(check, installed_code()) for place in places]
    for done in ray.wait(started, num_returns=len(started), timeout=60)[0] if started else ():
        _opened(ray.get(done))


def _on(node: dict[str, Any]) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)


def _on_each_node(work: Callable[[], Any]) -> list[Any]:
    task: Any = ray.remote(num_cpus=0)(_packed)
    places = [_on(node) for node in ray.nodes() if node["Alive"]]
    started = [task.options(scheduling_strategy=place).remote(work, installed_code()) for place in places]
    return ray.wait(started, num_returns=len(started), timeout=60)[0]


def _cpus() -> int:
    return int(sum(node.get("CPU", 0) for node in live_nodes()))


def _clear(name: str) -> None:
    shutil.rmtree(work_folder(name), ignore_errors=True)


def _isolated(work: bytes, module: str, code: str) -> bytes:
    return _packed(lambda: isolated(_call, work, module), code)


def _call(work: bytes) -> Any:
    return pickle.loads(work)()


def _row(row: dict[str, Any], work: Any, code: str) -> dict[str, Any]:
    return {"place": row["place"], "result": _packed(lambda: _unpacked(work)(pickle.loads(row["item"])), code)}


@lru_cache(maxsize=1)
def _unpacked(work: Any) -> Any:
    return pickle.loads(ray.get(work))


def _packed(work: Callable[[], Any], code: str) -> bytes:
    """Errors that a user can mend come back as they are, without Ray's wrapping."""
    try:
        require_code(code)
        return pickle.dumps(work())
    except (ReelgateError, OSError) as error:
        return pickle.dumps(error)


def _opened(packed: bytes) -> Any:
    if isinstance(result := pickle.loads(packed), Exception):
        raise result
    return result
