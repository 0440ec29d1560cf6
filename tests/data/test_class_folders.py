import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from tests.helpers import touch


def read(root, *folders, **request):
    touch(root, *(f"{folder}/a.mp4" for folder in folders))
    entries = recognise(Request("d", root, root.parent, **request)).entries
    found = {entry.path.parent.relative_to(root).as_posix(): entry for entry in entries}
    return [found[folder] for folder in folders]


@pytest.mark.parametrize(
    ("real", "fake"),
    [
        ("0_real", "1_fake"),
        ("1-Real", "0-Fake"),
        ("Real Videos", "FakeVideos"),
        ("videos_real", "videos_fake"),
        ("original", "manipulated"),
        ("bona_fide", "DeepFake"),
        ("not_fake", "fake"),
        ("nature", "ai"),
        ("DFD_original sequences", "DFD_manipulated_sequences"),
        ("real_vs_fake/real", "real_vs_fake/fake"),
        ("deepfakes/real", "deepfakes/fake"),
        ("fake/real", "fake/fake"),
        ("real/fake_smile", "fake/RealVisXL"),
        ("real/Deepfakes", "fake/original"),
    ],
)
def test_the_folder_with_the_other_class_beside_it_decides(tmp_path, real, fake):
    assert [entry.label for entry in read(tmp_path, real, fake)] == ["real", "fake"]


@pytest.mark.parametrize(
    "folders", [("real", "fake/original", "fake/swapped"), ("real", "fake/real"), ("fake/real",), ("0", "1")]
)
def test_two_readings_are_asked_about(tmp_path, folders):
    with pytest.raises(ReelgateError, match="Which holds|which is fake"):
        read(tmp_path, *folders)


def test_numbers_are_classes_when_told_and_shards_below_a_class(tmp_path):
    assert [entry.label for entry in read(tmp_path / "a", "0", "1", fake_is="0")] == ["fake", "real"]
    assert [entry.label for entry in read(tmp_path / "b", "real/0", "real/1")] == ["real", "real"]


def test_a_split_in_a_class_name_counts_only_beside_another_split(tmp_path):
    assert [entry.given for entry in read(tmp_path / "a", "training_real", "training_fake")] == ["", ""]
    assert [entry.given for entry in read(tmp_path / "b", "train_real", "test_fake")] == ["train", "test"]


def test_methods_beside_the_real_class_are_an_error_until_they_are_given_a_label(tmp_path):
    folders = ["original", "Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures"]
    with pytest.raises(ReelgateError, match="labels 2 videos and leaves out 3: Face2Face/a.mp4.*--label"):
        read(tmp_path, *folders)
    found = [(entry.label, entry.method) for entry in read(tmp_path, *folders, label="fake")]
    assert found == [("real", ""), *(("fake", method) for method in folders[1:])]


def test_every_file_is_added_or_counted_with_a_reason(tmp_path):
    touch(tmp_path, "real/a.mp4", "real/b.HEIC", "fake/videos/a.mp4", "fake/masks/a.mp4", "fake/videos/skip.mp4")
    touch(tmp_path, "loose.mp4", "real/more.zip", "README.md")
    listing = recognise(Request("d", tmp_path, tmp_path, include=["*[!p].mp4", "*.HEIC"]))
    assert {reason: [file.name for file in files] for reason, files in listing.left_out.items()} == {
        "as masks or landmarks": ["a.mp4"],
        "by --include": ["skip.mp4"],
        "for want of a label": ["loose.mp4"],
        "since the name is not that of a video or a picture": ["more.zip"],
    }
    assert len(listing.entries) == 3
