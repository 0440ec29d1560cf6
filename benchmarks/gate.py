"""How often the gate's default policy promotes a worse model, and a better one, by simulation."""

from functools import partial
from itertools import product

from benchmarks.common import Figures, Setting, workers
from tests.support.gate_simulation import CASES, passes

TRIALS = 500
SIZES = (50, 200, 1000)
TARGETS = (0.1, None)  # false-positive rates: the default, and none


def gate(_: Setting) -> Figures:
    figures = {}
    with workers() as pool:
        for target, (name, case) in product(TARGETS, CASES.items()):
            runs = (pool.map(partial(passes, case, size, target=target), range(TRIALS), chunksize=20) for size in SIZES)
            figures[f"{name}, target {target}"] = [sum(passed) / TRIALS for passed in runs]
    return figures
