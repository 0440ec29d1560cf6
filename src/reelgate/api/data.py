"""Add, inspect, correct and erase data."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from reelgate.api.base import Base, Names, PathLike, one_of, several, within
from reelgate.api.process import isolated
from reelgate.api.results import Dataset, Result, table
from reelgate.components.common.errors import count
from reelgate.components.common.lock import locked
from reelgate.components.data.manifest import LABELS, of_dataset, summary
from reelgate.components.operations import listings
from reelgate.components.registry.registry import Registry

if TYPE_CHECKING:
    import pandas as pd

    from reelgate.components.data.store import Store


class DataMethods(Base):
    @isolated
    def init(self) -> bool:
        """Make the workspace. Returns false if it was one already."""
        from reelgate.components.operations.scaffold import init

        return init(self.path)

    @isolated
    def add(
        self,
        name: str,
        path: PathLike,
        *,
        role: Literal["train", "holdout"] | None = None,
        include: Names | None = None,
        label: Literal["real", "fake"] | None = None,
        fake_is: Literal[0, 1] | None = None,
        split: Literal["own", "groups", "official"] = "own",
        lists: PathLike | None = None,
        val_share: float = 0.2,
        test_share: float = 0.2,
        pictures: Literal["auto", "frames", "stills"] = "auto",
        dry_run: bool = False,
        wait: bool = False,
    ) -> Dataset:
        """Add a dataset, or more videos to one, from a folder or a manifest. The options are those of `data add`.

        If the workspace's folder does not exist yet, it is made.
        """
        one_of("role", role, "train", "holdout", None)
        one_of("label", label, *LABELS, None)
        one_of("fake_is", fake_is, 0, 1, None)
        one_of("split", split, "own", "groups", "official")
        one_of("pictures", pictures, "auto", "frames", "stills")
        within("val_share", val_share, 0.01, 0.45)
        within("test_share", test_share, 0.01, 0.45)
        if not self.path.exists():
            self.init()
        store, source = self._store(), Path(path).expanduser()
        from reelgate.components.data.add_dataset import add_dataset
        from reelgate.components.data.layouts.listing import Request
        from reelgate.components.gate import sample_size
        from reelgate.components.settings.sections import read_settings

        policy = read_settings(workspace := store.workspace).policy
        shares = {"train": 1 - val_share - test_share, "val": val_share, "test": test_share}
        with locked(workspace, "data add", wait), tempfile.TemporaryDirectory(dir=workspace.state) as scratch:
            request = Request(
                name,
                source.parent.resolve() / source.name if source.is_file() else source.resolve(),
                Path(scratch),
                several(include),
                label or "",
                "" if fake_is is None else str(int(fake_is)),
                split == "official",
                Path(lists) if lists else None,
                pictures,
            )
            added = add_dataset(store, request, role, ignore_given=split == "groups", shares=shares, dry_run=dry_run)
        everything = [*(video for video in store.current() if video.dataset != name), *added.videos]
        if too_small := sample_size.warning(everything, policy, test_share):
            added.notes.append(too_small)
        videos = of_dataset(store.as_audited(), name) if added.version else added.videos
        methods = Counter(video.method or "unnamed" for video in videos if video.fake)
        return Dataset(
            summary(videos)
            | {field: getattr(added, field) for field in ("layout", "new", "absent", "notes", "left_out")},
            version=added.version and added.version.name,
            methods=dict(sorted(methods.items())),
            rows=listings.video_rows(videos),
        )

    def datasets(self) -> "pd.DataFrame":
        """A row for each dataset, as `data list` gives."""
        return table(self._listing(listings.datasets))

    def versions(self) -> "pd.DataFrame":
        """A row for each version of the data."""
        return table(self._listing(listings.data_versions))

    @isolated
    def show(self, name: str) -> Dataset:
        """How a dataset is split, and what is set aside."""
        videos = of_dataset(self._store().as_audited(), name)
        return Dataset(summary(videos), rows=listings.video_rows(videos))

    @isolated
    def validate(self, name: str, *, wait: bool = False) -> Result:
        """Audit a dataset. The field `ok` is false if one of the `findings` would stop a retrain."""
        workspace = self._open()
        from reelgate.components.data.validation import validate_dataset
        from reelgate.components.settings.sections import read_settings

        settings = read_settings(workspace)
        found = validate_dataset(workspace, name, settings.audit, settings.sweep, wait)
        return Result(asdict(found), report=str(found.report))

    @isolated
    def where_used(self, file: PathLike) -> Result:
        """The `models` that were trained or validated on a video, given as a file, the end of its path, or its id."""
        registry = Registry(self._open())
        from reelgate.components.registry import lineage

        content_id = lineage.identify_used(registry, name := os.fspath(file))
        return Result(file=name, id=content_id, models=lineage.where_used(registry, content_id))

    @isolated
    def move(
        self, holdout: str, *, share: float | None = None, methods: Names = (), reason: str = "", wait: bool = False
    ) -> Result:
        """Take whole groups from a holdout into training: half of them, or all that have fakes of these methods."""
        within("share", 1 if share is None else share, 0.001, 1)
        with self._changing("data move", wait) as store:
            from reelgate.components.data.holdout_move import move

            moved = move(store, holdout, share, several(methods))
            words = f"{count(moved.videos, 'video')} went from '{holdout}' to '{moved.dataset}'"
            Registry(store.workspace).record("move", None, words + (f": {reason}" if reason else ""), dataset=holdout)
        return Result(asdict(moved), version=moved.version.name)

    @isolated
    def relabel(self, file: PathLike, label: Literal["real", "fake"], *, reason: str = "", wait: bool = False) -> str:
        """Correct a video's label. Returns the new version of the data."""
        one_of("label", label, *LABELS)
        with self._changing("data relabel", wait) as store:
            from reelgate.components.data.lookup import identify

            content_id = identify(videos := store.current(), os.fspath(file))
            version = store.relabel(content_id, label).name
            if wrong := next((video for video in videos if video.id == content_id and video.label != label), None):
                details = {"id": content_id, "path": wrong.path, "label": label, "data": version}
                Registry(store.workspace).record("relabel", None, reason, **details)
        return version

    @isolated
    def remove(self, name: str, *, wait: bool = False) -> str:
        """Take a dataset out of the current data. Earlier versions keep it. Returns the new version."""
        with self._changing("data remove", wait) as store:
            of_dataset(videos := store.current(), name)
            return store.split_and_save([video for video in videos if video.dataset != name], f"remove {name}").name

    @isolated
    def restore(self, version: str, *, wait: bool = False) -> str:
        """Go back to an earlier version of the data, such as `"d2"`. Returns the new version."""
        with self._changing("data restore", wait) as store:
            return store.restore(version).name

    @isolated
    def purge(
        self,
        *names: PathLike,
        reason: str = "",
        dry_run: bool = False,
        wait: bool = False,
        confirm: Callable[[dict], bool] | None = None,
    ) -> Result:
        """Erase files, groups or people everywhere and for good, and return the receipt. Try `dry_run` first.

        `confirm` is how the command line asks before it erases anything.
        """
        store = self._store()
        from reelgate.components.operations.takedown import purge

        with locked(store.workspace, "data purge", wait):
            return Result(purge(store, several(names), reason, dry_run, confirm))

    @contextmanager
    def _changing(self, purpose: str, wait: bool) -> Iterator["Store"]:
        store = self._store()
        from reelgate.components.data.erasure import secure

        with locked(store.workspace, purpose, wait):
            secure(store)
            yield store

    def _store(self) -> "Store":
        workspace = self._open()
        from reelgate.components.data.store import Store

        return Store(workspace)
