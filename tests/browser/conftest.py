import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def context(browser):
    """Fails the test if a script breaks or a page goes against its content security policy."""
    problems = []
    with browser.new_context(timezone_id="Europe/Lisbon") as made:
        made.on("weberror", lambda error: problems.append(str(error.error)))
        made.on("console", lambda message: "Security Policy" in message.text and problems.append(message.text))
        yield made
    assert problems == []


@pytest.fixture
def visit(context):
    def open_page(house, path):
        context.add_cookies([{"name": name, "value": value, "url": house.url} for name, value in house.cookies.items()])
        page = context.new_page()
        page.goto(house.url + path)
        return page

    return open_page
