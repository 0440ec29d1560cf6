"""Read the history: what was live when, and each event in words."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from dateutil import parser

from reelgate.components.common.errors import ReelgateError, count
from reelgate.components.registry.registry import GOING_LIVE

Event = Mapping[str, Any]


def moment_of(text: str) -> datetime:
    """A day means its end, and a time without a zone this machine's."""
    end_of_day = datetime.now().replace(hour=23, minute=59, second=59, microsecond=0)
    try:
        # A date that begins with its year is read as ISO 8601 has it.
        orders = [False] if text.strip()[:4].isdigit() else [False, True]
        readings = {parser.parse(text, default=end_of_day, dayfirst=dayfirst) for dayfirst in orders}
        # Whatever is not typed comes from the default, which a second one shows.
        other = parser.parse(
            text, default=datetime(end_of_day.year, 1 + (end_of_day.month == 1), 1 + (end_of_day.day == 1))
        )
    except (ValueError, OverflowError):
        raise ReelgateError(f"--at: '{text}' is not a date. Write it like 2027-03-31 or '2027-03-31 14:00'.") from None
    if len(readings) > 1:
        first, second = (f"{reading:%Y-%m-%d}" for reading in sorted(readings))
        raise ReelgateError(f"--at: '{text}' can mean {first} or {second}. Write it as one of those.")
    if (moment := readings.pop()).date() != other.date():
        raise ReelgateError(f"--at: '{text}' names no day. Write it like 2027-03-31 or '2027-03-31 14:00'.")
    return (other if other.hour == moment.hour else moment).astimezone()


def until(history: Sequence[Event], moment: datetime) -> list[Event]:
    return [event for event in history if datetime.fromisoformat(event["time"]) <= moment]


def last_release(history: Sequence[Event]) -> Event | None:
    last = next(reversed(_turns(history)), None)
    return last if last and last["event"] in GOING_LIVE else None


def _turns(history: Sequence[Event]) -> list[Event]:
    """The events that changed production."""
    return [event for event in history if event["event"] in (*GOING_LIVE, "loss") and event["model"]]


def periods_live(history: Sequence[Event], version: str) -> list[tuple[str, str | None]]:
    """From when to when a version was in production. The last period may have no end."""
    releases = _turns(history)
    ends = [*(event["time"] for event in releases[1:]), None]
    periods = zip(releases, ends, strict=False)
    return [(event["time"], end) for event, end in periods if event["model"] == version and event["event"] != "loss"]


def in_words(event: Event) -> str:
    model, reason = event["model"], event["reason"]
    why = f": {reason}" if reason else ""
    match event["event"]:
        case "promote":
            over = f" in place of {event['replaced']}" if event["replaced"] else ""
            how = f" by OVERRIDE of the gate ({event['gate']})" if event["forced"] else ""
            return f"{model} went live{over}{how}: {reason}"
        case "rollback":
            return f"{event['replaced']} was withdrawn, and {model} is live again{why}"
        case "gate":
            return f"The gate said {event['gate']} for {model}: {reason}"
        case "trained" | "imported":
            return f"{model} was {event['event']}: {reason}"
        case "evaluation":
            return f"{model} on {event['dataset']}: {reason}"
        case "regression":
            return f"{model} does worse on {event['dataset']}: {reason}"
        case "drift":
            return f"The traffic of {model} {'has drifted' if event['measures'] else 'no longer drifts'}: {reason}"
        case "purge":
            used = f", which {', '.join(event['models'])} had been made from" if event["models"] else ""
            return f"Purged {', '.join(event['names'])} ({count(len(event['ids']), 'video')}{used}){why}"
        case "relabel":
            return f"{event['path']} was relabelled {event['label']} in {event['data']}{why}"
        case "shadow":
            return f"{model} {reason}"
    return reason
