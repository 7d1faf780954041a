"""The terms that go with each answer: common in the texts that get it, and rare in the others."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.spellings.words import fold
from nearwood.workflow.text import Analyzer, tokenise

_MOST_CHARACTERS, _MOST_TEXTS, _MOST_ANSWERS, _MOST_TERMS = 300_000, 4, 12, 8
_LEAST_SURPLUS = 1.5  # In standard deviations of a count.
_LONGEST_WORD = 12  # On average; more shows a script that is written without spaces.


def typical_terms(
    texts: dict[str, NDArray[np.object_]], predictions: NDArray[Any], classes: Sequence[str]
) -> dict[str, dict[str, list[str]]]:
    """For each text and each of the commonest answers. Numbers count as low or high."""
    if not classes:
        classes = "low values", "high values"
        predictions = (predictions > np.median(predictions)).astype(np.intp)
    found = {name: _of_text(texts[name], predictions, classes) for name in [*texts][:_MOST_TEXTS]}
    return {name: by_answer for name, by_answer in found.items() if by_answer}


def readable_analyzer(texts: NDArray[np.object_]) -> Analyzer:
    """Words, if the script has spaces between them."""
    some = " ".join(text[:500] for text in texts[:: 1 + len(texts) // 200])
    return "words" if len(some) <= _LONGEST_WORD * len(some.split()) else "characters"


def run_finder(text: str) -> Callable[[str], list[str]]:
    """For a run of characters, the word that holds each letter of its first occurrence in a text.

    A reader knows words, not runs. But a script without spaces shows no words, and keeps its runs.

    >>> run_finder("Call me NOW")("e no")
    ['me', 'now', 'now']
    """
    words = fold(text).split()
    if readable_analyzer(np.array([text], object)) == "characters":
        words = []
    spaced = f" {' '.join(words)} "
    word_at = ["", *(owner for word in words for owner in [*[word] * len(word), ""])]

    def find(run: str) -> list[str]:
        start = spaced.find(run)
        return [*filter(None, word_at[start : start + len(run)] if start >= 0 else [])] or [run]

    return find


def _of_text(
    texts: NDArray[np.object_], codes: NDArray[Any], classes: Sequence[str]
) -> dict[str, list[str]]:
    step = 1 + sum(map(len, texts)) // _MOST_CHARACTERS
    tokens, codes = tokenise(texts[::step], readable_analyzer(texts)), codes[::step]
    held, answers = tokens.counts.columns, codes[tokens.counts.row_numbers()]
    everywhere, sizes = np.bincount(held, minlength=len(tokens.terms)), np.bincount(codes)
    found = {}
    for code in np.argsort(-sizes, kind="stable")[:_MOST_ANSWERS]:
        here = np.bincount(held[answers == code], minlength=len(everywhere))
        expected = everywhere * sizes[code] / len(codes)
        surplus = (here - expected) / np.sqrt(expected + 1)
        best = np.argsort(-surplus, kind="stable")[: 10 * _MOST_TERMS]
        terms = tokens.terms.gather(best[surplus[best] > _LEAST_SURPLUS]).to_list()
        if tokens.analyzer == "characters":
            terms = _joined(terms, fold(" ".join(texts[::step])))
        if terms:
            found[classes[code]] = terms[:_MOST_TERMS]
    return found


def _joined(runs: list[str], corpus: str) -> list[str]:
    """A telling word brings all its runs of characters, which overlap: put them together again."""
    pieces: list[str] = []
    for run in runs:
        for place, piece in enumerate(pieces):
            if longer := next((text for text in _unions(piece, run) if text in corpus), None):
                pieces[place] = longer
                break
        else:
            pieces.append(run)
    whole = [p.strip() for p in pieces if not any(p in other for other in pieces if other != p)]
    # A piece that starts with a vowel mark has lost the letter that carries it.
    return [piece for piece in whole if piece and unicodedata.category(piece[0]) != "Mn"]


def _unions(piece: str, run: str) -> Iterator[str]:
    if run in piece or piece in run:
        yield max(piece, run, key=len)
    for shared in range(len(run) - 1, 1, -1):
        if piece.endswith(run[:shared]):
            yield piece + run[shared:]
        if piece.startswith(run[-shared:]):
            yield run[:-shared] + piece
