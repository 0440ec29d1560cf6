import json
from collections import Counter, defaultdict
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelgate.components.data import leaks
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from reelgate.components.data.manifest import LABELS, SPLITS
from reelgate.components.data.splits import CROSSES, DISPUTED, IN_TRAINING, JOINS, assign, updated_history
from tests.helpers import touch, video

keys = st.sampled_from([f"k{n}" for n in range(14)])
rows = st.tuples(st.sampled_from(LABELS), st.lists(keys, max_size=2), st.just("") | keys, st.integers(0, 60))


def build(drawn_rows):
    videos = [video(f"v{n}", label, "\n".join(own), donor=donor) for n, (label, own, donor, _) in enumerate(drawn_rows)]
    return videos, {f"v{n}": row[3] for n, row in enumerate(drawn_rows)}


def splits_by_tie(videos, clusters):
    splits = defaultdict(set)
    for v in videos:
        for tie in [*v.ties, ("group", v.group), v.donor or v.id, clusters.get(v.id, v.id)] if v.split else ():
            splits[tie].add(v.split)
    return splits


def pairs(number, **fields):
    return [video(f"{label}{n}", label, f"g{n}", **fields) for n in range(number) for label in LABELS]


def leaking(videos):
    return list(leaks.find_leaks(videos, {video.id for video in videos}))


@given(st.lists(rows, min_size=1, max_size=40), st.integers(1, 12))
def test_nothing_is_in_two_splits_and_nothing_moves_as_data_arrives(drawn_rows, step):
    videos, clusters = build(drawn_rows)
    placed, history = [], {}
    for start in range(0, len(videos), step):
        before = {v.id: v.split for v in placed if v.split}
        placed = assign(placed + videos[start : start + step], clusters, history)
        history = updated_history(placed, history)
        assert all(len(splits) == 1 for splits in splits_by_tie(placed, clusters).values())
        assert all(bool(v.split) != bool(v.aside) for v in placed)
        assert before.items() <= {v.id: v.split for v in placed}.items()


@given(st.lists(rows, min_size=1, max_size=30), st.randoms(use_true_random=False))
def test_the_order_of_the_files_does_not_matter(drawn_rows, random):
    videos, clusters = build(drawn_rows)
    shuffled = random.sample(videos, len(videos))
    assert set(assign(videos, clusters, {})) == set(assign(shuffled, clusters, {}))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=12))
def test_each_split_has_both_classes_whenever_that_is_possible(groups):
    videos = [
        video(f"{g}{label}{n}", label, f"g{g}")
        for g, sizes in enumerate(groups)
        for label, size in zip(LABELS, sizes, strict=True)
        for n in range(size)
    ]
    filled = {(v.split, v.label) for v in assign(videos, {}, {})}
    possible = all(sum(bool(sizes[kind]) for sizes in groups) >= 3 for kind in (0, 1))
    assert (len(filled) == 6) == possible


def test_the_shares():
    assert Counter(v.split for v in assign(pairs(50), {}, {})) == {"train": 60, "val": 20, "test": 20}


def test_a_video_that_would_join_two_splits_is_set_aside():
    placed = assign(pairs(10), {}, {})
    train, test = (next(v for v in placed if v.split == split) for split in ("train", "test"))
    new = [video("bridge", "fake", f"{train.keys}\n{test.keys}"), video("copy"), video("more", "fake", train.keys)]
    *old, bridge, copy, more = assign(placed + new, {train.id: 0, test.id: 0, "copy": 0}, {})
    assert (bridge.aside, copy.aside, more.split) == (JOINS, JOINS, "train")
    assert old == placed


def test_a_test_video_that_left_comes_back_as_test_and_so_does_its_copy():
    placed = assign([replace(v, keys="") for v in pairs(10)], {}, {})
    first, second = [v.id for v in placed if v.split == "test"][:2]
    again = assign([video(first), video("copy")], {second: 0, "copy": 0}, updated_history(placed, {}))
    assert [v.split for v in again] == ["test", "test"]


