import pytest
from matplotlib import font_manager
from matplotlib.text import Text

from nearwood import plot
from nearwood.views.plots import lettering

X = [[0, 0], [1, 1]]
THAI, VIETNAMESE = "น้ำผึ้ง", "Chiều rộng cánh"


@pytest.mark.parametrize("label", [r"$\oops{$", "$5 to $9", "_hidden", "<script>"])
def test_a_label_stays_text(label):
    ax = plot.scatter(X, [label, "other"], names=[label, "b"])
    ax.figure.canvas.draw()
    showing = [text for text in ax.findobj(Text) if text.get_text() == label]
    assert len(showing) == 2  # The axis and the legend.
    assert not any(text.get_parse_math() for text in showing)


@pytest.mark.filterwarnings("error")  # Matplotlib warns of each glyph that it cannot find.
@pytest.mark.parametrize("label", [THAI, VIETNAMESE])
def test_thai_and_vietnamese_have_their_glyphs(label):
    if label == THAI and not any("thai" in f.lower() for f in font_manager.findSystemFonts()):
        pytest.skip("no Thai font is installed; on Debian it is in fonts-noto-core")
    ax = plot.scatter(X, [label, "other"], names=[label, "b"])
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == label


def test_without_a_font_it_says_which_to_install(monkeypatch):
    monkeypatch.setattr(lettering, "_installed_fonts", list)
    with pytest.warns(plot.MissingFontWarning, match="Noto Sans Thai .*fonts-noto-core"):
        plot.scatter(X, [THAI, "other"])
