"""Folders that are named after their class, perhaps under or above train/, val/ and test/."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.data.layouts.words import (
    CONTAINERS,
    NOT_SAMPLES,
    OTHER,
    SPLIT_WORDS,
    Clarity,
    ClassName,
    class_named,
    split_named,
)


class Reading(NamedTuple):
    doubt: int
    label: str
    folder: Path


def read(request: Request) -> Listing:
    root = request.root
    if not request.media:
        raise ReelgateError(f"There are no videos or pictures in {root}. Name a folder that holds some.")
    tree = _Tree(request)
    described = cache(tree.describe)
    found = ((file, described(file.parent)) for file in request.media if request.includes(file))
    entries = [replace(entry, path=file) for file, entry in found if entry]
    if not entries and any(map(request.includes, request.media)):
        raise ReelgateError(
            f"The files in {root} have no labels. Put them in real/ and fake/ folders, list them in a manifest, "
            "or give --label if all are of one kind."
        )
    return Listing("folders", _tied_by_name(entries, request))


class _Tree:
    def __init__(self, request: Request) -> None:
        self.request, self.top = request, request.root if request.root.is_dir() else request.root.parent
        self.inside: dict[Path, set[str]] = defaultdict(set)
        for folder in {file.parent for file in request.media}:
            for step in self._steps(folder):
                self.inside[step.parent].add(step.name)
        self.classes = cache(self._classes)
        # training_real and training_fake are all of one dataset, and no split of it.
        self.splits_in_classes = len({split_named(n) for names in self.inside.values() for n in names} - {""}) > 1

    def describe(self, folder: Path) -> Entry | None:
        """What holds for every file in a folder."""
        steps = self._steps(folder)
        if any(
            s.name.lower() in NOT_SAMPLES and CONTAINERS & {n.lower() for n in self.inside[s.parent]} for s in steps
        ):
            return None
        if deciding := self._deciding(steps):
            label, below = deciding.label, [step for step in steps if deciding.folder in step.parents]
        else:  # beside a class, as with original/ and a folder for each method
            label, below = self.request.label, [step for step in steps if self.classes(step.parent)]
        if deciding and label == "fake" and self.request.label and len(self.inside[deciding.folder.parent]) > 2:
            below = [deciding.folder]  # Deepfakes, as one method among others
        names = [step.name for step in below if step.name.lower() not in CONTAINERS | SPLIT_WORDS.keys()]
        given = next(filter(None, map(self._split, reversed([*self._outer(), *steps]))), "")
        return (
            Entry(folder, label, names[0] if names and label == "fake" else "", given=given, as_told=not deciding)
            if label
            else None
        )

    def _deciding(self, steps: list[Path]) -> Reading | None:
        """A class has the other class beside it. A name that only looks like one, such as a dataset's, has not."""
        if not (readings := [found for step in [self.top, *steps] if (found := self._reading(step))]):
            return None
        best = min(reversed(readings), key=lambda reading: reading.doubt)
        for rival in (reading for reading in readings if reading.label != best.label):
            if rival.doubt == best.doubt or (rival.doubt == 1 and best.folder in rival.folder.parents):
                raise ReelgateError(
                    f"The files in {steps[-1]} are {best.label} by '{best.folder.name}', and {rival.label} by "
                    f"'{rival.folder.name}'. Which holds? Add the folder that has the two classes in it, leave these "
                    "out with --include, or list the files in a manifest."
                )
        return best

    def _reading(self, folder: Path) -> Reading | None:
        if folder == self.top:
            name = class_named(folder.name)
            return Reading(1, name.label, folder) if name and name.clarity == Clarity.PLAIN else None
        if not (name := (beside := self.classes(folder.parent)).get(folder.name)):
            return None
        opposite = [other.clarity for other in beside.values() if other.label == OTHER[name.label]]
        if opposite and max(name.clarity, min(opposite)) < Clarity.AMONG_OTHERS:
            return Reading(0, name.label, folder)
        if name.clarity == Clarity.PLAIN:
            return Reading(1, name.label, folder)
        if opposite and name.clarity == min(other.clarity for other in beside.values() if other.label == name.label):
            return Reading(2, name.label, folder)
        against_the_rest = name.clarity == Clarity.SYNONYM and self.request.label == OTHER[name.label]
        return Reading(3, name.label, folder) if against_the_rest and len(self.inside[folder.parent]) > 1 else None

    def _classes(self, parent: Path) -> dict[str, ClassName]:
        if (names := self.inside[parent]) == {"0", "1"} and not self._recognised(parent):
            if not (fake := self.request.fake_is):
                raise ReelgateError(
                    f"{parent} has the folders 0 and 1, and datasets differ on which is fake. "
                    "Give --fake-is 1 or --fake-is 0."
                )
            return {name: ClassName("fake" if name == fake else "real", Clarity.PLAIN) for name in names}
        return {name: found for name in names if (found := class_named(name))}

    def _recognised(self, folder: Path) -> bool:
        """Whether its files have a label already, so that numbers below it are only shards."""
        return bool(self.request.label) or any(map(self._reading, [self.top, *self._steps(folder)]))

    def _split(self, folder: Path) -> str:
        in_class = self.splits_in_classes and class_named(folder.name)
        return split_named(folder.name) if in_class else SPLIT_WORDS.get(folder.name.strip().lower(), "")

    def _steps(self, folder: Path) -> list[Path]:
        """From below the top down to this folder."""
        return [folder, *folder.parents][: len(folder.relative_to(self.top).parts)][::-1]

    def _outer(self) -> list[Path]:
        """A top that is called "test", or lies in such a folder, is a split only if another lies beside it."""
        return [
            folder
            for folder in ([self.top.parent, self.top] if self._reading(self.top) else [self.top])
            if folder.name.lower() in SPLIT_WORDS
            and any(other != folder and other.name.lower() in SPLIT_WORDS for other in folder.parent.iterdir())
        ]


def _tied_by_name(entries: list[Entry], request: Request) -> list[Entry]:
    """033_097 goes with the real 033. Crops show too little of a scene for a fake to be matched by its footage."""
    reals = {(e.given, e.path.name) for e in entries if e.label == "real" and e.path in request.recordings}

    def keys(entry: Entry) -> tuple[str, ...]:
        name = entry.path.name
        starts = (name[: end.start()] for end in re.finditer(r"[\W_]|$", name))
        source = next((start for start in starts if (entry.given, start) in reals), None)
        return (f"{request.dataset}:{entry.given}{'/' * bool(entry.given)}{source}",) if source else ()

    return [replace(entry, keys=keys(entry)) if entry.path in request.recordings else entry for entry in entries]
