"""From a file, a folder or a name on the hub to a network that runs. No code in a file is ever run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from reelgate.components.common.errors import ReelgateError, first_line
from reelgate.components.common.files import file_hash, read_json
from reelgate.components.detectors.base import Network, Stream
from reelgate.components.detectors.imported import NO_TRAINING, Onnx, Origin, Timm
from reelgate.components.exchange.spec import Spec, find_spec, parse_spec, timm_values, values_in
from reelgate.components.exchange.timm_weights import load_weights
from reelgate.components.layers.imported import INPUT_TYPES, Convention, OnnxGraph
from reelgate.components.video.inputs import Input

ONNX, SAFETENSORS, CONFIG = ".onnx", ".safetensors", "config.json"
PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".pickle", ".joblib", ".tar")
OTHER_MODELS, TABLES = (".h5", ".keras", ".pb", ".tflite"), (".csv", ".tsv", ".json", ".jsonl", ".xlsx")
MOST_BYTES = 2**31 - 1  # of an ONNX graph with its weights, which is one protobuf message


def read_network(source: str, spec_name: str | None, trained_on: Sequence[str] = ()) -> tuple[Stream, Network]:
    on_hub = _is_hub_name(source)
    values = values_in(spec_file := find_spec(spec_name, source))
    file = Path(source)
    if on_hub or file.is_dir():
        name = str(values.get("file") or Spec.model_fields["file"].default)
        _check_suffix(Path(name))
        file = _download(source, name) if on_hub else file / name
    else:
        _check_suffix(file)
    if not file.is_file():
        raise ReelgateError(f"{file} does not exist. Name an ONNX or safetensors file, or a model on the hub.")
    if file.suffix.lower() == SAFETENSORS and "architecture" not in values:
        config = _download(source, CONFIG) if on_hub else file.with_name(CONFIG)
        values = timm_values(read_json(config) if config.is_file() else None) | values
    spec = parse_spec(values, spec_file, source)
    return _build(file, source if on_hub else Path(source).absolute().name, spec, (*spec.trained_on, *trained_on))


def _build(file: Path, name: str, spec: Spec, trained_on: tuple[str, ...]) -> tuple[Stream, Network]:
    graph = _read_graph(file) if file.suffix.lower() == ONNX else None
    origin = Origin(source=name, sha256=file_hash(file), trained_on=tuple(dict.fromkeys(trained_on)))
    common = {"origin": origin, "convention": spec.part(Convention)}
    blueprint: Onnx | Timm
    if graph is not None:
        network = (blueprint := Onnx(steps=spec.steps, **common)).build(pretrained=False)
        network.head.graph = graph  # type: ignore[assignment]
    elif not spec.architecture or spec.steps > 1:
        raise ReelgateError(
            f"The spec of {name} needs timm's name for it, as in 'architecture: resnet50', and no steps."
        )
    else:
        sized = {"img_size": spec.size} if _needs_size(spec) else {}
        own = {"options": sized | spec.options, "linear": bool(spec.head), "unit_length": spec.unit_length}
        network = (blueprint := Timm(architecture=spec.architecture, **own, **common)).build(pretrained=False)
        load_weights(network.head, file, spec)
    try:
        _try_out(network.eval(), spec)
    except ReelgateError as error:
        raise ReelgateError(f"{name}: {error}") from None
    return Stream(spec.part(Input), blueprint, NO_TRAINING), network


def _is_hub_name(source: str) -> bool:
    is_file = Path(source).suffix.lower() in (ONNX, SAFETENSORS, *PICKLES, *OTHER_MODELS, *TABLES)
    return not is_file and not Path(source).exists() and bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source))


def _check_suffix(file: Path) -> None:
    if (suffix := file.suffix.lower()) in PICKLES:
        raise ReelgateError(
            f"{file} is a pickle, and opening one can run any code. Where you trust it, export it to ONNX, "
            "or save its weights as safetensors."
        )
    if suffix in TABLES:
        raise ReelgateError(f"{file} is not a model. If it is a table of scores, name it with --scores.")
    if suffix not in (ONNX, SAFETENSORS):
        raise ReelgateError(f"{file} is neither an .onnx nor a .safetensors file. Convert the model to ONNX.")


def _download(repository: str, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # of the hub's own kinds, and its HTTP library's
        raise ReelgateError(
            f"{repository} is not a file here, and {name} cannot be fetched from it on the Hugging Face hub "
            f"({first_line(error)}). Check the name and the spec, or download the file and import that."
        ) from None


def _needs_size(spec: Spec) -> bool:
    from timm.models import get_pretrained_cfg

    config = get_pretrained_cfg(spec.architecture.partition(".")[0])
    return bool(config and config.fixed_input_size) and not spec.options.get("dynamic_img_size")


def _read_graph(file: Path) -> bytes:
    """With its external weights taken in, which have to be files beside it."""
    import onnx
    from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data

    _check_size(file, [file])
    try:
        model = onnx.load_model_from_string(file.read_bytes())
        external = [tensor for tensor in _tensors(model) if uses_external_data(tensor)]
        named = {file.parent / e.value for tensor in external for e in tensor.external_data if e.key == "location"}
        for other in named:
            if other.resolve().parent != file.parent.resolve() or not other.is_file():
                raise ReelgateError(
                    f"{file} takes weights from {other}, which is not a file in its own folder. "
                    "Put that file there, or save the model as one file."
                )
        _check_size(file, [file, *named])
        for tensor in external:
            load_external_data_for_tensor(tensor, str(file.parent))
        if not model.graph.node:
            raise ValueError("it has no graph")
    except (ReelgateError, OSError):
        raise
    except Exception as error:  # protobuf's and onnx's have no common class
        raise ReelgateError(f"{file} is not an ONNX model ({first_line(error)}). Export it again.") from None
    return bytes(model.SerializeToString())


def _check_size(file: Path, parts: Sequence[Path]) -> None:
    if sum(part.stat().st_size for part in parts) > MOST_BYTES:
        raise ReelgateError(f"{file} and its weights are over the limit of 2 GiB. Export it at half precision.")


def _tensors(message: Any) -> Iterator[Any]:
    """onnx's own walk leaves out sparse tensors, whose files ONNX Runtime would then look for by itself."""
    if message.DESCRIPTOR.name == "TensorProto":
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(inner)


