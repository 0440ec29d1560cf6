"""What is noted of a scored file, of validation data and live traffic alike, so that the two can be compared."""

from dataclasses import dataclass
from typing import Any

VALIDATION = "validation.csv"  # in a model's folder


@dataclass(frozen=True)
class Observation:
    id: str
    label: str
    verdict: str
    score: float  # NaN where the model abstained
    codec: str
    short_side: int
    seconds: float
    frame_rate: float
    bit_rate: float
    face_size: float


def properties(facts: Any, face_size: float) -> dict[str, Any]:
    """`facts` is a manifest's row, or what a file's container tells."""
    return {
        "codec": facts.codec,
        "short_side": min(facts.width, facts.height),
        "seconds": round(facts.seconds, 1),
        "frame_rate": round(facts.frame_rate),  # 29.97 is no change from 30
        "bit_rate": round(facts.bit_rate),
        "face_size": face_size,
    }
