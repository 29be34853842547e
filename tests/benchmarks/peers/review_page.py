"""How soon a run's answer shows on the page where it is reviewed."""

import json
import tempfile
import time

from playwright.sync_api import sync_playwright

from tests.benchmarks.peers.measures import TRIALS
from tests.benchmarks.peers.product import URL
from tests.support.browser import FLAGS, find_chromium

# Notes the time of the first frame in which the word is on the screen and uncovered.
VISIBILITY_SCRIPT = """(([word, selector]) => {
  const shows = (root) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      const at = node.data.indexOf(word);
      if (at < 0) continue;
      const range = new Range();
      range.setStart(node, at);
      range.setEnd(node, at + word.length);
      const { x, y, width, height } = range.getBoundingClientRect();
      if (width && document.elementFromPoint(x + width / 2, y + height / 2)?.contains(node)) {
        return true;
      }
    }
  };
  const frame = () => [...document.querySelectorAll(selector)].some(shows)
    ? (window.visibleAt = performance.now())
    : requestAnimationFrame(frame);
  requestAnimationFrame(frame);
})(%s)"""
VIEWPORT = {"width": 1440, "height": 900}


def measure_review_page(product, run):
    """Cold is in a new browser profile, and warm is in a second tab of that profile."""
    product.wait_until_idle()
    path, word = product.get_review_path(product.connect(), run), run.answer.split()[0]
    cold, warm = [], []
    with sync_playwright() as playwright:
        for _ in range(TRIALS):
            with (
                tempfile.TemporaryDirectory() as profile,
                playwright.chromium.launch_persistent_context(
                    profile, executable_path=find_chromium(), args=FLAGS, viewport=VIEWPORT
                ) as browser,
            ):
                product.sign_in(browser)
                time.sleep(1.5)  # The browser is still starting.
                cold.append(_measure_page_load(product, browser, path, word))
                warm.append(_measure_page_load(product, browser, path, word))
    yield "page_cold", cold
    yield "page_warm", warm


def _measure_page_load(product, browser, path, word):
    """The milliseconds until `word` is visible."""
    with browser.new_page() as page:
        page.add_init_script(VISIBILITY_SCRIPT % json.dumps([word, product.review_selector]))
        tools = browser.new_cdp_session(page)
        tools.send("Network.enable")
        tools.send("Network.setBlockedURLs", {"urls": list(product.blocked_urls)})
        page.goto(URL + path, wait_until="commit")
        # Polled from here, because a strict Content-Security-Policy forbids waiting in the page.
        deadline = time.perf_counter() + 90
        while not (visible := page.evaluate("window.visibleAt")):
            assert time.perf_counter() < deadline, f"{product.title} did not show the answer"
            page.wait_for_timeout(250)
        page.wait_for_timeout(1500)  # Lets the remaining requests fill the cache.
    return visible
