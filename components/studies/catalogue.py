"""Every study, by name."""

from itertools import product
from typing import Any

import numpy as np

from reelgate.components.common.errors import ReelgateError, suggest
from reelgate.components.detectors.capsule_lstm import PICKS
from reelgate.components.detectors.catalogue import CATALOGUE, find_detector
from reelgate.components.studies.design import Arm, Choices, Claim, Study, Unit

FLAGSHIP = "icapsnet-tsf"
ROUTINGS, ITERATIONS, WEIGHTS = ("dra", "idra"), range(1, 6), [step / 10 for step in range(11)]
INTERVALS = list(product((5, 10, 15), (2, 5, 10)))
BEST = "the paper's best"

PUBLISHED = {
    FLAGSHIP: "accuracy 94.6% on Celeb-DF",
    "capsule-lstm": "accuracy 83.42%, AUC 0.912 on DFDC",
    "conv-lstm": "accuracy 96.46% on Celeb-DF, split by frame",
    "sae-glstm-capsule": "accuracy 98.12% on Celeb-DF",
    "capsule": "accuracy 80.96%, AUC 0.900 on DFDC",
    "cnn": "Xception: accuracy 86.78%, AUC 0.957 on DFDC",
}
ELSEWHERE = {  # after training on the whole of FaceForensics++
    "capsule": "frame AUC 0.747 on Celeb-DF, 0.647 on DFDC",
    "self-blend": "AUC 0.929 on Celeb-DF, 0.720 on DFDC",
    "vit-ln": "CLIP ViT-L: AUC 0.960 on Celeb-DF, 0.871 on DFDC",
}
ON_DFDC = {  # accuracy and AUC for each of PICKS
    "capsule": [(80.96, 0.900), (79.36, 0.868), (79.27, 0.877)],
    "capsule-lstm": [(83.42, 0.912), (77.77, 0.860), (81.54, 0.887)],
    "cnn": [(86.78, 0.957), (85.50, 0.936), (86.27, 0.946)],
}


def routing(_: Choices) -> list[Arm]:
    return [
        Arm(f"r = {r}", "capsule", {"routing_iterations": r}, BEST * (r == 3), place=("spatial stream", r))
        for r in ITERATIONS
    ]


def capsules(_: Choices) -> list[Arm]:
    routed = [Arm(kind, "capsule", {"routing": kind, "routing_iterations": 3}) for kind in ROUTINGS]
    return [*routed, Arm("plain", "capsule", {"head": "plain"})]


def intervals(_: Choices) -> list[Arm]:
    return [
        Arm(
            f"{kind}, spatial {spatial}, temporal {temporal}",
            FLAGSHIP,
            {"routing": kind, "spatial_interval": spatial, "temporal_interval": temporal},
            BEST * ((kind, spatial, temporal) == ("dra", 10, 5)),
            place=(f"{kind}, spatial {spatial}", temporal),
        )
        for kind in ROUTINGS
        for spatial, temporal in INTERVALS
    ]


def fusion(_: Choices) -> list[Arm]:
    return [
        Arm(
            f"{kind}, λ = {weight:g}",
            FLAGSHIP,
            {"routing": kind, "fusion_weight": weight},
            BEST * ((kind, weight) == ("dra", 0.8)),
            place=(kind, weight),
        )
        for kind in ROUTINGS
        for weight in WEIGHTS
    ]


def ablation(_: Choices) -> list[Arm]:
    return [
        Arm("cnn", "cnn"),
        Arm("temporal", FLAGSHIP, {"routing": "dra", "fusion_weight": 0}),
        Arm("spatial", FLAGSHIP, {"routing": "dra", "fusion_weight": 1}, "accuracy 3.2 points above temporal"),
        Arm("fused", FLAGSHIP, {"routing": "dra"}, "accuracy 1.6 points above spatial"),
        Arm("fused, idra", FLAGSHIP, {"routing": "idra"}, PUBLISHED[FLAGSHIP]),
    ]


def frame_selection(choices: Choices) -> list[Arm]:
    # `capsule` gets the same crops and primary capsules as `capsule-lstm`, so that only what follows them differs.
    theirs, frames = choices.settings("capsule-lstm"), {"samples": 10, "interval": 1}
    shared: list[str] = ["trunk", "capsule_width", "size", "margin", "align"]
    alike = {name: theirs[name] for name in shared if name in theirs} | {"sharpen": 0, "blur": 0}
    changes: dict[str, dict[str, Any]] = {"capsule": frames | alike, "capsule-lstm": {}, "cnn": frames}
    return [
        Arm(f"{name}, {pick}", name, changes[name] | {"pick": pick}, f"accuracy {accuracy:.2f}%, AUC {auc:.3f} on DFDC")
        for name, figures in ON_DFDC.items()
        for pick, (accuracy, auc) in zip(PICKS, figures, strict=True)
    ]


def detectors(choices: Choices) -> list[Arm]:
    arms = []
    for name in choices.asked.detectors:
        arms.append(Arm(name, name, _free_choices(name, choices), PUBLISHED.get(name, "")))
        if name == "conv-lstm":  # its paper's own baseline, on about as many pictures
            alone = {} if choices.settings(name).get("residuals") else {"training": {"draws": [12], "batch": 32}}
            arms.append(Arm("conv-lstm without the LSTM", name, {"lstm": False, **alone}))
    return arms


