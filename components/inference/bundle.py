"""A model as a folder: weights, and everything else that its scores depend on."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from reelgate.components.common.compute import one_thread
from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import atomic, read_versioned, write_json
from reelgate.components.common.origins import require_network
from reelgate.components.common.workspace import CARD, WEIGHTS
from reelgate.components.detectors.base import Network, Stream
from reelgate.components.inference.fusion import Calibration, Scoring

FORMAT = 4  # format 2 lacks some fields of trunks and recipes, whose defaults are what it meant
AS_IT_WAS_MADE = "Install the versions that 'reelgate audit' lists for the model, or retrain."


@dataclass(frozen=True)
class Bundle:
    detector: str
    streams: dict[str, Stream]
    networks: dict[str, Network]
    scoring: Scoring
    settings: dict[str, Any] = field(default_factory=dict)  # for people; scoring does not read them
    seen: list[str] = field(default_factory=list)  # the ids and group keys of its training and validation data
    methods: list[str] | None = None  # the forgery methods in that data; None in format 1, and if imported

    def save(self, folder: Path) -> None:
        weights = {name: _compact(value) for name, value in nn.ModuleDict(self.networks).state_dict().items()}
        with atomic(folder / WEIGHTS) as scratch:
            save_file(weights, scratch)
        scoring = asdict(self.scoring)
        shares = scoring.pop("weights")
        card = {
            "format": FORMAT,
            "detector": self.detector,
            "settings": self.settings,
            "streams": {name: stream.record() | {"weight": shares[name]} for name, stream in self.streams.items()},
            **scoring,
            "methods": self.methods,
            "seen": self.seen,
        }
        write_json(folder / CARD, card)

    @classmethod
    @one_thread()  # more would spend longer waiting for each other than copying
    def load(cls, folder: Path) -> Self:
        try:
            require_network(folder.name, card := read_versioned(folder / CARD, FORMAT))
            weights = load_file(folder / WEIGHTS)
        except (OSError, SafetensorError) as error:
            raise ReelgateError(f"The model in {folder} is damaged ({error}). Restore it, or use another.") from None
        if card["format"] == 1:
            card, weights = _from_format_1(card, weights)
        streams = {name: Stream.read(record) for name, record in card["streams"].items()}
        with _NoRandomWeights():
            networks = {name: stream.blueprint.build(pretrained=False) for name, stream in streams.items()}
        whole = nn.ModuleDict(networks)
        if card["format"] < 4:  # a frozen EfficientNet or MobileNet was stored with the stages after its cut
            used = whole.state_dict().keys()
            weights = {name: value for name, value in weights.items() if name in used or ".layers.blocks." not in name}
        try:
            whole.load_state_dict(weights)
        except RuntimeError as error:
            cause = " ".join(str(error).split("\n")[1].split())[:160]
            raise ReelgateError(
                f"The weights in {folder} do not fit the network that this timm and PyTorch build ({cause}). "
                f"{AS_IT_WAS_MADE}"
            ) from None
        members, calibrations = (
            {name: Calibration(**values) for name, values in card[part].items()} for part in ("members", "calibrations")
        )
        shares = {name: record["weight"] for name, record in card["streams"].items()}
        spreads = {name: card[name] for name in ("frame_spread", "video_spread") if name in card}
        scoring = Scoring(shares, members, calibrations, card["threshold"], **spreads)
        return cls(card["detector"], streams, networks, scoring, card["settings"], card["seen"], card["methods"])


class _NoRandomWeights(TorchFunctionMode):
    """Zeros in place of the random first weights, which take longer to draw than the stored ones take to load."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in ("uniform_", "normal_", "kaiming_uniform_", "erfinv_") and isinstance(
            weights := args[0] if args else kwargs["tensor"], nn.Parameter
        ):
            return nn.init.zeros_(weights)
        return func(*args, **kwargs or {})


def _compact(weights: Tensor) -> Tensor:
    """At half precision where that loses nothing, as with CLIP's frozen weights."""
    exact = weights.is_floating_point() and weights.half().float().equal(weights)
    return (weights.half() if exact else weights).contiguous()


def _from_format_1(card: dict[str, Any], weights: dict[str, Tensor]) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """It had only capsule networks, and called their trunks `frozen`."""
    streams = {name: record | {"kind": "capsule"} for name, record in card["streams"].items()}
    renamed = {name.replace(".frozen.", ".trunk.", 1): value for name, value in weights.items()}
    return card | {"streams": streams, "members": {}, "methods": None}, renamed
