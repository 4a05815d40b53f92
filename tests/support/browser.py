"""Chromium, and the checks that every page must pass."""

import os
import shutil
from pathlib import Path

WIDE = {"width": 1280, "height": 900}
NARROW = {"width": 360, "height": 740}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def chromium_path():
    # The shell draws no window around a page, which makes the tests much quicker.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return os.environ.get("TRIANGLE_TEST_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def check_page(page, name):
    """No accessibility fault and no sideways scrolling, wide or narrow. Set TRIANGLE_SCREENSHOTS to keep pictures."""
    from axe_playwright_python.sync_playwright import Axe

    for label, size in (("narrow", NARROW), ("wide", WIDE)):
        page.set_viewport_size(size)
        if folder := os.environ.get("TRIANGLE_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{label}.png", full_page=True)
        overflow = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
        assert overflow <= 0, f"{name} scrolls sideways when {label}"
    violations = Axe().run(page).response["violations"]
    assert not [(name, fault["id"], [node["html"] for node in fault["nodes"]][:3]) for fault in violations]


def press_when_ready(page, key):
    """A new question ignores keys for a moment. Skip that wait, which a reader would not notice."""
    page.evaluate("document.getAnimations().forEach(animation => animation.finish())")
    page.keyboard.press(key)
