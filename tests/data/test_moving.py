import shutil

import pytest

from reelgate.components.common.errors import ReelgateError, short_paths
from reelgate.components.data.holdout_move import move
from reelgate.components.data.leaks import find_leaks
from tests.helpers import add, reelgate_json


@pytest.fixture
def holdout(store, drawn, tmp_path):
    """Twelve groups: eight with lip-sync, and four with a swap."""
    shutil.copytree(drawn / "real", tmp_path / "new/real")
    for number, fake in enumerate(sorted(drawn.glob("fake/*"))):
        (into := tmp_path / "new/fake" / ("Lip-Sync" if number < 8 else "swap")).mkdir(parents=True, exist_ok=True)
        shutil.copy(fake, into)
    add(store, "new", tmp_path / "new", "holdout")
    return tmp_path / "new"


def splits(store, dataset, method=None):
    return sorted(v.split for v in store.current() if v.dataset == dataset and method in (None, v.method))


def leaks(store):
    return list(find_leaks(videos := store.current(), {video.id for video in videos}))


def test_half_of_each_method_moves_in_whole_groups_and_stays_moved(store, holdout):
    moved = reelgate_json("-C", store.workspace.root, "data", "move", "new")
    assert (moved["dataset"], moved["videos"], moved["groups"]) == ("new-train", 12, 6)
    assert set(splits(store, "new-train")) == {"train", "val"}
    assert (splits(store, "new", "Lip-Sync"), splits(store, "new", "swap")) == (["test"] * 4, ["test"] * 2)
    assert not leaks(store)
    assert add(store, "new", holdout).notes == ["12 files left out because they were moved to 'new-train'"]


def test_by_method_also_after_some_were_added_as_training_data(store, holdout):
    note = add(store, "tried", holdout, include=["*/00[89].mp4"]).notes[-1]
    assert note.startswith("4 videos went to test and will not be trained on")
    assert note.endswith("'reelgate data move new'")
    with pytest.raises(ReelgateError, match="Did you mean 'lip-sync'"):
        move(store, "new", None, ["lipsync"])
    assert "has no swap left" in move(store, "new", None, ["SWAP"]).notes[0]
    assert (len(splits(store, "new-train")), "test" in splits(store, "tried"), leaks(store)) == (8, False, [])


@pytest.mark.parametrize("order", [("new", "tried"), ("tried", "new")])
def test_a_split_that_a_holdout_dictated_is_forgotten(store, holdout, order):
    add(store, "tried", holdout)
    for name in order:
        store.split_and_save([video for video in store.current() if video.dataset != name], "remove")
    add(store, "again", holdout)
    assert set(splits(store, "again")) == {"train", "val", "test"}


def test_paths_are_shortened_only_as_far_as_they_stay_apart():
    paths = ["/a/x/latentsync.mp4", "/a/y/latentsync.mp4", "/b/y/latentsync.mp4", "/a/x/other.mp4", "/a/x/other.mp4"]
    assert list(short_paths(paths).values()) == ["x/latentsync.mp4", paths[1][1:], paths[2][1:], "other.mp4"]
