"""A study's folder: its page, its figures as a CSV, and every score that they come from."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from reelgate.components.common.pages import write_page
from reelgate.components.common.tables import export_file
from reelgate.components.evaluation.metrics import RATES, Columns
from reelgate.components.evaluation.scores import COLUMNS, exported
from reelgate.components.studies import plots
from reelgate.components.studies.design import Study
from reelgate.components.studies.results import Outcome

PAGE, FIGURES, SCORES = "index.html", "figures.csv", "scores.csv"
MEASURES = ["auc", *RATES, "loss", "equal_error_rate"]
PLAIN = ["real", "fake", "calibration_error", "weights", "trained_weights", "epoch_seconds", "video_seconds"]


def write_study(
    folder: Path,
    study: Study,
    result: Mapping[str, Any],
    columns: Mapping[str, Columns],
    outcomes: Mapping[str, Sequence[Outcome]],
) -> None:
    arms = result["arms"]
    datasets = list(dict.fromkeys(name for arm in arms for name in arm.get("datasets", {})))
    if study.axis:
        places = [place for own in outcomes.values() if (place := own[0].round.arm.place)]
        pictures = [plots.lines(places, arms, study.axis)]
    else:
        sets = {name: [arm["datasets"].get(name, {}) for arm in arms] for name in datasets} or {"": arms}
        pictures = [plots.intervals(list(outcomes), sets), plots.curves(columns, outcomes)]
    methods = sorted({method for arm in arms for method in arm["methods"]})
    write_page(
        folder / PAGE, __file__, "study.html", **result, design=study, plots=pictures, sets=datasets, methods=methods
    )
    measures = [name + end for name in MEASURES for end in ("", "_low", "_high")]
    export_file(folder / FIGURES, ["arm", "dataset", "method", *measures, *PLAIN, "published"], _figure_rows(arms))
    scores = [
        {"arm": label, "fold": outcome.round.fold.number + 1, "seed": outcome.round.seed, **exported(row)}
        for label, own in outcomes.items()
        for outcome in own
        for row in outcome.table
    ]
    export_file(folder / SCORES, ["arm", "fold", "seed", *COLUMNS], scores)


def _figure_rows(arms: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    for arm in arms:
        for dataset, figures in {"": arm, **arm.get("datasets", {})}.items():
            for method, part in {"": figures, **figures["methods"]}.items():
                row = {**part, "arm": arm["arm"], "dataset": dataset, "method": method}
                for name, rate in part.get("rates", {}).items():
                    row |= {name: rate["value"], f"{name}_interval": rate["interval"]}
                for name in MEASURES:
                    row[f"{name}_low"], row[f"{name}_high"] = row.get(f"{name}_interval") or (None, None)
                yield row
