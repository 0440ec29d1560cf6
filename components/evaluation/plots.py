"""The report's pictures, as data addresses for <img>."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from reelgate.components.evaluation.scores import Score

BLUE, GREY = "#2563b0", "#b4bbc6"


def roc(table: Sequence[Score], rates: Mapping[str, Any]) -> str:
    rows = [row for row in table if not row.abstained]
    false_alarms, hits, _ = roc_curve([row.label == "fake" for row in rows], [row.score for row in rows])
    figure, (axes,) = _figure(1, 3.7, 3.5)
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.plot(false_alarms, hits, color=BLUE, clip_on=False)
    axes.plot(
        1 - rates["specificity"]["value"], rates["recall"]["value"], "o", color=BLUE, label="threshold", clip_on=False
    )
    axes.set(title="ROC curve", xlabel="real videos called fake", ylabel="fakes caught", xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="lower right", frameon=False)
    return _address(figure)


def learning_curves(trials: Sequence[Mapping[str, Any]], chosen: Sequence[str]) -> str:
    """Every training in grey, and those in the model in colour."""
    titles = {"train_loss": "training loss", "val_loss": "validation loss", "val_auc": "validation AUC"}
    figure, panels = _figure(len(titles), 10.5, 3.1)
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        for trial in sorted(trials, key=lambda trial: trial["key"] in chosen):
            style: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
            if trial["key"] in chosen:
                style = {"label": trial["stream"], "linewidth": 2, "marker": "."}
            axes.plot([point["epoch"] for point in trial["curve"]], [p[name] for p in trial["curve"]], **style)
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].legend(frameon=False)
    return _address(figure)


def sweep(points: Sequence[Mapping[str, Any]]) -> str | None:
    """Validation AUC against each swept setting. The line joins the best at each value."""
    if not (names := list(dict.fromkeys(name for point in points for name in point["values"]))):
        return None
    figure, panels = _figure(len(names), min(2.7 * len(names) + 0.5, 10.5), 3, sharey=True)
    for axes, name in zip(panels, names, strict=True):
        having = [point for point in points if name in point["values"]]
        best = {}
        for point in sorted(having, key=lambda point: point["auc"]):
            best[point["values"][name]] = point["auc"]
        axes.plot(sorted(best), [best[value] for value in sorted(best)], "o-", color=BLUE, zorder=3)
        axes.plot([p["values"][name] for p in having], [p["auc"] for p in having], ".", color=GREY)
        axes.set(xlabel=name, xticks=sorted(best)[:: len(best) // 7 + 1])
    panels[0].set(ylabel="validation AUC")
    return _address(figure)


def _figure(panels: int, width: float, height: float, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    axes = list(figure.subplots(1, panels, sharey=sharey, squeeze=False)[0])
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _address(figure: Figure) -> str:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "reelgate"}):  # the same figure gives the same bytes
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
