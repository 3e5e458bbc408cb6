"""Label Studio's editor, driven with a real mouse and keyboard."""

from contextlib import contextmanager
from pathlib import Path

ARTIFACTS = Path(__file__).parents[2] / "artifacts"

_POINT = """([i, side]) => {
  const walk = document.createTreeWalker(document.querySelector('.lsf-richtext__container'), 5);  // elements and text
  for (let node; node = walk.nextNode();) {
    const chars = node.nodeName == 'BR' ? ['\\n'] : [...(node.data ?? '')];
    if (i >= chars.length) { i -= chars.length; continue; }
    const range = new Range(), at = chars.slice(0, i).join('').length;
    range.setStart(node, at); range.setEnd(node, at + chars[i].length);
    const box = range.getBoundingClientRect();
    return [box.x + box.width * side, box.y + box.height / 2];
  }}"""


@contextmanager
def new_page(chromium):
    with chromium.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(90_000)
        opened = context.new_page()
        opened.route(
            lambda url: not url.startswith(("http://127.0.0.1", "blob:", "data:")), lambda route: route.abort()
        )
        yield opened


def log_in(page, studio):
    page.goto(f"{studio.url}/user/login/")
    page.fill("#email", studio.login.email)
    page.fill("#password", studio.login.password)
    page.click("form button[type=submit]")
    page.wait_for_url(lambda url: "login" not in url)


def open_label_stream(page, studio, project, ready=".htx-highlight"):
    log_in(page, studio)
    page.goto(f"{studio.url}/projects/{project}/data")
    page.get_by_role("button", name="Label All Tasks").click()
    page.wait_for_selector(ready)
    page.wait_for_timeout(1000)


def drag(page, start, end):
    page.mouse.move(*page.evaluate(_POINT, [start, 0.2]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(_POINT, [end - 1, 0.8]), steps=6)
    page.mouse.up()


def select(page, region):
    for _ in range(2):  # The first click after a drag can be ignored.
        if "__active" not in region.get_attribute("class"):
            region.click(position={"x": 12, "y": 10})
            page.wait_for_timeout(400)


def submit(page):
    """The annotation as it was saved."""
    with page.expect_response(lambda r: r.request.method == "POST" and "/annotations" in r.url) as saved:
        page.get_by_test_id("bottombar-submit-button").click()
    assert saved.value.ok
    return saved.value.json()


def screenshot(page, name):
    page.screenshot(path=ARTIFACTS / f"{name}.png", full_page=True)
