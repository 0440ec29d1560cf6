import json

import pytest

from reelgate.components.common.errors import ReelgateError
from reelgate.components.data.layouts.listing import Request
from reelgate.components.data.layouts.recognise import recognise
from tests.helpers import touch

CLEAN = "path,label,group,split\nclips/a.mp4,real,ann,train\nclips/é b.mp4,fake,7,test\n"
EXPECTED = [("a.mp4", "real", ("ann",), "train"), ("é b.mp4", "fake", ("d:7",), "test")]
ITEMS = [dict(zip(["path", "label", "group", "split"], row.split(","), strict=True)) for row in CLEAN.split("\n")[1:3]]


@pytest.fixture
def read(tmp_path):
    touch(tmp_path, "clips/a.mp4", "clips/é b.mp4")

    def run(content, name="list.csv", **request):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return recognise(Request("d", tmp_path / name, tmp_path, **request))

    return run


def rows(listing):
    return [(entry.path.name, entry.label, entry.keys, entry.given) for entry in listing.entries]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Clips for May; second try,,,\n\n" + CLEAN,
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("real", "REAL ").replace("fake", "Fake").replace("ann", "Ann").replace("test", "Testing"),
        CLEAN.replace("path,label", "File Name,Label"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("clips/", "C:\\Users\\me\\data\\Clips\\"),
        CLEAN.replace("clips/", "./clips/"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace(",7,", ",7.0,"),
        CLEAN.replace("label", "is_fake").replace("real", "FALSE").replace(",fake", ",1"),
        CLEAN + CLEAN,
        CLEAN.replace("split", "split,notes").replace("train", 'train,"two\nlines"'),
    ],
)
def test_a_manifest_as_people_save_it(read, text):
    assert rows(read(text)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.json", json.dumps(ITEMS)),
        ("m.json", json.dumps({"videos": ITEMS, "version": 2})),
        ("m.json", json.dumps({i["path"]: {k: v for k, v in i.items() if k != "path"} for i in ITEMS})),
        ("m.jsonl", "\n\n".join(map(json.dumps, ITEMS))),
    ],
)
def test_json_manifests(read, name, text):
    assert rows(read(text, name)) == EXPECTED


def test_numbers_as_labels_are_never_guessed(read):
    text = "path,label\nclips/a.mp4,1\nclips/é b.mp4,0\n"
    with pytest.raises(ReelgateError, match="line 2.*--fake-is"):
        read(text)
    assert [entry.label for entry in read(text, fake_is="0").entries] == ["real", "fake"]
    assert [entry.label for entry in read(text, fake_is="1").entries] == ["fake", "real"]


def test_absent_files_are_counted(read):
    listing = read(CLEAN + "clips/gone.mp4,real,,\n")
    assert (rows(listing), listing.absent) == (EXPECTED, 1)


def test_a_manifest_in_the_folder_is_used(read, tmp_path):
    read(CLEAN, "manifest.csv")
    assert rows(recognise(Request("d", tmp_path, tmp_path))) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("real", "maybe"), "line 2: 'maybe' is not a label"),
        (CLEAN.replace("real", ""), "line 2: the label is empty"),
        (CLEAN.replace("test", "later"), "line 3: 'later' is not a split"),
        (CLEAN + "clips/a.mp4,fake,ann,train\n", "line 4: a.mp4 is also at line 2"),
        (CLEAN + "clips/a,b.mp4,fake,ann,train\n", "line 4: more cells than columns"),
        (CLEAN.replace("ann", '"ann'), "Close its quotes"),
        (CLEAN.replace("split", "notes").replace("train", '"a note'), "Close its quotes"),
        (CLEAN.replace("path", "where"), "no header row"),
        (CLEAN.replace("group", "label"), "two columns called 'label'"),
        (CLEAN.replace("clips", "other"), "none of its files exists"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(read, content, cause):
    with pytest.raises(ReelgateError, match=f"list.csv.*{cause}"):
        read(content)
