"""Messages and progress bars, on standard error.

A pipeline stage runs in a process of its own, whose output goes to the log. It appends its events to the file
that RELAY names, and the command that started it shows them.
"""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")
RELAY = "REELGATE_EVENTS"
QUIET_SECONDS = 15  # between progress lines where there is no terminal

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_bars: dict[str, Progress] = {}
_last_line: dict[str, float] = {}


def say(text: str, style: str = "") -> None:
    emit({"say": text, "style": style})


def advance(label: str, done: int, total: int) -> None:
    emit({"bar": label, "done": done, "total": total})


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    shown = 0.0
    if total:
        advance(label, 0, total)
    try:
        for done, item in enumerate(items, 1):
            if time.monotonic() - shown > 0.2 and done < total:
                shown = time.monotonic()
                advance(label, done, total)
            yield item
    finally:
        advance(label, total, total)


def emit(event: dict[str, Any]) -> None:
    if RELAY in os.environ:
        with Path(os.environ[RELAY]).open("a") as file:
            file.write(json.dumps(event) + "\n")
    else:
        listener(event)


def show(event: dict[str, Any]) -> None:
    if "say" in event:
        console.print(printable(event["say"]), style=event["style"])
    elif console.is_terminal:
        _draw_bar(event["bar"], event["done"], event["total"])
    elif event["done"] >= event["total"]:
        _last_line.pop(event["bar"], None)
    elif time.monotonic() - _last_line.setdefault(event["bar"], time.monotonic()) > QUIET_SECONDS:
        _last_line[event["bar"]] = time.monotonic()
        console.print(f"  {event['bar']}: {event['done']:,} of {event['total']:,}")


listener: Callable[[dict[str, Any]], None] = show  # the Python API passes the events to its caller


def printable(text: str) -> str:
    """File names can hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def clear() -> None:
    while _bars:
        _bars.popitem()[1].stop()


def _draw_bar(label: str, done: int, total: int) -> None:
    if done >= total or label not in _bars:
        clear()
    if done < total:
        if label not in _bars:
            columns = TextColumn(f"  {label}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
            bar = Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False)
            bar.add_task(label, total=total)
            bar.start()
            _bars[label] = bar
        _bars[label].update(_bars[label].task_ids[0], completed=done, total=total)
