"""The shapes of the service's answers, for its OpenAPI description."""

from typing import Any, Literal

from pydantic import BaseModel, Field


class Frame(BaseModel):
    time: float = Field(description="Seconds from the first frame")
    box: list[float] = Field(min_length=4, max_length=4, description="Left, top, right and bottom in upright pixels")
    score: float


class Face(BaseModel):
    score: float
    streams: list[str]
    frames: list[Frame]


class Segment(BaseModel):
    start: float
    end: float
    face: int = Field(description="Its place in `faces`, from 0")
    score: float


class Coverage(BaseModel):
    seconds: float
    frames_examined: int
    longest_gap: float = Field(description="The most seconds in a row in which no frame was examined")


class Answer(BaseModel):
    """Whether a video or a picture is real or fake."""

    file: str
    model: str = Field(description="The version that handled this request", examples=["v3"])
    threshold: float
    verdict: Literal["fake", "real", "abstain"]
    score: float | None = Field(description="The probability of fake, if real and fake are equally common")
    reason: str
    faces: list[Face]
    segments: list[Segment] = Field(description="Where it looks forged")
    coverage: Coverage


class Explained(Answer):
    """The verdict, with each stream's scores over time, its inputs and heat maps."""

    explained: list[dict[str, Any]] = Field(description="Each face's streams, with pictures as data addresses")
    start: float = Field(description="The time stamp of the first frame, which a player may not count from")
    examined: list[float] = Field(description="The times of the frames that were examined")


class Problem(BaseModel):
    error: str


class Unreadable(Problem):
    file: str


class Job(BaseModel):
    id: str
    time: str
    file: str
    status: Literal["waiting", "running", "done", "failed"]
    progress: float = Field(description="From 0 to 1")
    result: Answer | Unreadable | None


class Index(BaseModel):
    model: str | None
    usage: str


class Label(BaseModel):
    label: Literal["real", "fake"] | None
    replaces: Literal["real", "fake"] | None = Field(None, description="The label that you saw. Another is a conflict")
    by: str = Field("", max_length=80)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    retry = {"headers": {"Retry-After": {"required": True, "schema": {"type": "integer"}}}}
    return {
        status: {"model": Problem, "description": MEANINGS[status], **(retry if status in (429, 503) else {})}
        for status in statuses
    }


MEANINGS = {
    400: "The request is malformed",
    401: "The token is missing or wrong",
    403: "It comes from another site's page, or from beyond loopback while no token is set",
    404: "There is no such thing",
    408: "The upload stalled",
    409: "Someone else has changed it meanwhile",
    413: "The upload is too large",
    429: "The queue is full",
    503: "No model is loaded, the service is short of disk or memory, or its remote is down",
}
UPLOAD_PROBLEMS = problems(400, 408, 413, 429, 503)
SCORING_PROBLEMS = problems(401, 403) | UPLOAD_PROBLEMS
SCORING_PROBLEMS |= {422: {"model": Unreadable, "description": "The file cannot be read"}}
FILE = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": FILE}}}}
