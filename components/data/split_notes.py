"""Say why new videos are not in the split that was asked for, or were not divided by the shares."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from reelgate.components.common.errors import count
from reelgate.components.data.manifest import Video


def split_notes(new: Sequence[Video], earlier: Sequence[Video], history: Mapping[str, str]) -> Iterator[str]:
    """`earlier` are the other videos, and `history` has the splits from before the new ones were added."""
    # A holdout is named where several datasets would do.
    owners = {(v.group, v.split): v for v in sorted(earlier, key=lambda video: video.role == "holdout") if v.split}
    reasons = Counter(filter(None, (_reason(video, owners.get((video.group, video.split)), history) for video in new)))
    for reason, number in sorted(reasons.items()):
        yield f"{count(number, 'video')} {reason}"


def _reason(video: Video, peer: Video | None, history: Mapping[str, str]) -> str:
    if not video.split or video.role == "holdout" or video.split == video.given:
        return ""
    if video.given:
        return f"marked {video.given} went to {video.split}, since the dataset has no validation split of its own"
    if peer and peer.role == "holdout":
        return (
            f"went to test and will not be trained on, for sharing footage or people with the holdout "
            f"'{peer.dataset}'. To train on part of it, run 'reelgate data move {peer.dataset}'"
        )
    if peer:
        return f"went to {video.split}, where '{peer.dataset}' has the same footage or people"
    if any(history.get(tie) == video.split for tie in video.ties):
        return f"went back to {video.split}, the split that their footage had before"
    return ""
