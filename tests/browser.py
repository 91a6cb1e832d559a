"""A page in real Chromium, on which any error, dialog or planted script fails the test."""

from contextlib import contextmanager

from services import program
from shared_data import needs

MARKUP = "<img src=planted onerror=alert(1)><script>alert(2)</script>"


@contextmanager
def open_page():
    with needs("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--no-proxy-server"], timeout=600_000
        )
        page, requests, faults = browser.new_page(viewport={"width": 1200, "height": 800}), [], []
        page.context.set_default_timeout(600_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page, requests
        assert page.locator("img[src=planted], img[src=x]").count() == 0
        assert not faults
        browser.close()
