"""Tokens and tf-idf, against plain Python and scikit-learn."""

import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from nearwood.workflow.text import fit_vocabulary, tokenise


def runs(text):
    text = f" {' '.join(text.split())} " if text.strip() else ""
    return [text[i : i + n] for n in (2, 3, 4) for i in range(len(text) - n + 1)]


def counters(tokens):
    counts = tokens.counts.to_dense()
    return [{t: n for t, n in zip(tokens.terms, row, strict=False) if n} for row in counts]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.text("ab กี😀\n", max_size=8), min_size=1, max_size=5))
def test_character_runs_are_counted_exactly(texts):
    tokens = tokenise(texts, "characters")
    tokens.counts.check()
    assert counters(tokens) == [Counter(runs(text)) for text in texts]


def test_words_keep_their_marks_in_any_script():
    texts = ["ดี มาก ดี", unicodedata.normalize("NFD", "Việt NAM, việt"), "好吃 £5!", ""]
    assert counters(tokenise(texts, "words")) == [
        {"ดี": 2, "มาก": 1},
        {"việt": 2, "nam": 1},
        {"好": 1, "吃": 1, "£": 1, "5": 1, "!": 1},
        {},
    ]


@pytest.mark.parametrize(("analyzer", "split"), [("words", str.split), ("characters", runs)])
def test_a_fold_learns_from_its_own_rows_alone(analyzer, split):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcéก"), 3)) for _ in range(60)]
    texts = [" ".join(rng.choice(words, rng.integers(9))) for _ in range(30)]
    tokens = tokenise(texts, analyzer)
    vocabulary = fit_vocabulary(tokens[:15])
    vocabulary.check()
    oracle = TfidfVectorizer(analyzer=split, sublinear_tf=True).fit(texts[:15])
    assert vocabulary.terms == oracle.get_feature_names_out().tolist()
    for held_out in (tokens[15:], tokenise(texts[15:], analyzer)):
        rows = vocabulary.tfidf(held_out)
        rows.check()
        np.testing.assert_allclose(rows.to_dense(), oracle.transform(texts[15:]).toarray())


def test_the_commonest_terms_are_kept():
    tokens = tokenise(["c a", "c b", "c a d"], "words")
    assert fit_vocabulary(tokens, max_terms=2).terms == ["a", "c"]


@pytest.mark.parametrize("analyzer", ["words", "characters"])
def test_texts_without_terms_give_rows_of_zeros(analyzer):
    empty, filled = tokenise(["", " "], analyzer), tokenise(["a b"], analyzer)
    assert fit_vocabulary(empty).tfidf(filled).to_dense().tolist() == [[0]]
    assert not fit_vocabulary(filled).tfidf(empty).to_dense().any()
