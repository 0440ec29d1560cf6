"""Verdicts on many files. Each is read in a worker process, and a batch that was stopped goes on where it was."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from reelgate.components.common.errors import ReelgateError
from reelgate.components.common.files import digest, read_json, write_json
from reelgate.components.common.origins import require_network
from reelgate.components.common.parallel import MOST_WORKERS, cores
from reelgate.components.common.walking import walk
from reelgate.components.common.worker_processes import Crash, in_processes
from reelgate.components.common.workspace import CARD
from reelgate.components.inference.bundle import Bundle
from reelgate.components.inference.predictor import Predictor
from reelgate.components.inference.probe import vouch_for
from reelgate.components.video.source import STILL_SUFFIXES, VIDEO_SUFFIXES

Answer = dict[str, Any]


def files_in(names: Sequence[str]) -> list[str]:
    """A folder stands for the videos and pictures below it."""
    files = []
    for name in names:
        if not Path(name).is_dir():
            files.append(name)
        elif found := sorted(f for f in walk(Path(name)) if f.suffix.lower() in VIDEO_SUFFIXES | STILL_SUFFIXES):
            files += map(str, found)
        else:
            raise ReelgateError(f"There are no videos or pictures in {name}. Name files, or a folder that holds some.")
    return files


def predict_all(folder: Path, version: str, files: Sequence[str], caches: Path) -> Iterator[Answer]:
    require_network(version, read_json(folder / CARD))
    key = vouch_for(folder, partial(_predictor, folder, version), caches)
    if len(files) == 1:  # no other file can suffer from a crash, and a worker takes seconds to start
        yield _predictor(folder, version).predict(Path(files[0]), files[0])
        return
    _predictor.cache_clear()
    kept = [caches / "scores" / key / f"{digest(version, _stamp(file))}.json" for file in files]
    known = [place.exists() for place in kept]
    left = (file for file, done in zip(files, known, strict=True) if not done)
    fresh = in_processes(partial(_answer, folder, version), left, min(cores(), MOST_WORKERS))
    for file, place, done in zip(files, kept, known, strict=True):
        answer = read_json(place) if done else next(fresh)
        if isinstance(answer, Crash):
            answer = {"error": f"{file}: {answer.cause}"}
        elif not done and "error" not in answer:
            write_json(place, {name: value for name, value in answer.items() if name != "file"})
        yield {"file": file} | answer


def _stamp(file: str) -> tuple[Any, ...]:
    with suppress(OSError):
        return str(Path(file).resolve()), (status := Path(file).stat()).st_size, status.st_mtime_ns, status.st_ctime_ns
    return (file,)


@cache
def _predictor(folder: Path, version: str) -> Predictor:
    return Predictor(Bundle.load(folder), version)


def _answer(folder: Path, version: str, file: str) -> Answer:
    torch.set_num_threads(1)
    return _predictor(folder, version).predict(Path(file), file)
