"""The report in Chromium. Any console error, or any request but for the file itself, fails."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image

import nearwood
from nearwood.cli.main import run
from tests.explain.shop import reviews, shop_for

PARTS = "verdict warnings columns models fit importance tree mistakes reproduce"
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture
def report(open_page):
    return lambda **options: open_page(Path("shop.html").resolve().as_uri(), **options)


def texts(page, selector):
    return [text.strip() for text in page.locator(selector).all_text_contents()]


def test_a_classification_has_all_nine_parts(train, report):
    table = shop_for("dear")
    sure = int(np.argmax((table["size"] > 80) & (table["colour"] == "red")))
    table[sure, "dear"] = "cheap"
    assert train(table, "dear", "--models", "bayes,tree") == 0
    page, summary = report(), nearwood.load("shop.nw").summary
    assert page.eval_on_selector_all("section", "all => all.map(s => s.id)") == PARTS.split()
    assert f"{summary['expected']:.3f} in accuracy" in page.inner_text(".verdict")
    assert f"{summary['baseline']:.3f} for the baseline" in page.inner_text(".verdict")
    assert texts(page, "#columns tbody th") == ["size", "colour", "noise", "wrapped"]
    assert page.locator("#models .dot").count() == 3 * 5
    right, wrong = (sum(map(int, texts(page, f"#fit .{kind}"))) for kind in ("right", "wrong"))
    assert (right + wrong, right / 240) == (240, pytest.approx(summary["score"]))
    assert texts(page, "#importance tbody th")[:2] == texts(page, "figcaption")[:2]
    assert texts(page, "figcaption")[:2] == ["size", "colour"]
    assert "colour is red?" in texts(page, "#tree text")
    assert str(sure + 2) in texts(page, "#mistakes tbody th")


def test_a_regression_plots_its_rows_and_fits_a_phone_and_paper(train, report):
    table = shop_for("price")
    table[10, "price"] = 9000.0
    assert train(table, "price", "--models", "tree") == 0
    page = report(viewport={"width": 390, "height": 844})
    assert page.locator("#fit .point").count() == 240
    assert texts(page, "#mistakes tbody tr > *")[:2] == ["12", "9,000"]
    assert page.evaluate(OVERFLOW) == 0
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less its margins.
    page.emulate_media(media="print")
    assert page.evaluate(OVERFLOW) == 0
    assert 2 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 5


def test_markup_in_the_table_is_shown_as_text(train, report):
    column, level, target = "<script>", '"><img src=x>', "</title><b>{{ 7*7 }}"
    table = shop_for("dear").with_columns(
        pl.col("colour").replace("red", level), pl.col("dear").replace("dear", "<i>dear")
    )
    table = table.rename({"size": column, "dear": target})
    assert train(table, target, "--models", "tree") == 0
    page = report()
    assert page.locator("script, img, b, i").count() == 0
    assert page.title() == f"Predicting {target} from shop.csv"
    for part in ("columns", "importance", "tree", "mistakes"):
        assert column in page.text_content(f"#{part}") and level in page.text_content(f"#{part}")


def test_warnings_and_terms_are_shown(train, report):
    table = reviews().with_columns(verdict=pl.col("mood").str.to_uppercase())
    assert train(table, "mood", "--kind", "review=text") == 0
    assert "Suspected leak: verdict" in report().inner_text("#warnings")
    assert train(table, "mood", "--kind", "review=text", "--drop", "verdict") == 0
    page = report()
    assert page.locator(".warning").count() == 0
    assert {"splendid", "dreadful"} <= set(texts(page, ".term"))
    assert "tried no trees" in page.inner_text("#tree")


def test_many_columns_and_classes_give_a_page_of_bounded_size(train, report):
    random = np.random.default_rng(0)
    codes, X = np.arange(600) % 30, random.normal(size=(600, 400)).round(2)
    X[:, 250] += codes
    assert train(pl.DataFrame(X).with_columns(y=np.char.add("c", codes.astype(str))), "y") == 0
    page = report()
    assert Path("shop.html").stat().st_size < 100_000
    assert sum(map(int, texts(page, "#fit .right, #fit .wrong"))) == 600
    assert texts(page, "#fit tbody th")[-1] == "19 others"
    assert texts(page, "#importance tbody th")[0] == "column_250"


def test_mistaken_images_are_shown_and_regions_are_ranked(train, report):
    random = np.random.default_rng(0)
    for number in range(60):
        pixels, label = random.integers(0, 100, (9, 9), np.uint8), number % 2
        pixels[:3, 6:] += 150 * (label ^ (number < 3))
        Path(f"shop/{'ab'[label]}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"shop/{'ab'[label]}/{number}.png")
    assert run(["train", "shop", "--models", "bayes"]) == 0
    page = report()
    assert texts(page, "#importance tbody th")[0].endswith("(top right)")
    widths = page.eval_on_selector_all("#mistakes img", "all => all.map(i => i.naturalWidth)")
    assert len(widths) >= 3 and min(widths) > 0
    assert {"0.png", "1.png", "2.png"} <= {Path(text).name for text in texts(page, "#mistakes td")}
