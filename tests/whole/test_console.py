"""The console in Chromium."""

import csv

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from reelgate.components.data.clip_cache import ClipCache
from reelgate.components.data.store import Store
from reelgate.components.gate.measurements import judge
from reelgate.components.gate.promotion import _go_live, promote, rollback, set_shadow
from reelgate.components.registry.registry import Registry
from reelgate.components.settings.sections import read_settings
from reelgate.components.video.drawing import write_video
from reelgate.demo.footage import write_pair
from tests.helpers import add, all_frames, reelgate, talking, touch
from tests.support.servers import wait_for
from tests.support.toy import variant, watch
from tests.whole.browser import TOKEN, look, needs_chromium, upload

pytestmark = needs_chromium
MARKUP = "=1+<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def settings():
    return "serving: {workers: 1, keep_footage: true, random_share: 0, uncertain_within: 0}"


def test_a_wrong_token(console):
    page = console.browser.new_page()
    page.goto(console.url)
    page.get_by_label("API token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token is wrong.")
    look(page, "token")


def test_checking_a_video(console, page):
    look(page, "start")
    upload(page, "interview.mp4", (console.new / "fake/700.mp4").read_bytes())
    expect(page.get_by_role("heading", name="This looks fake")).to_be_visible()
    expect(page.locator(".boxes .fake rect")).to_be_visible()
    for stream in ("Spatial stream", "Temporal stream"):
        expect(page.locator("section", has_text=stream).get_by_alt_text("Heat map").first).to_be_visible()
    stage, box = (page.locator(part).bounding_box() for part in ("video", ".boxes rect"))
    assert abs(box["x"] + box["width"] / 2 - stage["x"] - stage["width"] / 2) < stage["width"] / 5

    timeline = page.get_by_role("slider", name="Score over time")
    timeline.click()
    middle = page.evaluate("document.querySelector('video').currentTime")
    assert middle == pytest.approx(0.48, abs=0.05)
    look(page, "check")
    timeline.press("ArrowRight")
    assert page.evaluate("document.querySelector('video').currentTime") > middle


def test_files_that_get_no_verdict(page, tmp_path):
    upload(page, MARKUP, b"words")
    expect(page.get_by_role("alert")).to_contain_text(f"{MARKUP}: it is not a video")
    look(page, "unreadable")
    write_video(tmp_path / "blank.mp4", [frame * 0 for frame in talking(0, 3)])
    upload(page, "blank.mp4", (tmp_path / "blank.mp4").read_bytes())
    expect(page.locator(".verdict")).to_contain_text("No usable face was found")


def test_a_still_gets_its_box(console, page, tmp_path):
    Image.fromarray(all_frames(console.new / "real/700.mp4")[0]).save(tmp_path / "still.png")
    page.locator("#file").set_input_files(tmp_path / "still.png")
    expect(page.get_by_alt_text("The picture that was scored")).to_be_visible()
    expect(page.locator(".boxes rect")).to_be_visible()


def test_models_and_datasets(console, page, tmp_path):
    touch(tmp_path, f"real/{MARKUP}.mp4")
    write_pair(tmp_path, 800)
    add(Store(console.workspace), "held", tmp_path, "holdout")
    watch(console.workspace, read_settings(console.workspace))
    Registry(console.workspace).record("failure", None, MARKUP)

    page.get_by_role("link", name="Models").press("Enter")
    expect(page.get_by_role("row", name="better than chance")).to_contain_text("pass")
    expect(page.get_by_text("The best of 40 combinations")).to_be_visible()
    expect(page.get_by_role("region", name="Models against datasets")).to_contain_text("held")
    expect(page.locator(".history li").first).to_contain_text(MARKUP)
    look(page, "models")

    page.get_by_role("link", name="Datasets").press("Enter")
    expect(page.get_by_text("120 videos in 60 groups: 60 real, 60 fake")).to_be_visible()
    page.get_by_text("1 video rejected").press("Enter")
    expect(page.get_by_text(f"{MARKUP}.mp4")).to_be_visible()
    expect(page.get_by_text("not audited")).to_be_visible()
    look(page, "datasets")

    write_pair(tmp_path / "more", 801)
    add(Store(console.workspace), "more", tmp_path / "more")
    expect(page.get_by_text("The data has changed since its audit")).to_be_visible()
    expect(page.get_by_text("clean", exact=True)).to_have_count(0)


