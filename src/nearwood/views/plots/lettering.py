"""Labels from a user's file: shown as they are spelled, in fonts that have their letters."""

import unicodedata
import warnings
from contextlib import suppress
from functools import cache
from textwrap import wrap

from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.text import Text

from nearwood.views.plain import printable

_EAST_ASIAN = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL")


class MissingFontWarning(UserWarning):
    """No installed font has some of the letters in a picture's labels."""


def short(label: object, most: int = 32) -> str:
    """A label on one line, of at most `most` characters.

    >>> short("Culmen  Length (mm)", 10)
    'Culmen Le…'
    """
    text = printable(unicodedata.normalize("NFC", " ".join(str(label).split())))
    return text if len(text) <= most else f"{text[: most - 1]}…"


def wrapped(label: str, width: int, most_lines: int) -> list[str]:
    """A label as a few short lines, none of which ends with "≤"."""
    text = short(label, 2 * width * most_lines).replace("≤ ", "≤\N{NO-BREAK SPACE}")
    lines = [short(line, width) for line in wrap(text, width, break_on_hyphens=False)]
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [short(" ".join(lines[most_lines - 1 :]), width)]
    return lines


def set_lettering(artist: Artist) -> None:
    """Make every text in an artist literal, so that "$" is no formula, and give it its fonts."""
    lacking: set[str] = set()
    for text in artist.findobj(Text):
        text.set_parse_math(False)
        text.set_usetex(False)
        if not text.get_text().isascii():
            lacking |= _add_fallbacks(text)
    if lacking:
        warnings.warn(_advice(lacking), MissingFontWarning, stacklevel=4)


def _add_fallbacks(text: Text) -> set[str]:
    """Add a font for each letter that the text's own lacks. Return the letters that none has."""
    families = list(text.get_fontfamily())
    own = _letters_in(font_manager.findfont(text.get_fontproperties()))
    wanted = {letter for letter in text.get_text() if letter.isprintable()} - own
    for path, family in _installed_fonts() if wanted else ():
        if found := wanted & _letters_in(path):
            families.append(family)
            if not (wanted := wanted - found):
                break
    text.set_fontfamily(list(dict.fromkeys(families)))
    return wanted


@cache
def _installed_fonts() -> list[tuple[str, str]]:
    """The file and family of each upright font, plain sans-serif ones first."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once, and so misses any that were installed later.
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, NotImplementedError):  # Bitmap fonts, mostly.
            manager.addfont(path)
    fonts = [
        font
        for font in manager.ttflist
        if font.style == "normal" and "lastresort" not in font.name.replace(" ", "").lower()
    ]
    fonts.sort(key=lambda font: ("Sans" not in font.name, font.weight != 400, len(font.name)))
    return [(font.fname, font.name) for font in fonts]


@cache
def _letters_in(path: str) -> frozenset[str]:
    try:
        return frozenset(map(chr, font_manager.get_font(path).get_charmap()))
    except (OSError, RuntimeError):  # It was removed after Matplotlib listed it.
        return frozenset()


def _advice(letters: set[str]) -> str:
    script = unicodedata.name(min(letters), "SYMBOLS").split()[0]
    font, package = f"Noto Sans {script.title()}", "fonts-noto-core"
    if script in _EAST_ASIAN:
        font, package = "Noto Sans CJK", "fonts-noto-cjk"
    elif not min(letters).isalpha():
        font = "Noto Sans Symbols 2"
    return (
        f"No installed font has the letters {' '.join(sorted(letters)[:5])}, so they are drawn as "
        f"boxes. Install {font} (on Debian or Ubuntu: apt install {package}), and draw again."
    )
