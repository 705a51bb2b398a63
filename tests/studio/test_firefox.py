"""The main path in Firefox, which Playwright can drive only in a build of its own."""

import shutil

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait
from studio.tab import LYRIC

import mmsong

FIREFOX, DRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")


@pytest.mark.skipif(not (FIREFOX and DRIVER), reason="Firefox or geckodriver is not installed")
def test_a_song_is_written_played_edited_kept_and_saved(server, tmp_path):
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as firefox:
        until = WebDriverWait(firefox, 90, ignored_exceptions=[StaleElementReferenceException]).until

        def at(selector):
            return until(lambda _: firefox.find_element("css selector", selector))

        def press(*keys):
            ActionChains(firefox).send_keys(*keys).perform()

        firefox.get(server.address)
        at("body:not([inert]) #lyric").send_keys(LYRIC.replace("\n", Keys.ENTER))
        at("#write-melody").click()
        at("#score .syl")
        at("#idle:not([hidden])")
        press(" ")
        at("#play[aria-label=Pause]")
        at("#score .now")
        press(" ")
        at("#play[aria-label=Play]")

        line = at('[aria-label="Words of line 1"]')
        line.send_keys(Keys.END, Keys.BACKSPACE * len(line.get_property("value")), "A harbour holds my name")
        assert line.get_property("value") == "A harbour holds my name"
        line.send_keys(Keys.ENTER)
        until(lambda _: at("#score .syl").get_property("textContent").strip() == "A")
        at("#score").send_keys(Keys.RIGHT)
        before = at("#note-name").text
        press(Keys.UP)
        until(lambda _: at("#note-name").text != before)
        at('[aria-label="Keep line 1"]').send_keys(Keys.ENTER)
        at("#write-words").click()
        at('.take[title="Take 2"][aria-current=true]')

        firefox.refresh()
        at('body:not([inert]) .take[title="Take 2"][aria-current=true]')
        at("#download").click()
        at("[data-extension=json]").click()
        saved = until(lambda _: next((path for path in tmp_path.glob("*.json") if path.stat().st_size), None))
    first, second = mmsong.read(saved).lines
    assert first.text == "A harbour holds my name" and second.text not in LYRIC
