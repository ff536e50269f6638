"""Drives the page in a stock Chromium or Firefox through WebDriver, with real mouse and key events.

Playwright, which tests the reports, needs its own build of Firefox.
"""

import shutil
from contextlib import contextmanager, suppress

import pytest
from selenium import webdriver
from selenium.common import MoveTargetOutOfBoundsException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.server.live_server import wait_until

TIMEOUT = 180
PRESS_SECONDS = 0.15
DROP_SCRIPT = """
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([arguments[1]], arguments[0]));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
"""
FIND_SCRIPT = """
const [selector, text] = arguments;
const visibleElements = [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
return visibleElements.find((node) => !text || node.innerText.includes(text));
"""


def find_program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


def start_chromium(download_directory):
    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium", "google-chrome")
    for argument in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--enable-unsafe-swiftshader"):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(download_directory)})
    return webdriver.Chrome(options, webdriver.ChromeService(find_program("chromedriver")))


def start_firefox(download_directory):
    options = webdriver.FirefoxOptions()
    options.binary_location = find_program("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(download_directory))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_program("geckodriver")))


BROWSERS = {"chromium": start_chromium, "firefox": start_firefox}


class PageDriver:
    def __init__(self, driver, download_directory):
        self.driver, self.download_directory = driver, download_directory
        driver.set_script_timeout(TIMEOUT)

    def open_page(self, url, width=1300):
        self.driver.set_window_size(width, 950)
        self.driver.get(url)
        self.wait_for("#status", "Version")

    def find_element(self, selector, text=""):
        """The first visible match that contains `text`, or None."""
        while True:
            # Firefox raises this if the page removes the match before the reply is serialized.
            with suppress(StaleElementReferenceException):
                return self.driver.execute_script(FIND_SCRIPT, selector, text)

    def wait_for(self, selector, text=""):
        try:
            return wait_until(lambda: self.find_element(selector, text), TIMEOUT)
        except AssertionError:
            page_text = self.driver.find_element(By.TAG_NAME, "body").text
            pytest.fail(f"no {selector} contains {text!r}. The page reads:\n{page_text}")

    def click_element(self, selector, text=""):
        """Presses and releases at one position, so an element that moves meanwhile loses the click."""
        element = self.wait_for(selector, text)
        actions = webdriver.ActionChains(self.driver, duration=0).move_to_element(element)
        # After a scroll, Chromium routes input to a frame's old position until it next draws.
        wait_until(lambda: self._hover_element(element), TIMEOUT)
        actions.click_and_hold().pause(PRESS_SECONDS).release().perform()

    def _hover_element(self, element):
        """Returns whether the pointer reached it."""
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'nearest'})", element)
        # Firefox sends no event for a move to the driver's last position.
        actions = webdriver.ActionChains(self.driver, duration=0)
        try:
            actions.move_to_element_with_offset(element, 2, 0).move_to_element(element).perform()
        except MoveTargetOutOfBoundsException:
            # The page scrolled again, as Firefox's does to the caret after typing.
            return False
        return self.driver.execute_script("return arguments[0].matches(':hover')", element)

    def find_control(self, label):
        return self.driver.find_element(
            By.XPATH, f'//label[text()="{label}" or span="{label}"]/*[@name or @id="mode"]'
        )

    def type_text(self, label, text):
        """Replaces the field's text, and leaves the focus in it."""
        control = self.find_control(label)
        control.click()
        self.driver.execute_script("arguments[0].select()", control)
        webdriver.ActionChains(self.driver).send_keys(text or webdriver.Keys.BACKSPACE).perform()

    def select_option(self, label, text):
        Select(self.find_control(label)).select_by_visible_text(text)

    def drop_file(self, name, content):
        """WebDriver cannot drag from outside the browser, so this event is synthetic."""
        self.driver.execute_script(DROP_SCRIPT, name, content)

    def read_metrics(self):
        return {
            row.find_element(By.TAG_NAME, "dt").text: row.find_element(By.TAG_NAME, "dd").text
            for row in self.driver.find_elements(By.CSS_SELECTOR, "#answer dl > div")
        }

    def wait_for_download(self, name):
        path = self.download_directory / name
        wait_until(lambda: path.exists() and path.stat().st_size, TIMEOUT)
        return path

    def accept_dialog(self):
        """Returns its text."""
        dialog = self.driver.switch_to.alert
        text = dialog.text
        dialog.accept()
        return text

    @contextmanager
    def enter_viewer(self):
        self.driver.switch_to.frame(self.wait_for("#viewer iframe"))
        try:
            self.wait_for("select.selected")
            yield
        finally:
            self.driver.switch_to.default_content()

    def has_horizontal_overflow(self):
        return self.driver.execute_script(
            "return document.documentElement.scrollWidth > document.documentElement.clientWidth"
        )
