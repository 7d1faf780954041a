"""The page in Chromium, used as a person would. Any console error or outside request fails."""

from base64 import b64decode
from urllib.parse import urlsplit

import numpy as np
import pytest

from nearwood.views.playground.models import MODELS
from nearwood.views.playground.own_file import OwnFile
from nearwood.views.playground.panels import SIDE

MARGIN = 28  # Of the axes, in pixels.
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


class Playground:
    """A page, and the last request and answer of each of its panels."""

    def __init__(self, page):
        self.page, self._responses = page, {}
        page.wait_for_selector(".scores .bar")
        self.settle()
        page.on("response", self._note)

    def _note(self, response):
        if urlsplit(response.url).path == "/api/panel":
            self._responses[response.request.post_data_json["model"]] = response

    def settle(self):
        self.page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")

    def choose(self, preset):
        self.page.select_option("#presets", preset)
        self.settle()

    def points(self):
        self.settle()
        return self._responses["neighbors"].request.post_data_json["points"]

    def regions(self, model):
        self.settle()
        cells = np.frombuffer(b64decode(self._responses[model].json()["regions"]), np.uint8)
        return cells.reshape(SIDE, SIDE) & 7

    def pixels(self, x, y, model="neighbors"):
        """Where a place is on the screen, in a view from -3 to 3."""
        box = self.page.locator(f"#{model} canvas").bounding_box()
        size = box["width"] - MARGIN
        return box["x"] + MARGIN + size * (x + 3) / 6, box["y"] + size * (3 - y) / 6

    def colour(self, x, y, model):
        """The red, green and blue that are painted at a place."""
        self.settle()
        script = """(canvas, [x, y]) => {
            const { left, top } = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
        }"""
        return self.page.eval_on_selector(
            f"#{model} canvas", script, list(self.pixels(x, y, model))
        )[:3]

    def text(self, selector):
        self.settle()
        return self.page.inner_text(selector)


@pytest.fixture
def play(serve, open_page):
    def start(preset=None, own_file=None, **options):
        playground = Playground(open_page(serve(own_file).link, **options))
        if preset:
            playground.choose(preset)
        return playground

    return start


def near(*point):
    return pytest.approx(list(point), abs=0.06)


def test_a_click_changes_the_regions_of_all_five_models(play):
    play = play("blank")
    assert "add a point" in play.text("#svm .hint")
    for y in (-2, -1, 0, 1):
        play.page.mouse.click(*play.pixels(-2 + y / 4, y))
    assert "one class" in play.text("#tree .hint")
    play.page.get_by_role("button", name="B", exact=True).click()
    play.page.mouse.click(*play.pixels(2.5, -2))
    before = {model: play.regions(model) for model in MODELS}
    red, _, blue = play.colour(2.5, 2.5, "neighbors")
    assert blue > red
    for y in (-1, 0, 1):
        play.page.mouse.click(*play.pixels(1.5, y, "svm"))
    assert play.points()[-1] == near(1.5, 1, 1)
    for model in MODELS:
        assert (play.regions(model) != before[model]).any()
    red, _, blue = play.colour(2.5, 2.5, "neighbors")
    assert red > blue


def test_a_larger_k_smooths_the_regions(play):
    play = play("clouds")

    def border_after(button, presses):
        for _ in range(presses):
            play.page.get_by_role("button", name=button).click()
        cells = play.regions("neighbors")
        return sum(np.count_nonzero(np.diff(cells, axis=axis)) for axis in (0, 1))

    ragged = border_after("K down", 4)
    assert "Overfitting" in play.text("#neighbors .remark")
    assert border_after("K up", 14) < 0.6 * ragged


def test_drag_erase_undo_and_redo_by_mouse(play):
    play = play("blank")
    mouse = play.page.mouse
    mouse.click(*play.pixels(1, 1))
    mouse.down()
    mouse.move(*play.pixels(-1, 2), steps=5)
    mouse.up()
    assert play.points() == [near(-1, 2, 0)]
    play.page.click("#tools [value=erase]")
    mouse.click(*play.pixels(-1, 2))
    assert play.points() == []
    play.page.click("#undo")
    play.page.click("#undo")
    assert play.points() == [near(1, 1, 0)]
    play.page.click("#redo")
    assert play.points() == [near(-1, 2, 0)]


