"""What the names of folders say of labels and splits."""

import re
from enum import IntEnum
from typing import NamedTuple

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
LABEL_WORDS = {"real": "real", "reals": "real", "fake": "fake", "fakes": "fake"}
SYNONYMS = {
    **dict.fromkeys(
        ["original", "originals", "genuine", "authentic", "pristine", "bonafide", "bona", "nature"], "real"
    ),
    **dict.fromkeys(["deepfake", "deepfakes", "forged", "forgery", "forgeries", "manipulated", "tampered"], "fake"),
    **dict.fromkeys(
        ["synthetic", "synthesis", "synthesized", "generated", "ai", "altered", "swapped", "spoof"], "fake"
    ),
}
CONTAINERS = {"video", "videos", "clips", "frames", "images", "imgs", "faces", "crops"}  # they say how, and not what
NOT_SAMPLES = {"mask", "masks", "landmarks"}
FILLERS = {"image", "face", "clip", "frame", "sequences", "samples", "data", "set", "class", "deep", "fide"}
NEGATIONS = {"not", "non", "no"}
OTHER = {"real": "fake", "fake": "real"}


class Clarity(IntEnum):
    PLAIN = 0  # 1_fake, Real Videos
    SYNONYM = 1  # original_sequences, AI
    AMONG_OTHERS = 2  # Celeb-real, but also RealVisXL


class ClassName(NamedTuple):
    label: str
    clarity: Clarity


def words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def class_named(name: str) -> ClassName | None:
    """None for a name that has neither label in it, or both."""
    words = set(words_in(name)) - CONTAINERS - FILLERS - SPLIT_WORDS.keys()
    meanings = LABEL_WORDS | SYNONYMS
    if len(labels := {meanings[word] for word in words & meanings.keys()}) != 1:
        return None
    label = OTHER[labels.pop()] if words & NEGATIONS else labels.pop()
    if words - meanings.keys() - NEGATIONS:
        return ClassName(label, Clarity.AMONG_OTHERS)
    return ClassName(label, Clarity.PLAIN if words <= LABEL_WORDS.keys() else Clarity.SYNONYM)


def split_named(name: str) -> str:
    splits = {SPLIT_WORDS[word] for word in words_in(name) if word in SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else ""
