"""A run's results as Prefect artifacts, for its page in Prefect's UI."""

import re
import string
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from reelgate.components.common.files import read_json
from reelgate.components.common.pages import figure
from reelgate.components.operations.links import page_url
from reelgate.components.registry.history import in_words
from reelgate.components.registry.registry import RANKING, Registry
from reelgate.components.settings.sections import NotifySettings

BEST = 50  # of a sweep's combinations


def retrain(registry: Registry, result: Mapping[str, Any], settings: NotifySettings) -> None:
    version, test = result["model"], result["test"]
    link = page_url(registry.workspace, registry.report(version), settings)
    heading = f"# {version}: {result['gate']}, test AUC {figure(test['auc'], test['auc_interval'])}"
    parts = [heading, *map(_text, result["summary"]), f"[The full report](<{link}>)"]
    create_markdown_artifact("\n\n".join(parts), "reelgate-sign-off", "Whether to ship the model")
    rules = [{name: rule[name] for name in ("name", "outcome", "value", "limit", "says")} for rule in result["rules"]]
    create_table_artifact(rules, "reelgate-gate", "The gate's rules")
    ranking = [
        {"detector": point["detector"], **point["values"], "auc": point["auc"], "loss": point["loss"]}
        for point in read_json(registry.folder(version) / RANKING)[:BEST]
    ]
    create_table_artifact(ranking, "reelgate-sweep", "The sweep's best combinations, on validation data")


def events(found: Sequence[Mapping[str, Any]]) -> None:
    """What a scheduled job has added to the history."""
    if found:
        lines = (f"- {_text(in_words(event))}" for event in found)
        create_markdown_artifact("\n".join(lines), "reelgate-events", "What this run found and did")


def drift(shifts: Sequence[Any]) -> None:
    if shifts:
        create_table_artifact([asdict(shift) for shift in shifts], "reelgate-drift", "Traffic against validation data")


def _text(sentence: str) -> str:
    """Names of files and methods are the user's, and must not be read as Markdown."""
    return re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", " ".join(sentence.split()))
