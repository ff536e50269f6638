"""A real browser for the tests of pages."""

import shutil

import pytest


@pytest.fixture
def browser():
    """Function scope: Playwright's event loop would otherwise keep running under other tests."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("no Chromium is installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        yield instance
        instance.close()
