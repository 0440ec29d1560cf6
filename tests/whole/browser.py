"""For the tests in Chromium. With REELGATE_SCREENSHOTS naming a folder, each page is saved there."""

import os
import shutil

import pytest
from playwright.sync_api import expect

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
TOKEN = "a-token-for-the-tests"
expect.set_options(timeout=60_000)


def look(page, name):
    """Wide and on a phone, where nothing may stick out."""
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("REELGATE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
    page.set_viewport_size({"width": 1200, "height": 800})


def upload(page, name, content):
    page.locator("#file").set_input_files({"name": name, "mimeType": "video/mp4", "buffer": content})