def test_a_service_that_is_down(page):
    page.route("**/api/**", lambda route: route.abort())
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.unroute("**/api/**")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading", name="Versions")).to_be_visible()


def test_disagreements_are_labelled_by_keyboard_and_join_the_data(console, page):
    workspace = console.workspace
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    set_shadow(Registry(workspace), variant(workspace, threshold=1e-6))
    with httpx.Client(base_url=console.url, headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False) as client:
        wait_for(lambda: client.get("/api/status").json()["shadow"])
        for name in ("real/700.mp4", "fake/700.mp4", "real/701.mp4"):
            client.post("/predict", files={"file": (MARKUP, (console.new / name).read_bytes())}, timeout=60)
        wait_for(lambda: client.get("/api/status").json()["shadow"]["disagreed"] == 2)

    page.reload()
    expect(page.get_by_role("heading", name="Case 1 of 2")).to_be_visible()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    for key in "frkr":
        page.wait_for_timeout(700)  # a case cannot be labelled before it has been seen
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="2 cases labelled")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the list").press("Enter")
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [(row["file"], row["why"], row["label"]) for row in rows] == [(f"'{MARKUP}", "disagreement", "real")] * 2
    look(page, "review")
    page.get_by_role("button", name="Export as a dataset").press("Enter")
    expect(page.get_by_text("Exported 2 real and 0 fake")).to_be_visible()

    watch(workspace, read_settings(workspace))
    joined = [video for video in Store(workspace).current() if video.dataset == "reviewed"]
    assert [(video.label, video.role) for video in joined] == [("real", "train")] * 2
    reelgate("-C", workspace.root, "data", "purge", joined[0].id, "--yes")
    assert not list(workspace.root.rglob(f"{joined[0].id}*"))


def test_the_models_page_follows_releases_and_never_shows_a_failed_one_as_good(console, page):
    workspace, registry = console.workspace, Registry(console.workspace)
    page.get_by_role("link", name="Models").click()
    version = variant(workspace, threshold=0.999)
    judge(registry, version, policy := read_settings(workspace).policy, ClipCache(workspace))
    expect(page.locator(".advice").first).to_contain_text(f"Do not ship {version}")
    expect(page.locator(".faces img").first).to_be_visible()
    expect(page.get_by_role("row", name="Threshold")).to_contain_text("0.999")
    look(page, "sign-off")

    with registry.changing() as state:
        state["models"][version]["gate"]["outcome"] = "pass"
        state["history"] += state["history"][:1] * 250
    (weights := registry.folder(version) / "weights.safetensors").chmod(0o644)
    whole = weights.read_bytes()
    with registry.changing() as state:  # as if the disk failed just after the promotion's own check
        weights.write_bytes(b"")
        _go_live(state, "promote", version, "a trial", gate="pass", forced=False)
    expect(page.get_by_text("promoted, not loaded")).to_be_visible()
    expect(page.locator("#live .fail")).to_have_text("v1 is live, with a problem")
    expect(page.get_by_role("alert").last).to_contain_text("is damaged")
    expect(page.locator(".history li").first.locator(".pill.fail")).to_be_visible()
    assert page.locator(".history li").count() > 250
    look(page, "failed-swap")

    weights.write_bytes(whole)
    rollback(registry, "it failed")
    listed = page.locator("summary", has_text=version)
    expect(listed).to_contain_text("withdrawn")
    expect(listed).not_to_contain_text("gate: pass")
    expect(page.locator("#live")).to_have_text("v1 is live")
    promote(registry, version, policy, "to see the warning")
    expect(page.get_by_role("alert")).to_contain_text("overrode the gate")


def test_the_reports_fit_a_phone_and_raise_no_error(console, drawn):
    page, faults = console.browser.new_page(), []
    page.on("pageerror", faults.append)
    for command in (["audit", "v1"], ["explain", drawn / "fake/000.mp4", "--model", "v1"]):
        reelgate("-C", console.workspace.root, *command)
    for number, file in enumerate(sorted(console.workspace.reports.rglob("*.html"))):
        page.goto(file.as_uri())
        look(page, f"report-{number}-{file.parent.name[:20]}")
    assert not faults
