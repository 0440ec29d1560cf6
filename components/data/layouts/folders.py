"""Plain real/ and fake/ folders, perhaps under or above train/, val/ and test/."""

from pathlib import Path

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import LABEL_WORDS, SPLIT_WORDS, Entry, Listing, Request


def read(request: Request) -> Listing:
    root = request.root
    if not request.media:
        raise ReelgateError(f"There are no videos or pictures in {root}. Name a folder that holds some.")
    outer = _outer_folders(root if root.is_dir() else root.parent)
    entries = []
    for file in request.media:
        names = [*outer, *file.relative_to(root).parts[:-1]]
        words = [name.strip().lower() for name in names]
        labelled = [place for place, word in enumerate(words) if word in LABEL_WORDS]
        label = LABEL_WORDS[words[labelled[-1]]] if labelled else request.label
        given = next((SPLIT_WORDS[word] for word in reversed(words) if word in SPLIT_WORDS), "")
        below = names[labelled[-1] + 1 :] if labelled and label == "fake" else []
        method = next((name for name in below if name.lower() not in SPLIT_WORDS), "")
        if label:
            entries.append(Entry(file, label, method, given=given))
    if not entries:
        raise ReelgateError(
            f"The files in {root} have no labels. Put them in real/ and fake/ folders, list them in a manifest, "
            "or give --label if all are of one kind."
        )
    return Listing("folders", entries)


def _outer_folders(root: Path) -> list[str]:
    """The root's own name and its parent's, where they say something about the files.

    A folder called "test" is a split only if another split lies beside it.
    """
    folders = [root.parent, root] if root.name.lower() in LABEL_WORDS else [root]
    return [
        folder.name
        for folder in folders
        if (folder == root and folder.name.lower() in LABEL_WORDS) or _is_one_of_several_splits(folder)
    ]


def _is_one_of_several_splits(folder: Path) -> bool:
    return folder.name.lower() in SPLIT_WORDS and any(
        other != folder and other.name.lower() in SPLIT_WORDS for other in folder.parent.iterdir()
    )
