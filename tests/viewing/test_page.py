"""The replay page, in a real browser where Chromium and its driver are installed."""

import base64
import dataclasses
import io
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

import swingy_jax as sj
from helpers import DATA
from swingy_render.painter import picture
from swingy_render.recording import Recording, load
from swingy_render.scene import Film
from swingy_render.track import Marks

NAME = """</script><img src=x onerror="document.title='run'"> {{ 7 * 7 }} &amp; 猴"""
FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
ON_THE_SCREEN = """
const video = document.querySelector("video"), canvas = document.createElement("canvas");
if (video.seeking || video.readyState < 2) return null;
[canvas.width, canvas.height] = [video.videoWidth, video.videoHeight];
canvas.getContext("2d").drawImage(video, 0, 0);
return canvas.toDataURL().split(",")[1];
"""


@pytest.fixture(scope="module")
def game():
    """A game of 107 ticks with a ghost, whose values and prices tell the ticks apart."""
    lead, ghost = load(DATA / "format-1" / "game.swingy").tracks
    values = np.arange(lead.ticks + 1, dtype=np.float32)[:, None] + np.float32([0.25, 0.5])
    prices = np.zeros(lead.ticks)
    prices[[10, 20, 60]] = 5, 0.1, 1  # the second adds too little risk to be marked
    lead = dataclasses.replace(lead, label=NAME, values=values, marks=Marks(prices, 20, "bad luck", 96))
    return Recording([lead, dataclasses.replace(ghost, label=NAME, states=ghost.states[:50], values=None)])


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [*FLAGS.split(), "disable-sync", "window-size=1000,800"]:
        options.add_argument(f"--{flag}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium won't start as root without it
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser


class Page:
    def __init__(self, browser, path, game):
        self.browser, self.film = browser, Film(game)
        browser.get(Path(path).absolute().as_uri())

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def wait(self, condition):
        return WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        return self.tick()

    def click(self, name):
        self[name].click()
        return self.tick()

    def tick(self):
        """The tick that the page names, which must be the one that its video shows."""
        named = int(self["tick"].text)
        shot = base64.b64decode(self.wait(lambda: self.browser.execute_script(ON_THE_SCREEN)))
        seen = np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int)
        overlays = ("action", "gravity", "cause", "mistakes")
        errors = {
            tick: np.abs(picture(self.film.scene(tick)._replace(time=0), overlays) - seen).mean()
            for tick in range(max(named - 1, 0), min(named + 1, self.film.ticks) + 1)
        }
        assert min(errors, key=errors.get) == named
        assert errors[named] < 5
        return named


@pytest.fixture(scope="module")
def written(game, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "game.html"
    sj.replay(game, path)
    return path


@pytest.fixture
def page(browser, written, game):
    return Page(browser, written, game)


def test_a_step_shows_exactly_the_next_tick(page, game):
    end = game.ticks
    assert [page.press(key) for key in (Keys.LEFT, Keys.RIGHT, Keys.RIGHT, Keys.LEFT)] == [0, 1, 2, 1]
    assert page.press(Keys.RIGHT * 48) == 49  # faster than the video can seek
    assert [page.click(name) for name in ("forward", "forward", "back", "back")] == [50, 51, 50, 49]  # a key frame
    assert (page["swing"].text, page["jump"].text) == ("49.25", "49.50")
    assert [page.press(key) for key in (Keys.END, Keys.RIGHT, Keys.LEFT, Keys.HOME)] == [end, end, end - 1, 0]


def test_keys_and_buttons_jump_between_mistakes_and_show_their_prices(page, game):
    assert [page.press(key) for key in "nnnNpppl"] == [10, 60, 96, 96, 60, 10, 10, 96]
    assert "bad luck" in page["remark"].text
    assert [page.click(name) for name in ("previous", "next", "previous", "previous")] == [60, 96, 60, 10]
    action = ["swing", "jump"][game.tracks[0].column("action")[10]]
    assert [page[name].text for name in ("action", "price", "risk")] == [action, "5.000", "25%"]


def test_it_plays_pauses_changes_speed_and_is_dragged(page, game):
    page["play"].click()
    page.wait(lambda: int(page["tick"].text) > 2)
    paused_at = page.press(" ")
    assert page.press(Keys.RIGHT) == paused_at + 1
    page.press(Keys.UP * 5, Keys.DOWN)
    assert page.browser.execute_script("return document.querySelector('video').playbackRate") == 4
    page["play"].click()
    page.wait(lambda: page["tick"].text == str(game.ticks) and page["play"].text == "Play")
    assert page["remark"].text == f"Hit the {game.tracks[0].cause}"
    quarter = page["timeline"].size["width"] // 4
    ActionChains(page.browser).click_and_hold(page["timeline"]).move_by_offset(-quarter, 0).release().perform()
    dragged_to = page.tick()
    assert dragged_to == pytest.approx(game.ticks / 4, abs=2)
    assert page.press(Keys.RIGHT) == dragged_to + 1  # once, though the slider has its own use for the key


def test_names_stay_text_and_a_notebook_shows_the_same_page(browser, game):
    Path("notebook.html").write_text(f"<meta charset=utf-8>{game._repr_html_()}", encoding="utf-8")
    page = Page(browser, "notebook.html", game)
    browser.switch_to.frame(0)
    assert [page.click("next"), page.press(Keys.RIGHT)] == [10, 11]
    assert [name.get_property("textContent") for name in browser.find_elements("tag name", "b")] == [NAME, NAME]
    assert not browser.find_elements("tag name", "img")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_highlights_keep_each_frame_with_its_tick(browser, game):
    sj.replay(game, "highlights.html", highlights=True)
    page = Page(browser, "highlights.html", game)
    assert [page.press(key) for key in ("n", Keys.RIGHT * 6, Keys.RIGHT, "n", "l")] == [10, 16, 50, 60, 96]


def test_a_page_of_part_of_a_game_leads_up_to_its_death_and_says_so(game):
    assert f"ticks {game.ticks - 15} to {game.ticks} of a game" in sj.replay(game, "end.html", ticks=15)
    assert "Marked ticks outside this part: 2." in Path("end.html").read_text(encoding="utf-8")
    assert "ticks 0 to 3 of a game" in sj.replay(game, "start.html", start=0, ticks=3)


def test_600_busy_ticks_take_under_1500_kb_and_a_page_has_a_limit(game):
    random, ticks = np.random.default_rng(0), np.arange(36_002)

    def erratic():
        trees = [601 - 25 * (ticks % 24), 40 + (ticks // 24 * 67) % 130]
        states = np.stack([*trees, random.integers(0, 340, len(ticks)), 0 * ticks, ticks % 2], axis=-1)
        values = random.uniform(0, 3e9, (len(ticks), 2))
        marks = Marks(random.uniform(0, 3e9, len(ticks) - 1), 3e9)
        return dataclasses.replace(game.tracks[0], cause="", states=states, values=values, marks=marks)

    crowd = Recording([erratic() for _ in range(8)])
    assert len(crowd._repr_html_().encode()) < 1.5e6
    with pytest.raises(sj.SwingyError, match="at most 36,000 ticks"):
        sj.replay(crowd, "long.html", ticks=1e6)
