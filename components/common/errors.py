"""The errors that users see, as a message with no traceback."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence

DISK_FULL = (
    "The disk is full. Free some space, as with 'reelgate clean', and run the command again; finished work is kept."
)


class ReelgateError(Exception):
    """Something that the user can put right. The message names the cause and what to do."""


class LostError(ReelgateError):
    """Something that the workspace had stored is gone."""

    def __str__(self) -> str:
        return f"{self.args[0]}. Run 'reelgate recover', or in a new clone 'reelgate pull'."


class UnreadableError(ReelgateError):
    """A file that cannot be taken as a video or a picture."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


def suggest(word: str, valid: Iterable[str]) -> str:
    """The closest valid word as a question, or else all of them."""
    choices = sorted(valid)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def some(names: Sequence[str], most: int = 3) -> str:
    """A list short enough for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def short_paths(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest end that tells it from all the others."""
    tails = {path: [path.split("/", cut)[-1] for cut in range(path.count("/"), -1, -1)] for path in paths}
    ends = Counter(end for own in tails.values() for end in own)
    return {path: next((end for end in tails[path] if ends[end] == 1), path) for path in tails}


def first_line(error: Exception) -> str:
    """Of a library's error, to go inside a sentence."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160].rstrip(".:")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
