"""The console's checks and its review, in Chromium, as an analyst would use them."""

import json
import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from tests.helpers import encode, partly_fake, talking
from tests.support.servers import wait_for
from tests.support.toy import HANGS
from tests.whole.browser import TOKEN, look, needs_chromium, upload

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def settings():
    return "serving: {workers: 1, keep_footage: true, random_share: 1, max_kept_gb: 0.0002}"


@pytest.fixture
def api(console):
    with httpx.Client(base_url=console.url, headers={"authorization": f"Bearer {TOKEN}"}, timeout=60) as client:
        yield client


def keep(api, *files):
    for case in api.get("/api/review").json()["cases"]:
        api.delete(f"/api/review/{case['id']}")
    for file in files:
        api.post("/predict", files={"file": (file.name, file.read_bytes())}).raise_for_status()


def test_a_result_has_segments_an_address_and_downloads_and_can_be_deleted(console, page, tmp_path):
    page.locator("#file").set_input_files(partly_fake(tmp_path / "interview.mp4", 20, (11, 16)))
    page.locator("button.segment").click()
    expect(page.locator(".boxes .fake rect")).to_be_visible()
    assert page.evaluate("document.querySelector('video').currentTime") == pytest.approx(13.5, abs=0.5)
    look(page, "partly-forged")
    assert not [path for path in console.workspace.traffic.glob("checks/*") if b"data:image" in path.read_bytes()]

    page.reload()
    expect(page.locator(".timeline .forged")).to_be_visible()
    expect(page.get_by_text("The service keeps no footage")).to_be_visible()
    saved = {}
    for name in ("a report", "JSON"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {name}").click()
        saved[name] = download.value.path().read_text()
    (segment,) = json.loads(saved["JSON"])["segments"]
    assert f"<td>{segment['start']:.1f} s" in saved["a report"]
    address = page.url
    page.get_by_role("button", name="Delete this result").click()
    expect(page.get_by_role("link", name="interview.mp4")).to_have_count(0)
    page.goto(address)
    expect(page.get_by_role("alert")).to_contain_text("no such job")


def test_several_files_are_a_queue_and_one_that_hangs_can_be_cancelled(console, page, tmp_path):
    (tmp_path / "stuck.mp4").write_bytes(bytes(HANGS))
    page.locator("#file").set_input_files(
        [tmp_path / "stuck.mp4", console.new / "fake/700.mp4", console.new / "real/701.mp4"]
    )
    expect(page.get_by_role("row", name="701.mp4")).to_contain_text("waiting")
    look(page, "queue")
    page.get_by_role("button", name="Cancel stuck.mp4").click()
    expect(page.get_by_role("row", name="700.mp4")).to_contain_text("fake")
    expect(page.get_by_role("row", name="701.mp4")).to_contain_text("real")
    page.get_by_role("link", name="700.mp4").click()
    expect(page.get_by_alt_text("Heat map").first).to_be_visible()


def test_a_client_that_leaves_frees_its_worker(console, api):
    with pytest.raises(httpx.ReadTimeout):
        api.post("/predict", files={"file": bytes(HANGS)}, timeout=1)
    assert api.post("/predict", files={"file": (console.new / "real/700.mp4").read_bytes()}).is_success


def test_what_the_browser_cannot_play_is_shown_from_frames_in_check_and_review(page, api, tmp_path):
    keep(api)
    page.locator("#file").set_input_files(encode(tmp_path / "old.avi", talking(5, 12), "mpeg4"))
    expect(page.get_by_alt_text("A frame of the video")).to_be_visible()
    expect(page.locator(".boxes rect")).to_be_visible()
    look(page, "frames")
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("heading", name="Case 1 of 1")).to_be_visible()
    expect(page.get_by_alt_text("A frame of the video")).to_be_visible()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
@pytest.mark.parametrize("name", ["late.mp4", "late.mkv"])
def test_time_stamps_that_do_not_start_at_zero(page, tmp_path, name):
    source = partly_fake(tmp_path / "a.mp4", 6, (4, 6))
    subprocess.run(
        ["ffmpeg", "-v", "error", "-i", source, "-c", "copy", "-output_ts_offset", "10", tmp_path / name], check=True
    )
    upload(page, name, (tmp_path / name).read_bytes())
    expect(page.locator(".boxes .real rect")).to_be_visible()
    page.locator("button.segment").click()
    wait_for(lambda: page.evaluate("document.querySelector('video').currentTime") == pytest.approx(15, abs=0.4), 30)
    expect(page.locator(".boxes .fake rect")).to_be_visible()


def test_slips_and_conflicts_in_the_review(console, page, api):
    def labels():
        return [case["label"] for case in api.get("/api/review").json()["cases"]]

    def shown(number):
        expect(page.get_by_role("heading", name=f"Case {number} of 3")).to_be_visible()
        expect(page.locator(".stage video")).to_be_visible()
        page.wait_for_timeout(400)

    keep(api, *sorted(console.new.glob("*/*.mp4"))[:3])
    page.get_by_role("link", name="Review").click()
    page.get_by_label("Your name").fill("first")
    shown(1)
    page.get_by_role("button", name="Fake").dblclick(delay=60)
    shown(2)
    assert labels() == ["fake", None, None]
    page.keyboard.press("u")
    shown(1)
    assert labels() == [None] * 3

    case = api.get("/api/review").json()["cases"][0]["id"]
    api.put(f"/api/review/{case}", json={"label": "real", "by": "second"})
    page.keyboard.press("f")
    expect(page.get_by_role("alert")).to_contain_text("second labelled it real meanwhile")
    look(page, "conflict")
    page.get_by_role("button", name="Export as a dataset").dblclick(delay=60)
    expect(page.get_by_text("Exported 1 real and 0 fake")).to_be_visible()
    record = json.loads((console.workspace.traffic / f"labels/{case}.json").read_text())
    assert [(entry["label"], entry["by"]) for entry in record["labels"]] == [
        ("fake", "first"),
        (None, "first"),
        ("real", "second"),
    ]


def test_a_full_review_says_so(page, api, tmp_path):
    keep(api, partly_fake(tmp_path / "large.mp4", 40))
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("alert")).to_contain_text("The review is full")


def test_a_token_that_has_changed_is_asked_for(page):
    page.evaluate("sessionStorage.setItem('token', 'the-old-one')")
    expect(page.get_by_label("API token")).to_be_visible()
