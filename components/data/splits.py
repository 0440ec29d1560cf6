"""Give every new video a split, without moving any that has one.

A tie is something that videos can share and that must not be in two splits: an id, a key such as a person's name,
or the number of a cluster of near-duplicates.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from scipy.cluster.hierarchy import DisjointSet

from reelgate.components.data.manifest import LABELS, SPLITS, Video
from reelgate.components.data.stratify import Group, Stratum, stratify

SHARES = {"train": 0.6, "val": 0.2, "test": 0.2}
ATTEMPTS = 16  # at dividing people, of which the one that loses the fewest fakes is taken
BORROWED = "borrowed"  # in the history: it was tested on only because a holdout had the same footage

JOINS = "leak: it shares footage or a group with videos in two splits"
IN_TRAINING = "leak: it shares footage or a group with training or validation videos"
CROSSES = "crossing: its two people are in different splits"
DISPUTED = "label: the same bytes are labelled both real and fake"

SplitsOf = dict[Hashable, set[str]]  # for each tie, the splits that it is in


def assign(
    videos: Sequence[Video],
    clusters: Mapping[str, int],
    history: Mapping[str, str],
    shares: Mapping[str, float] = SHARES,
) -> list[Video]:
    """The same videos with `split`, `aside`, `group` and `twin` filled in.

    `clusters` gives the same number to ids of the same footage. `history` has the splits that ids and keys had
    before, so that a video which left and came back, or its copy, returns to where it was.
    """
    videos = _honour_given(_set_aside_unusable(videos))
    if any(not video.split and not video.aside for video in videos):
        settled = {video.keys for video in videos if video.split}
        divides_people = any(video.donor and video.keys not in settled for video in videos)
        attempts: Iterable[list[Video]] = (
            _Placement(videos, clusters, history).finish(shares, seed)
            for seed in range(ATTEMPTS if divides_people else 1)
        )
        if divides_people and _swap_chains_fit(videos, shares):  # then nobody need be parted from their donors
            attempts = chain([_Placement(videos, clusters, history, with_donors=True).finish(shares, 0)], attempts)
        videos = max(attempts, key=lambda attempt: _scarcest_fakes(attempt, shares))
    return _name_groups(videos, clusters)


def updated_history(videos: Sequence[Video], history: Mapping[str, str]) -> dict[str, str]:
    """The history with these videos in it. Splits that a user or a holdout dictated are not ours to remember."""
    splits, held_out = dict(history), {video.group for video in videos if video.role == "holdout" and video.split}
    for video in videos:
        if video.split and not video.given and video.role == "train":
            for tie in [video.id, *video.people]:
                borrowed = (
                    video.split == "test" and history.get(tie, BORROWED if video.group in held_out else "") == BORROWED
                )
                splits[tie] = BORROWED if borrowed else video.split
    return splits


def _set_aside_unusable(videos: Sequence[Video]) -> list[Video]:
    labels = defaultdict(set)
    for video in videos:
        labels[video.id].add(video.label)
    result = []
    for video in videos:
        aside = f"unreadable: {video.problem}" if video.problem else DISPUTED if labels[video.id] == set(LABELS) else ""
        result.append(replace(video, split="", aside=aside) if aside or video.aside else video)
    return result


def _honour_given(videos: Sequence[Video]) -> list[Video]:
    """Place what the user placed, except training videos from which validation has to be carved."""
    with_val = {video.dataset for video in videos if video.given == "val"}
    return [
        replace(video, split=video.given)
        if video.given and not video.split and not video.aside and (video.given != "train" or video.dataset in with_val)
        else video
        for video in videos
    ]


class _Placement:
    def __init__(
        self,
        videos: Sequence[Video],
        clusters: Mapping[str, int],
        history: Mapping[str, str],
        with_donors: bool = False,
    ) -> None:
        self.videos, self.clusters, self.with_donors = list(videos), clusters, with_donors
        self.splits: SplitsOf = defaultdict(set)
        for video in self.videos:
            for tie in [*self._ties(video), video.donor] if video.split else ():
                self.splits[tie].add(video.split)
        self.past: SplitsOf = defaultdict(set)
        for tie, split in history.items():
            if split != BORROWED:
                self.past[tie].add(split)
                self.past[clusters.get(tie)].add(split)
        self.groups = DisjointSet()
        self.reach: SplitsOf = {}  # the splits that each group of new videos touches, by its root

    def finish(self, shares: Mapping[str, float], seed: int) -> list[Video]:
        new = [row for row, video in enumerate(self.videos) if not video.split and not video.aside]
        # Those with the least freedom first, and a video that ties others together after those others.
        new.sort(key=lambda row: (len(_allowed(v := self.videos[row])), len(v.ties), v.fake, v.id, v.path))
        for row in new:
            self._admit(row)
        members = defaultdict(list)
        for row in new:
            if not self.videos[row].split and not self.videos[row].aside:
                members[self.groups[self.videos[row].id]].append(row)
        free = [root for root in members if not self.reach[root]]
        for root in members.keys() - free:
            self._place(members[root], *self.reach[root])
        random.Random(seed).shuffle(free)
        chosen = stratify([self._group(members[root]) for root in free], self._sizes(), shares)
        for root, split in zip(free, chosen, strict=True):
            self._place(members[root], split)
        self._set_aside_crossing(new)
        return self.videos

    def _ties(self, video: Video) -> list[Hashable]:
        ties = [video.id, *video.people] if self.with_donors else video.ties
        return [*ties, self.clusters[video.id]] if video.id in self.clusters else [*ties]

    def _touched(self, tie: Hashable, video: Video) -> set[str]:
        if tie in self.groups:
            return self.reach[self.groups[tie]]
        ours_to_place = video.role == "train" and not video.given
        return self.splits.get(tie) or (self.past.get(tie, set()) if ours_to_place else set())

    def _admit(self, row: int) -> None:
        video = self.videos[row]
        ties = self._ties(video)
        touched = set().union(*(self._touched(tie, video) for tie in ties))
        if video.role == "holdout":
            touched.add("test")
        if video.given and "test" in touched:  # the user's own leak, which the audit reports
            self._place([row], video.given)
        elif len(touched) > 1:
            self.videos[row] = replace(video, aside=IN_TRAINING if video.role == "holdout" else JOINS)
        else:
            for tie in ties:
                self.groups.add(tie)
                self.groups.merge(tie, video.id)
            self.reach[self.groups[video.id]] = touched

    def _group(self, rows: list[int]) -> Group:
        videos = [self.videos[row] for row in rows]
        return Group(Counter((v.dataset, v.label) for v in videos), min(map(_allowed, videos), key=len))

    def _sizes(self) -> dict[str, Counter[Stratum]]:
        return {
            split: Counter((v.dataset, v.label) for v in self.videos if v.split == split and v.role == "train")
            for split in SPLITS
        }

    def _place(self, rows: list[int], split: str) -> None:
        for row in rows:
            video = self.videos[row]
            self.videos[row] = replace(video, split=split if split in _allowed(video) else video.given)
            for tie in video.ties:
                self.splits[tie].add(self.videos[row].split)

    def _set_aside_crossing(self, new: list[int]) -> None:
        for row in new:
            video = self.videos[row]
            if video.donor and video.split:
                # Someone who is only ever a donor belongs to the first split that uses their face.
                splits = self.splits[video.donor] = self._donor_splits(video) or {video.split}
                if not splits & {video.split} and not (video.given and "test" in splits):
                    self.videos[row] = replace(video, split="", aside=CROSSES)

    def _donor_splits(self, video: Video) -> set[str]:
        return self.splits.get(video.donor) or self._touched(video.donor, video)


def _allowed(video: Video) -> tuple[str, ...]:
    return ("test",) if video.role == "holdout" else ("train", "val") if video.given else SPLITS


def _swap_chains_fit(videos: Sequence[Video], shares: Mapping[str, float]) -> bool:
    """Whether the people whom swaps chain together always fit into the smallest split."""
    chains, new = DisjointSet(), [video for video in videos if not video.split and not video.aside]
    for video in new:
        for tie in [video.id, *video.people]:
            chains.add(tie)
            chains.merge(tie, video.id)
    return max(Counter(chains[video.id] for video in new).values()) <= len(videos) * min(shares.values())


def _scarcest_fakes(videos: Sequence[Video], shares: Mapping[str, float]) -> float:
    """The number of fakes in the split that has the fewest for its share, divided by that share."""
    fakes = Counter(video.split for video in videos if video.fake)
    return min(fakes[split] / shares[split] for split in SPLITS)


def _name_groups(videos: Sequence[Video], clusters: Mapping[str, int]) -> list[Video]:
    groups = DisjointSet()
    copies: dict[int, dict[str, str]] = defaultdict(dict)  # one id in each split, for each footage
    for video in videos:
        if video.split:
            cluster = clusters.get(video.id)
            for tie in [*video.ties, *([] if cluster is None else [(cluster, video.split)])]:
                groups.add(tie)
                groups.merge(tie, video.id)
            if cluster is not None:
                copies[cluster].setdefault(video.split, video.id)
    names: dict[Hashable, tuple[bool, str]] = {}
    for video in videos:
        if video.split:
            root = groups[video.id]
            names[root] = min(_name(video), names.get(root, _name(video)))
    result = []
    for video in videos:
        group = names[groups[video.id]] if video.split else _name(video)
        # We never put copies in two splits, so only a given split can have done so.
        others = copies.get(clusters.get(video.id, -1), {}) if video.given and video.split else {}
        twin = next((other for split, other in others.items() if split != video.split), "")
        result.append(replace(video, group=group[1], twin=twin))
    return result


def _name(video: Video) -> tuple[bool, str]:
    """A group is named after the first of its keys, or else of its ids."""
    return not video.keys, min(video.keys.splitlines(), default=video.id[:12])
