"""A study's pictures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from reelgate.components.common.figures import BLUE, GREY, address, panels, plain
from reelgate.components.evaluation.metrics import Columns
from reelgate.components.studies.results import Outcome

COLOURS = [colormaps["tab20"](place) for place in [*range(0, 20, 2), *range(1, 20, 2)]]
LEGEND: dict[str, Any] = {"loc": "outside right upper", "frameon": False, "fontsize": 9}


def intervals(labels: Sequence[str], sets: Mapping[str, Sequence[Mapping[str, Any]]]) -> str:
    """A panel for each test set, with each arm's AUC and its interval."""
    figure, axes = panels(len(sets), min(5 + 1.8 * len(sets), 11), 1 + 0.28 * len(labels), sharey=True)
    for panel, (title, rows) in zip(axes, sets.items(), strict=True):
        panel.axvline(0.5, color=GREY, linestyle=":")
        for place, row in enumerate(rows):
            if row.get("auc") is not None:
                panel.plot(row["auc_interval"], [place] * 2, color=BLUE, alpha=0.5)
                panel.plot(row["auc"], place, "o", color=BLUE, clip_on=False)
        panel.set(title=plain(title), xlabel="AUC", xlim=(None, 1), ylim=(len(labels) - 0.5, -0.5))
    axes[0].set_yticks(range(len(labels)), map(plain, labels))
    return address(figure)


def lines(places: Sequence[tuple[str, float]], rows: Sequence[Mapping[str, Any]], axis: str) -> str:
    series = defaultdict(list)
    for (line, x), row in zip(places, rows, strict=True):
        series[line].append((x, row["auc"], *row["auc_interval"]))
    figure, (axes,) = panels(1, 8, 3.6)
    for (line, points), colour in zip(series.items(), COLOURS, strict=False):
        xs, values, low, high = np.array(points).T
        axes.plot(xs, values, "o-", color=colour, label=line)
        axes.fill_between(xs, low, high, color=colour, alpha=0.15 / len(series) ** 0.5, linewidth=0)
        axes.set(xlabel=axis, ylabel="AUC, with its interval", xticks=xs)
    figure.legend(**LEGEND)
    return address(figure)


def curves(arms: Mapping[str, Columns], outcomes: Mapping[str, Sequence[Outcome]]) -> str:
    """The ROC curve and the learning curves of each arm, each the mean over its rounds and streams."""
    figure, (roc, *learning) = panels(4, 13.5, max(3.2, 0.23 * len(arms)))
    roc.plot([0, 1], [0, 1], ":", color=GREY)
    roc.set(title="ROC curve", xlabel="real called fake", ylabel="fakes caught", xlim=(0, 1), ylim=(0, 1.01))
    titles = {"train_loss": "training loss", "val_loss": "validation loss", "val_auc": "validation AUC"}
    for number, (label, columns) in enumerate(arms.items()):
        colour, alarms = COLOURS[number % len(COLOURS)], np.linspace(0, 1, 201)
        parts = (columns[columns.fold == fold] for fold in set(columns.fold))
        hits = [np.interp(alarms, *roc_curve(p.fake, p.score)[:2]) for p in parts if all(p.sizes)]
        roc.plot(alarms, np.mean(hits, axis=0), color=colour, label=plain(label))
        jobs = [job for one in outcomes[label] for name, job in one.jobs.items() if one.scoring.weights[name]]
        epochs = [epoch for job in jobs for epoch in job.curve]
        numbers = sorted({epoch["epoch"] for epoch in epochs})
        for panel, name in zip(learning, titles, strict=True):
            means = [np.mean([epoch[name] for epoch in epochs if epoch["epoch"] == n]) for n in numbers]
            panel.plot(numbers, means, ".-", color=colour)
            panel.set(title=titles[name], xlabel="epoch")
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(**LEGEND)
    return address(figure)
