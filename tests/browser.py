"""A page in real Chromium, on which any error, dialog or planted script fails the test.

A test file with `pytest_plugins = ["browser"]` gets the fixtures `page` and `shared`.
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
from shared_data import needs

MARKUP = "<img src=planted onerror=alert(1)><script>alert(2)</script>"
# Long, since no test may depend on the machine's speed. Set it lower while writing a test.
PATIENCE_MS = int(os.environ.get("PAGE_PATIENCE_MS", 600_000))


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
        assert not faults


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
