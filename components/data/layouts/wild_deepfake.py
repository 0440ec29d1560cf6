"""WildDeepfake: sequences of face crops, in tar shards or unpacked from them."""

import re
import tarfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest
from reelgate.components.common.progress import track
from reelgate.components.data.layouts.listing import Entry, Listing, Request
from reelgate.components.video.sequences import CROPS, pack_sequence

FOLDER = re.compile(r"(real|fake)_(train|test)", re.IGNORECASE)
SHARD = re.compile(r"(.+?)\.(tar\.gz|tgz|tar)")
FRAME = re.compile(r"\d+\.(png|jpg|jpeg)", re.IGNORECASE)
MAX_FRAME_BYTES = 64 * 2**20


def read(request: Request) -> Listing | None:
    entries: dict[tuple[Path, str, str], Entry] = {}  # a shard and its unpacked copy count once

    def add(folder: Path, shard: str, path: Path, pictures: Iterator[bytes]) -> None:
        if (folder, shard, path.name) not in entries and request.includes(path):
            packed = request.scratch / digest(str(path))
            pack_sequence(enumerate(pictures), packed, CROPS)
            label, split = folder.name.lower().split("_")
            entries[folder, shard, path.name] = Entry(
                path,
                label,
                "WildDeepfake" if label == "fake" else "",
                (f"wild:{label}_{split}/{shard}",),
                given=split if request.official else "",
                packed=packed,
            )

    unpacked: dict[Path, list[Path]] = defaultdict(list)
    for file in request.files:
        if FRAME.fullmatch(file.name) and len(file.parts) > 5 and FOLDER.fullmatch(file.parts[-5]):
            unpacked[file.parent].append(file)
    for sequence, frames in unpacked.items():
        pictures = (frame.read_bytes() for frame in sorted(frames, key=lambda frame: int(frame.stem)))
        add(sequence.parents[2], sequence.parts[-3], sequence, pictures)
    shards = [f for f in request.files if SHARD.fullmatch(f.name) and FOLDER.fullmatch(f.parent.name)]
    for shard in track(shards, "Unpacking shards", len(shards)):
        for inner, contents in _sequences(shard):
            add(shard.parent, shard.name.split(".")[0], shard / inner, contents)
    return Listing("wild-deepfake", list(entries.values()), True, archives=shards) if unpacked or shards else None


def _sequences(shard: Path) -> Iterator[tuple[PurePosixPath, Iterator[bytes]]]:
    """Frames are read into memory. No name from the archive is ever used to write a file."""
    try:
        with tarfile.open(shard) as archive:  # finds out whether it is compressed, whatever the name says
            folders: dict[PurePosixPath, list[tarfile.TarInfo]] = defaultdict(list)
            for member in archive:
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise tarfile.TarError(f"'{name}' points outside it")
                if member.size > MAX_FRAME_BYTES:
                    raise tarfile.TarError(f"'{name}' is over {MAX_FRAME_BYTES >> 20} MiB")
                if member.isreg() and FRAME.fullmatch(name.name):
                    folders[name.parent].append(member)
            for folder, members in folders.items():
                # Read in the archive's order, which is fast; play in the order of the unpadded numbers.
                frames = {int(Path(m.name).stem): f.read() for m in members if (f := archive.extractfile(m))}
                yield folder, (picture for _, picture in sorted(frames.items()))
    except (tarfile.TarError, EOFError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise ReelgateError(f"{shard} is not a usable archive: {cause}. Download it again, or remove it.") from None