def test_everything_by_keyboard(play):
    play = play("blank")
    play.page.focus("#neighbors canvas")

    def press(*keys):
        for key in keys:
            play.page.keyboard.press(key)
        return play.points()

    first, second = press("Enter", *["ArrowRight"] * 5, "2", "Enter")
    assert (first, second[0] > 0.5, second[1:]) == ([0, 0, 0], True, [0, 1])
    assert press("n", "Shift+ArrowUp")[0][1] > 0
    assert press("Delete") == [second]
    assert press("Control+z", "Control+z") == [first, second]
    press("+")
    assert play.text("#neighbors output") == "6"


def test_a_finger_adds_drags_and_asks_on_a_phone(play):
    play = play("blank", **PHONE)
    page = play.page
    page.touchscreen.tap(*play.pixels(-1, 0))
    page.tap("#classes [value='1']")
    page.touchscreen.tap(*play.pixels(1, 0))
    touches = page.context.new_cdp_session(page)
    for kind, y in (("touchStart", 0), ("touchMove", 1), ("touchMove", 2), ("touchEnd", None)):
        at = [] if y is None else [dict(zip("xy", play.pixels(1, y), strict=True))]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": at})
    assert play.points() == [near(-1, 0, 0), near(1, 2, 1)]
    page.tap("#tools [value=ask]")
    page.touchscreen.tap(*play.pixels(2, 2.5))
    assert play.text("#tree .verdict").strip() == "B"
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_hovering_shows_each_models_reasons(play):
    play = play("outlier")
    play.page.mouse.move(*play.pixels(1.4, 1.2))
    words = ["nearest", "≤", "trees", "support vectors", "bell"]
    for model, word in zip(MODELS, words, strict=True):
        assert play.text(f"#{model} .verdict").strip() == "B"
        assert word in play.text(f"#{model} .why")
    assert play.page.locator("#forest .votes svg").count() == 100


def test_an_enlarged_panel_takes_clicks_at_its_new_size(play):
    play = play("blank")
    play.page.click("#svm .enlarge")
    play.page.wait_for_function("() => document.querySelector('#svm canvas').width > 500")
    play.page.mouse.click(*play.pixels(2, -1, "svm"))
    assert play.points() == [near(2, -1, 0)]


def test_stepping_through_a_tree_and_a_bootstrap_sample(play):
    play = play()
    play.page.locator("#growth").scroll_into_view_if_needed()
    play.page.wait_for_selector("#story p")
    assert "petal length ≤ 2.45?" in play.text("#story")
    play.page.click("#forward")
    assert "holds 100 points" in play.text("#story")
    play.page.click("#forest .inside")
    play.page.click("#next-tree")
    assert "Tree 2 of 100 learns from a bootstrap sample" in play.text("#story")
    assert "Not drawn" in play.text("#gains")


def test_regression_and_copy_as_python(play):
    play = play(permissions=["clipboard-read", "clipboard-write"])
    play.page.click("#tasks [value=regression]")
    assert "R²" in play.text("#forest .scores")
    assert "predicts classes" in play.text("#bayes .hint")
    play.page.select_option("#svm select", "poly")
    play.page.click("#svm .copy")
    play.page.wait_for_selector("#python[open]")
    assert "nearwood.SVR(kernel='poly'" in play.page.evaluate("navigator.clipboard.readText()")


def test_a_files_names_stay_text(play, tmp_path):
    rows = "".join(
        f"{i / 4},{i * 7 % 11 / 2},{i % 5 / 2},<img src=x{i // 10}>\n" for i in range(20)
    )
    (tmp_path / "own.csv").write_text(f"<script>,ความสูง,third,kind\n{rows}", "utf-8")
    play = play(own_file=OwnFile(tmp_path / "own.csv"))
    play.page.select_option("#across", "third")
    assert play.points()[3] == [1.5, 0.75, 0]
    play.page.mouse.move(*play.pixels(0, 2))
    assert "<script> ≤" in play.text("#tree .why")
    assert "<img src=x1>" in play.text("#classes")
    assert play.page.locator("main img, nav img, body script").count() == 0
