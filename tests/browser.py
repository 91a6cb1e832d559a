"""A page in real Chromium, on which any error, dialog or planted script fails the test.

A test file with `pytest_plugins = ["browser"]` gets the fixtures `page` and `shared`.
Its asserts carry their own messages, hence PYTEST_DONT_REWRITE.
"""

import os
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import pytest

from fake_openai import FakeOpenAI
from harness import Study
from services import program
from serving import Site
from shared_data import ROOT, needs, unavailable

MARKUP = "<img src=planted onerror=alert(1)><script>alert(2)</script>"
# Long, since no test may depend on the machine's speed. Set it lower while writing a test.
PATIENCE_MS = int(os.environ.get("PAGE_PATIENCE_MS", 600_000))
AXE = ROOT / "node_modules/axe-core/axe.min.js"
_SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter((fault) => ["serious", "critical"].includes(fault.impact))
    .map((fault) => [fault.id, fault.nodes.map((node) => node.html.slice(0, 200))])"""
_TOO_WIDE = """() => [document.documentElement, ...document.querySelectorAll("dialog[open]")]
    .some((box) => box.scrollWidth > box.clientWidth + 1)"""


def needs_axe():
    if not AXE.exists():
        unavailable("axe-core is not installed: run `npm ci`")


def assert_accessible(page):
    """The screen fits a phone with text twice as large. Axe, if installed, finds nothing grave."""
    if AXE.exists():
        page.evaluate(AXE.read_text("utf-8"))
        faults = page.evaluate(_SERIOUS)
        assert not faults, faults
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    for text in ("200%", ""):
        page.evaluate("(size) => { document.documentElement.style.fontSize = size }", text)
        assert not page.evaluate(_TOO_WIDE), f"it scrolls sideways with text at {text or '100%'}"
    page.set_viewport_size(size)


class Shared(NamedTuple):
    site: Site
    study: Study
    server: FakeOpenAI


@contextmanager
def _chromium():
    with needs("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--no-proxy-server"], timeout=600_000
        )
        yield browser
        browser.close()


@contextmanager
def _page(browser, **options):
    with browser.new_context(viewport={"width": 1200, "height": 800}, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
        assert page.locator("img[src=planted], img[src=x]").count() == 0
        assert not faults, faults


@contextmanager
def open_page():
    """A browser of its own. A file that uses the fixture `page` cannot also use this."""
    with _chromium() as browser, _page(browser) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        yield page, requests


# Not for the session: Playwright keeps an event loop running, which other tests cannot share.
@pytest.fixture(scope="module")
def chromium():
    with _chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One `whyscore serve` with its database and fake model. Each test names its own runs."""
    folder = tmp_path_factory.mktemp("shared")
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "WHYSCORE_"))}
    with FakeOpenAI() as server:
        study = Study(server, folder / "whyscore.db")
        with mock.patch.dict(os.environ, plain, clear=True), pytest.MonkeyPatch.context() as patch:
            patch.chdir(folder)
            site = Site(study, "--sql-seconds", 600, "--patience", 3600)
        yield Shared(site, study, server)
        study.kill_all()


@pytest.fixture
def page(chromium, shared):
    """A fresh tab, in which `page.goto("/#/runs/NAME")` opens the shared server."""
    script = shared.server.script
    with _page(chromium, base_url=str(shared.site.base_url)) as page:
        yield page
    shared.server.script = script
