import pytest

from reelgate.components.common.parallel import cores, in_threads
from reelgate.components.common.strict import nested
from reelgate.components.common.worker_processes import in_processes


@pytest.mark.parametrize("run", [in_threads, in_processes])
def test_results_come_in_order_and_the_work_stays_just_ahead(run):
    items = iter({"a.b": number} for number in range(1000))
    results = run(nested, items)
    assert [next(results) for _ in range(3)] == [{"a": {"b": number}} for number in range(3)]
    assert next(items)["a.b"] <= 3 + 4 * cores()
