"""Models against datasets over time: the history's evaluations as a table and a plot."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from reelgate.components.common.figures import address, panels, plain
from reelgate.components.common.pages import write_page
from reelgate.components.common.tables import export_file
from reelgate.components.registry.registry import Registry

COLUMNS = ["time", "model", "dataset", "measure", "value", "low", "high", "videos", "recall", "false_positive_rate"]


def write_over_time(registry: Registry) -> Path:
    rows = [event for event in registry.read()["history"] if event["event"] == "evaluation"]
    folder = registry.workspace.reports / "over-time"
    export_file(folder / "evaluations.csv", COLUMNS, rows)
    write_page(
        folder / "index.html",
        __file__,
        "over-time.html",
        models=sorted({row["model"] for row in rows}, key=lambda name: int(name[1:])),
        datasets=list(dict.fromkeys(row["dataset"] for row in rows)),
        latest={(row["model"], row["dataset"]): row for row in rows},
        plot=_plot([row for row in rows if row["value"] is not None]),
    )
    return folder / "index.html"


def _plot(rows: Sequence[Mapping[str, Any]]) -> str | None:
    if not rows:
        return None
    figure, (axes,) = panels(1, 10, 3.6)
    for dataset, measure in dict.fromkeys((row["dataset"], row["measure"]) for row in rows):
        own = [row for row in rows if (row["dataset"], row["measure"]) == (dataset, measure)]
        times: Any = [datetime.fromisoformat(row["time"]) for row in own]
        values = [row["value"] for row in own]
        reach = [[max(0, sign * (row[end] - row["value"])) for row in own] for sign, end in ((-1, "low"), (1, "high"))]
        axes.errorbar(times, values, reach, fmt="o-", elinewidth=0.6, label=plain(f"\u200b{dataset}: {measure}"))
        for time, value, row in zip(times, values, own, strict=True):
            axes.annotate(row["model"], (time, value), (5, 4), textcoords="offset points", fontsize=8)
    first, last = axes.get_xlim()  # in days. Half of one on each side keeps seconds off the axis
    axes.xaxis.set_major_locator(days := AutoDateLocator())
    axes.xaxis.set_major_formatter(ConciseDateFormatter(days))
    axes.set(xlim=(first - 0.5, last + 0.5), ylim=(-0.03, 1.08), xlabel="when it was scored (UTC)")
    figure.legend(loc="outside right upper", frameon=False)
    return address(figure)