def test_a_given_split_is_honoured_and_validation_is_carved_from_training():
    videos = [replace(v, given="test" if n < 6 else "train") for n, v in enumerate(pairs(11))]
    placed = assign(videos, {}, {})
    assert Counter((v.given, v.split) for v in placed) == {
        ("test", "test"): 6,
        ("train", "val"): 4,
        ("train", "train"): 12,
    }
    with_val = [replace(v, given=SPLITS[n // 2 % 3]) for n, v in enumerate(pairs(9))]
    assert all(v.split == v.given for v in assign(with_val, {}, {}))


@pytest.mark.parametrize(
    ("second", "clusters", "words"),
    [
        (video("b", id="a"), {}, "same bytes"),
        (video("b"), {"a": 1, "b": 1}, "same footage"),
        (video("b", keys="ann", dataset="other"), {}, "group ann"),
        (video("b", donor="ann"), {}, "group ann"),
    ],
)
def test_a_leak_in_a_given_split_is_kept_and_named(second, clusters, words):
    placed = assign([video("a", keys="ann", given="test"), replace(second, given="train")], clusters, {})
    (finding,) = leaking(placed)
    assert words in finding.message
    assert sorted(finding.files) == ["/a", "/b"]


def test_a_holdout_is_never_trained_on():
    placed = assign(pairs(10), {}, {})
    trained = next(v for v in placed if v.split == "train")
    held = [video("h1", keys=trained.keys, role="holdout"), video("h2", keys="new", role="holdout")]
    *_, shared, fresh, later = assign([*assign(placed + held, {}, {}), video("t", keys="new")], {}, {})
    assert (shared.aside, fresh.split, later.split) == (IN_TRAINING, "test", "test")


def test_the_same_bytes_with_two_labels_are_set_aside():
    assert {v.aside for v in assign([video("a"), video("b", "fake", id="a")], {}, {})} == {DISPUTED}


def at_full_size(root, names, **request):
    touch(root, *names)
    entries = recognise(Request("d", root, root, **request)).entries
    return assign(
        [video(str(e.path), e.label, "\n".join(e.keys), donor=e.donor, given=e.given) for e in entries], {}, {}
    )


def test_celeb_df_at_full_size(samples, tmp_path):
    names = (samples / "lists/celeb-df-v2-files.txt").read_text().split()
    placed = at_full_size(tmp_path, names)
    people = defaultdict(set)
    for v in placed:
        for person in v.path.split("/")[-1].split("_")[:-1] if v.split else ():
            people[person].add(v.split)
    assert (len(placed), max(map(len, people.values()))) == (6229, 1)
    assert {(v.label, v.aside) for v in placed if not v.split} == {("fake", CROSSES)}
    sizes = Counter((v.split, v.label) for v in placed)
    assert min(sizes[split, label] for split in SPLITS for label in LABELS) > 100
    assert not leaking(placed)
    assert len(leaking(at_full_size(tmp_path, [], official=True, lists=samples / "celeb-df"))) > 50


def test_faceforensics_at_full_size(samples, tmp_path):
    lists = samples / "lists/faceforensics-splits"
    names = [
        name
        for split in SPLITS
        for pair in json.loads((lists / f"{split}.json").read_text())
        for a, b in (pair, pair[::-1])
        for name in [
            f"original_sequences/youtube/c23/videos/{a}.mp4",
            *(f"manipulated_sequences/{m}/c23/videos/{a}_{b}.mp4" for m in ("Deepfakes", "FaceSwap")),
        ]
    ]
    placed = at_full_size(tmp_path, names)
    assert Counter(v.split for v in placed) == {"train": 1800, "val": 600, "test": 600}
    assert len({v.group for v in placed}) == 500
    official = at_full_size(tmp_path, [], official=True, lists=lists)
    assert Counter(v.split for v in official) == {"train": 2160, "val": 420, "test": 420}
    assert not leaking(placed) + leaking(official)


def test_a_dfdc_part_at_full_size(samples, tmp_path):
    text = (samples / "lists/dfdc-part-0/metadata.json").read_text()
    (tmp_path / "metadata.json").write_text(text)
    records = json.loads(text)
    split = {v.path.split("/")[-1]: v.split for v in at_full_size(tmp_path, records)}
    assert all(split[name] == split[record["original"] or name] for name, record in records.items())
    assert (len(split), set(split.values())) == (len(records), set(SPLITS))


def test_people_who_swap_faces_in_small_circles_stay_together():
    reals = [video(f"r{n}", keys=f"p{n}") for n in range(10)]
    fakes = [video(f"f{n}", "fake", keys=f"p{n}", donor=f"p{n ^ 1}") for n in range(10)]
    splits = Counter(placed.split for placed in assign([*reals, *fakes], {}, {}))
    assert splits == {"train": 12, "val": 4, "test": 4}
