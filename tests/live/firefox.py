"""The stock Firefox, which Playwright cannot drive, behind the few methods of its page that the tree tests use."""

import time
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys

from tests.live.harness import until

_KEYS = {"Escape": Keys.ESCAPE, "Backspace": Keys.BACKSPACE, "Control": Keys.CONTROL}


class FirefoxPage:
    def __init__(self, driver):
        self.driver = driver
        self.mouse = self.keyboard = self

    def goto(self, url):
        self.driver.get(url)

    def evaluate(self, function, argument=None):
        return self.driver.execute_script(f"return ({function})(arguments[0])", argument)

    def wait_for_function(self, function, arg=None):
        until(lambda: self.evaluate(function, arg), 90)

    def wait_for_timeout(self, milliseconds):
        time.sleep(milliseconds / 1000)

    def screenshot(self, path, full_page):
        path.parent.mkdir(exist_ok=True)
        self.driver.save_screenshot(path)

    def move(self, x, y, steps=1):
        actions, (from_x, from_y) = ActionChains(self.driver, duration=0), getattr(self, "at", (x, y))
        for share in (step / steps for step in range(1, steps + 1)):
            actions.w3c_actions.pointer_action.move_to_location(
                round(from_x + (x - from_x) * share), round(from_y + (y - from_y) * share)
            )
        actions.perform()
        self.at = x, y

    def down(self):
        ActionChains(self.driver).click_and_hold().perform()

    def up(self):
        ActionChains(self.driver).release().perform()

    def click(self, x, y):
        self.move(x, y)
        ActionChains(self.driver).click().perform()

    def press(self, keys):
        actions, held = ActionChains(self.driver), [_KEYS.get(key, key) for key in keys.split("+")]
        for key in held:
            actions.key_down(key)
        for key in reversed(held):
            actions.key_up(key)
        actions.perform()


@contextmanager
def firefox_page(firefox, geckodriver):
    options = webdriver.FirefoxOptions()
    options.binary_location = firefox
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)  # Only addresses on loopback are opened.
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        driver.set_window_size(1440, 985)  # The page gets about 900 of it.
        yield FirefoxPage(driver)