def cross_dataset(choices: Choices) -> list[Arm]:
    sources = ["", *choices.datasets] if len(choices.datasets) > 1 else [""]
    return [
        Arm(
            f"{name}, trained on {dataset}" if dataset else name,
            name,
            _free_choices(name, choices),
            ELSEWHERE.get(name, ""),
            dataset=dataset,
        )
        for name in choices.asked.detectors
        for dataset in sources
    ]


def leakage(choices: Choices) -> list[Arm]:
    units: list[Unit] = ["frame", "video", "group"]
    published = "conv-lstm: accuracy 96.46% to 98.21%"
    return [
        Arm(f"{name}, split by {unit}", name, published=published * (unit == "frame"), split=unit)
        for name in choices.asked.detectors
        for unit in units
    ]


def ingredients(choices: Choices) -> list[Arm]:
    # A preset that trains on self-blends alone would leave no arm that mixes them with the data's fakes.
    blend = choices.settings("self-blend")["training"]["blend"]
    mixed = {"blend": 0.5} if np.ravel(blend)[0] == 1 else {}
    gentle = {"augment": dict.fromkeys(["rescale", "blur", "recompress"], 0)}
    recipes: dict[str, dict[str, Any]] = {
        "plain": gentle | {"pairs": False, "blend": 0},
        "pairs": gentle | {"blend": 0},
        "pairs, self-blends": gentle | mixed,
        "pairs, self-blends, degradation": mixed,
        "self-blends alone": gentle | {"blend": 1},
    }
    return [Arm(label, "self-blend", {"training": training}) for label, training in recipes.items()]


def _free_choices(name: str, choices: Choices) -> dict[str, Any]:
    """λ is chosen in each fold, as that costs no training."""
    preset = find_detector(name).presets[choices.preset]
    return {key: preset[key] for key in ["fusion_weight"] if key in preset and key not in choices.changes(name)}


def _best_of(text: str, winner: str, labels: list[str]) -> Claim:
    return Claim(text, winner, [label for label in labels if label != winner])


STUDIES = {
    "routing": Study(
        "How many routing iterations does the spatial stream need?",
        routing,
        [_best_of("Three iterations are best", "r = 3", [f"r = {r}" for r in ITERATIONS])],
        axis="routing iterations",
    ),
    "capsules": Study(
        "What do capsules and their routing add to the same features of single pictures?",
        capsules,
        [Claim("idra beats dra", "idra", ["dra"]), Claim("Capsules beat a plain head", "dra", ["plain"])],
    ),
    "intervals": Study(
        "How far apart should the flagship's frames be?",
        intervals,
        [
            _best_of(
                "Intervals of 10 and 5 are best",
                "dra, spatial 10, temporal 5",
                [f"dra, spatial {spatial}, temporal {temporal}" for spatial, temporal in INTERVALS],
            )
        ],
        axis="temporal interval",
    ),
    "fusion": Study(
        "What share of the flagship's output should come from the spatial stream?",
        fusion,
        [_best_of("λ = 0.8 is best", "dra, λ = 0.8", [f"dra, λ = {weight:g}" for weight in WEIGHTS])],
        axis="λ",
    ),
    "ablation": Study(
        "What does each part of the flagship add?",
        ablation,
        [
            Claim("Spatial beats temporal", "spatial", ["temporal"]),
            Claim("Fusion helps", "fused", ["spatial", "temporal"]),
            Claim("idra beats dra", "fused, idra", ["fused"]),
            Claim("The flagship beats a plain CNN", "fused, idra", ["cnn"]),
        ],
        votes=True,
    ),
    "frame-selection": Study(
        "Which ten frames should a detector look at, and does an LSTM over them help?",
        frame_selection,
        [
            _best_of("Equal intervals win", "capsule-lstm, equal-interval", [f"capsule-lstm, {p}" for p in PICKS]),
            Claim("The LSTM helps", "capsule-lstm, equal-interval", ["capsule, equal-interval"]),
        ],
    ),
    "detectors": Study(
        "Which detector is best on this data, and at what cost?",
        detectors,
        [Claim("conv-lstm's LSTM helps", "conv-lstm", ["conv-lstm without the LSTM"])],
        detectors=list(CATALOGUE),
        costs=True,
    ),
    "cross-dataset": Study(
        "How well does a detector do on data from elsewhere?",
        cross_dataset,
        detectors=["vit-probe", FLAGSHIP],
        remark="Every fold's model is tried on each holdout, less the videos that share footage or people with its "
        "training data. A holdout that you choose a detector by is no longer a fair test of it.",
        holdouts=True,
    ),
    "leakage": Study(
        "How much of a detector's accuracy comes from the way the data is split?",
        leakage,
        detectors=["cnn"],
        remark="Frames are counted here, as in the papers. A split by frame tests on the videos that it trained on. A "
        "split by video can train on a fake and test on its original. Only a split by group tests on new footage.",
        per_frame=True,
    ),
    "ingredients": Study(
        "What does each part of the self-blend recipe add?",
        ingredients,
        [
            Claim("Pairs help", "pairs", ["plain"]),
            Claim("Self-blended fakes help", "pairs, self-blends", ["pairs"]),
            Claim("Recompression, rescaling and blur help", "pairs, self-blends, degradation", ["pairs, self-blends"]),
            Claim("True fakes add to self-blended ones", "pairs, self-blends", ["self-blends alone"]),
        ],
    ),
}


def find_study(name: str) -> Study:
    if name.lower() not in STUDIES:
        raise ReelgateError(f"There is no study '{name}'. {suggest(name, STUDIES)}")
    return STUDIES[name.lower()]
