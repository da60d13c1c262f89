"""The dashboard, in headless Chromium."""

import pytest
from bugs import MARKUP, herd, stale_set
from harness import eventually, fetch
from selenium.webdriver import ActionChains, Keys

pytestmark = pytest.mark.release_only


class Page:
    def __init__(self, browser, server):
        self.browser = browser
        self.origin = f"http://127.0.0.1:{server.admin_port}/"
        self.run = browser.execute_script
        browser.get(self.origin)

    def text(self, selector):
        return self.run(f"return document.querySelector('{selector}')?.innerText ?? ''")

    def wait_for(self, selector, text):
        eventually(lambda: text in self.text(selector), f"'{text}' in {selector}")


def test_it_names_each_bug_and_one_cure_for_both(watched, browser):
    server = watched()
    page = Page(browser, server)
    page.wait_for("#verdicts", "Nothing to judge yet")

    herd(server, "feed:1")
    page.wait_for("#verdicts", "thundering herd on “feed:”")
    assert "stale sets" not in page.text("#verdicts")
    assert "feed:1" in page.text("#contended")

    for key in (MARKUP, "José".encode().decode("latin-1")):
        stale_set(server, "user:" + key)
    page.wait_for("#incidents", "user:José")
    assert "user:" + MARKUP in page.text("#incidents")
    assert "stale sets on “user:”" in page.text("#verdicts")
    for prefix in ("feed:", "user:"):
        assert f'[prefix."{prefix}"]\nguard = "exclusive"' in page.text("#policy")
    assert "never deletes its key" in page.text("#blind-spots")
    assert page.run("return document.images.length") == 0
    assert "secret" not in browser.page_source + fetch(server.admin_port, "/dashboard.json")[1]

    loaded = page.run("return performance.getEntriesByType('resource')")
    assert loaded and all(each["name"].startswith(page.origin) for each in loaded)
    assert browser.get_log("browser") == []


def test_it_answers_an_operators_questions(watched, browser):
    server = watched()
    page = Page(browser, server)
    with server.connect() as client, server.redis() as redis:
        client.set("user:1", "row")
        client.get("user:1")
        page.wait_for("#verdicts", "Every read is a hit")
        for key in ("user:1", "user:1", "user:2"):
            client.get(key)
        redis("HSET", "hash", "field", "value")
    page.wait_for("#figures", "75.0% in all")
    page.wait_for("#refused", "HSET")
    page.wait_for("#groups", "user:")
    assert "75.0%" in page.text("#groups")

    plot = browser.find_element("css selector", "#plots svg")
    eventually(lambda: int(plot.get_attribute("aria-valuemax")) >= 2, "three seconds of history")
    plot.send_keys(Keys.HOME)
    assert "s ago" in page.text("#plots .legend") and "Hits" in plot.get_attribute("aria-valuetext")
    plot.send_keys(Keys.ESCAPE)
    assert page.text("#plots .legend").endswith("now")
    ActionChains(browser).move_to_element(plot).perform()
    page.wait_for("#plots .legend", "s ago")


def test_it_can_be_copied_from_and_read_on_a_phone(watched, browser):
    server = watched()
    phone = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page = Page(browser, server)
    long_key = "user:" + "w" * 200
    stale_set(server, long_key)
    page.wait_for("#incidents", long_key)
    page.wait_for("#groups", "user:")
    rightmost = "Math.max(...[...document.querySelectorAll('main *')].map(e => RIGHT))"
    assert (
        page.run("return " + rightmost.replace("RIGHT", "e.getBoundingClientRect().right")) <= 360
    )

    page.run("getSelection().selectAllChildren(document.querySelector('#incidents code'))")
    stale_set(server, "cart:1")
    page.wait_for("#verdicts", "cart:")
    assert page.run("return getSelection().toString()") == long_key
    page.run("getSelection().removeAllRanges()")
    page.wait_for("#incidents", "cart:1")

    page.run("scrollTo(0, document.body.scrollHeight)")
    server.stop()
    page.wait_for("#status", "does not answer")
    banner = page.run("return document.getElementById('status').getBoundingClientRect().toJSON()")
    assert page.run("return scrollY") > 0 and 0 <= banner["top"] < banner["bottom"] <= 640