@torch.no_grad()
def _try_out(network: Network, spec: Spec) -> None:
    """On noise, so that a wrong spec shows before any video is read."""
    takes = ""
    if isinstance(network.head, OnnxGraph):
        takes = f" The graph takes {_check_ends(network.head.session, spec)}."
    shape = (2, spec.steps, spec.size, spec.size, 3)
    try:
        outputs = network(torch.randint(256, shape, generator=torch.Generator().manual_seed(0), dtype=torch.uint8))
    except ReelgateError:
        raise
    except Exception as error:
        raise ReelgateError(
            f"it does not run on pictures of {spec.size} pixels ({first_line(error)}).{takes} Check size in its spec."
        ) from None
    if len(outputs) != 2 or not outputs.isfinite().all():
        raise ReelgateError("it does not give a number for each picture. Check its export, and its spec.")


def _check_ends(session: Any, spec: Spec) -> list[Any]:
    """Returns the shape of its input."""
    inputs, names = session.get_inputs(), [output.name for output in session.get_outputs()]
    if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES:
        told = ", ".join(f"{given.name} as {given.type}" for given in inputs) or "nothing"
        raise ReelgateError(f"the graph takes {told}. Export it with one input, of floats or bytes, for the pictures.")
    if inputs[0].type == "tensor(uint8)" and (spec.scale, spec.mean, spec.std) != (255, (0, 0, 0), (1, 1, 1)):
        raise ReelgateError("the graph takes bytes. Write 'scale: 255', 'mean: 0' and 'std: 1' in its spec.")
    if spec.output_name not in names and (spec.output_name or len(names) > 1):
        raise ReelgateError(f"the graph's outputs are {', '.join(names)}. Name the score in its spec, as output_name.")
    return list(inputs[0].shape)
