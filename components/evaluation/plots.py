"""The report's pictures, as data addresses for <img>."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from reelgate.components.common.figures import BLUE, GREY, address, panels, plain
from reelgate.components.evaluation.scores import Score
from reelgate.components.video.damage import KINDS


def roc(table: Sequence[Score], rates: Mapping[str, Any]) -> str:
    rows = [row for row in table if not row.abstained]
    false_alarms, hits, _ = roc_curve([row.label == "fake" for row in rows], [row.score for row in rows])
    figure, (axes,) = panels(1, 3.7, 3.5)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(false_alarms, hits, color=BLUE, clip_on=False)
    axes.plot(
        1 - rates["specificity"]["value"], rates["recall"]["value"], "o", color=BLUE, label="threshold", clip_on=False
    )
    axes.set(title="ROC curve", xlabel="real videos called fake", ylabel="fakes caught", xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="lower right", frameon=False)
    return address(figure)


def learning_curves(trials: Sequence[Mapping[str, Any]], chosen: Sequence[str]) -> str:
    """Every training in grey, and those in the model in colour."""
    titles = {"train_loss": "training loss", "val_loss": "validation loss", "val_auc": "validation AUC"}
    figure, row = panels(len(titles), 10.5, 3.1)
    for axes, (name, title) in zip(row, titles.items(), strict=True):
        for trial in sorted((trial for trial in trials if trial["curve"]), key=lambda trial: trial["key"] in chosen):
            style: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
            if trial["key"] in chosen:
                style = {"label": trial["stream"], "linewidth": 2, "marker": "."}
            axes.plot([point["epoch"] for point in trial["curve"]], [p[name] for p in trial["curve"]], **style)
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if row[0].get_legend_handles_labels()[0]:  # imported members have no curve
        row[0].legend(frameon=False)
    return address(figure)


def sweep(points: Sequence[Mapping[str, Any]]) -> str | None:
    """Validation AUC against each swept setting of the winning detector. The line joins the best at each value."""
    points = [point for point in points if point["detector"] == points[0]["detector"]]
    if not (names := list(dict.fromkeys(name for point in points for name in point["values"]))):
        return None
    figure, row = panels(len(names), min(2.7 * len(names) + 0.5, 10.5), 3, sharey=True)
    for axes, name in zip(row, names, strict=True):
        having = [point for point in points if name in point["values"]]
        best = {}
        for point in sorted(having, key=lambda point: point["auc"]):
            best[_place(point["values"][name])] = point["auc"]
        axes.plot(sorted(best), [best[value] for value in sorted(best)], "o-", color=BLUE, zorder=3)
        axes.plot([_place(p["values"][name]) for p in having], [p["auc"] for p in having], ".", color=GREY)
        axes.set(xlabel=name, xticks=sorted(best)[:: len(best) // 7 + 1])
    row[0].set(ylabel="validation AUC")
    return address(figure)


def _place(value: Any) -> float | str:
    return value if type(value) in (int, float) else plain(value)


def robustness(rows: Sequence[Mapping[str, Any]]) -> str:
    """A column for each kind of damage, from none on the left to the harshest."""
    measures = {"auc": "AUC", "false_positive_rate": "real videos called fake"}
    figure, grid = panels(len(KINDS), 10.5, 4.8, rows=len(measures), sharey=True)
    for axes, ((name, title), (kind, (unit, _))) in zip(grid, product(measures.items(), KINDS.items()), strict=True):
        own = [row for row in rows if row["kind"] in ("none", kind)]
        points = [
            (place, row[name], *row[f"{name}_interval"]) for place, row in enumerate(own) if row[name] is not None
        ]
        places, values, low, high = np.reshape(points, (-1, 4)).T
        axes.plot(places, values, "o-", color=BLUE, clip_on=False)
        axes.fill_between(places, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.set_xticks(range(len(own)), [f"{row['strength']:g}" if row["strength"] else "none" for row in own])
        axes.set(xlabel=f"{kind}: {unit}", ylabel=title, ylim=(0, 1))
        axes.label_outer()
    return address(figure)
