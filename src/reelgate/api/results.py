"""What the API returns. The commonest fields are declared here; every other field of the JSON is there too."""

import io
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args, get_type_hints

if TYPE_CHECKING:
    import pandas as pd


class Result(dict[str, Any]):
    """The dictionary that the command prints with `--json`. Each field is also an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"There is no field '{name}'. The fields are: {', '.join(map(str, self))}")
        hint = get_type_hints(type(self)).get(name)
        kinds = (kind for kind in (hint, *get_args(hint)) if type(kind) is type and issubclass(kind, Result))
        return _wrapped(self[name], next(kinds, Result))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


def _wrapped(value: Any, kind: type[Result]) -> Any:
    if isinstance(value, list):
        return [_wrapped(item, kind) for item in value]
    return kind(value) if isinstance(value, dict) else value


def table(rows: list[dict[str, Any]]) -> "pd.DataFrame":
    """A nested field becomes a column such as `test.auc`."""
    import pandas as pd

    return pd.json_normalize(rows)


class Segment(Result):
    """A stretch of a video that looks forged."""

    start: float
    """In seconds."""
    end: float
    """In seconds."""
    face: int
    """Its place in the prediction's `faces`."""
    score: float
    """The probability that the stretch is fake."""


class Prediction(Result):
    """A verdict on one file."""

    file: str
    """The file, as you named it."""
    model: str
    """The version that scored it."""
    verdict: Literal["real", "fake", "abstain"]
    """`abstain` means that there is no usable face."""
    score: float | None
    """The probability that the file is fake, or None if the model abstains."""
    threshold: float
    """A score at or above this gives `fake`."""
    reason: str
    """The verdict in words."""
    segments: list[Segment]
    """Where it looks forged."""
    faces: list[Result]
    """Each face's `score`, and its `frames` with their `time`, `box` and `score`."""
    coverage: Result
    """How much was looked at: `seconds`, `frames_examined` and `longest_gap`."""


class Figures(Result):
    """How well a model did on some labelled videos."""

    auc: float | None
    """The area under the ROC curve, by video. It is None unless there are both real and fake videos."""
    auc_interval: list[float] | None
    """Its 95% interval, from resampling groups."""
    videos: int
    """The number of videos that got a score."""


class Evaluation(Figures):
    """A model's figures on one dataset."""

    model: str
    """The version."""
    rates: Result
    """`recall`, `false_positive_rate` and others at the model's threshold, each with a `value` and an `interval`."""
    notes: list[str]
    """What was left out, and why."""
    report: str
    """The path of the HTML report."""
    _csv: bytes  # as it was then, since a later evaluation replaces the file

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """A row for each video. `evaluation["scores"]` is the path of the same table as a CSV file."""
        import pandas as pd

        rows = pd.read_csv(io.BytesIO(self._csv), dtype=str, keep_default_na=False)
        return rows.assign(score=pd.to_numeric(rows["score"]))


class Decision(Result):
    """What the gate said of a model."""

    model: str
    """The version."""
    gate: Literal["pass", "fail", "insufficient"]
    """`insufficient` means that there is too little test data to tell."""
    reason: str
    """The rules that decided it, in words."""
    summary: list[str]
    """A few sentences for the person who signs the release off."""
    report: str
    """The path of the HTML report."""

    @property
    def rules(self) -> "pd.DataFrame":
        """A row for each rule, with its outcome, value and limit."""
        return table(self["rules"])


class Run(Decision):
    """The end of a retrain."""

    test: Figures
    """The model's figures on the test split."""
    promoted: bool
    """Whether this run put the model into production."""
    production: str | None
    """The version that is in production after it."""
    stages: dict[str, str]
    """For each stage of the pipeline, `ran` or `skipped`."""


class Comparison(Result):
    """Several models on the same videos."""

    videos: int
    """The number of videos, none of which any of the models has seen."""

    @property
    def models(self) -> "pd.DataFrame":
        """A row for each model, with its figures and its gains over the first."""
        return table(self["models"])


class Dataset(Result):
    """A dataset, and how it is split."""

    @property
    def rows(self) -> "pd.DataFrame":
        """A row for each video, with its label, group and split."""
        return table(self["rows"])


class History(Result):
    """What was trained, judged, released and found."""

    production: str | None
    """The version that was live at its end."""

    @property
    def events(self) -> "pd.DataFrame":
        """A row for each event, oldest first."""
        return table(self["events"])
