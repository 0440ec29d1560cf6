"""Put a safetensors file into a timm model. Every weight has to find its place, so that none stays random."""

import re
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from reelgate.components.common.errors import ReelgateError, count, first_line, some
from reelgate.components.exchange.spec import Spec

# From the names of the transformers library to timm's, in order. A weight that is left without a name is not used.
RENAMES = {
    "timm": {},
    "transformers-clip": {
        r"^vision_model\.": "",
        r"^visual_projection.*|.*position_ids$": "",
        r"embeddings\.class_embedding": "cls_token",
        r"embeddings\.position_embedding\.weight": "pos_embed",
        r"embeddings\.patch_embedding": "patch_embed.proj",
        r"pre_layrnorm": "norm_pre",
        r"post_layernorm": "norm",
        r"encoder\.layers": "blocks",
        r"layer_norm": "norm",
        r"self_attn": "attn",
        r"out_proj": "proj",
    },
    "transformers-dinov3": {
        r".*mask_token$": "",
        r"embeddings\.cls_token": "cls_token",
        r"embeddings\.register_tokens": "reg_token",
        r"embeddings\.patch_embeddings": "patch_embed.proj",
        r"^(model\.)?layer\.": "blocks.",
        r"layer_scale(\d)\.lambda1": r"gamma_\1",
        r"attention": "attn",
        r"([qv])_proj\.bias": r"\1_bias",
        r"o_proj": "proj",
        r"up_proj": "fc1",
        r"down_proj": "fc2",
    },
}


def load_weights(model: nn.Module, file: Path, spec: Spec) -> None:
    try:
        stored = load_file(file)
    except SafetensorError as error:
        raise ReelgateError(
            f"{file} is not a safetensors file ({first_line(error)}). Save or fetch it again."
        ) from None
    wanted, found = model.state_dict(), _renamed(stored, spec)
    found |= {
        n: found[n].reshape(wanted[n].shape) for n in found.keys() & wanted if _same_but_ones(found[n], wanted[n])
    }
    faults = {
        "are missing": [name for name in wanted if name not in found and "num_batches_tracked" not in name],
        "have no place": [name for name in found if name not in wanted],
        "have another shape": [name for name in wanted if name in found and found[name].shape != wanted[name].shape],
    }
    if told := [
        f"{count(len(names), 'weight')} {fault} ({some(names, 2)})" for fault, names in faults.items() if names
    ]:
        raise ReelgateError(
            f"{file} does not fit {spec.architecture} with {count(len(spec.classes), 'output')}: {'; '.join(told)}. "
            f"Its names are like {some(sorted(stored)[:: len(stored) // 3 + 1])}. "
            "Check architecture, classes, size, prefix and head in the spec."
        )
    model.load_state_dict(found, strict=False)


def _renamed(stored: dict[str, Tensor], spec: Spec) -> dict[str, Tensor]:
    prefix, head = (f"{part.rstrip('.*')}." if part else "" for part in (spec.prefix, spec.head))
    found = {}
    for name, value in stored.items():
        if head and name.startswith(head):
            found[f"linear.{name.removeprefix(head)}"] = value
            continue
        name = name.removeprefix(prefix)
        for pattern, replacement in RENAMES[spec.naming].items():
            name = re.sub(pattern, replacement, name)
        if name:
            found[f"backbone.{name}"] = value
    for query in [name for name in found if ".q_proj." in name and spec.naming != "timm"]:  # timm has one matrix
        parts = [query.replace(".q_proj.", f".{letter}_proj.") for letter in "qkv"]
        if all(part in found for part in parts):
            found[query.replace(".q_proj.", ".qkv.")] = torch.cat([found.pop(part) for part in parts])
    return found


def _same_but_ones(first: Tensor, second: Tensor) -> bool:
    """Libraries differ in whether a token has axes of length 1."""
    return first.squeeze().shape == second.squeeze().shape
