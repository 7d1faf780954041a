"""A made-up table in which size and colour decide the targets, and the other columns do not."""

import numpy as np
import polars as pl


def shop(n_rows=240, seed=0):
    random = np.random.default_rng(seed)
    size = random.uniform(10, 90, n_rows).round(1)
    colour = random.choice(["red", "green", "blue"], n_rows)
    price = 1000 + 20 * size + 500 * (colour == "red") + random.normal(0, 60, n_rows)
    grade = np.array(["low", "middle", "high"])[np.digitize(price, [1800, 2500])]
    noise = random.normal(0, 1, n_rows).round(3)
    return pl.DataFrame(
        {
            "size": size,
            "colour": colour,
            "noise": pl.Series(noise).scatter(range(0, n_rows, 7), None),
            "wrapped": random.choice(["yes", "no"], n_rows),
            "price": price.round(2),
            "grade": grade,
            "dear": np.where(price > 2200, "dear", "cheap"),
        }
    )


def shop_for(target, **options):
    """The table with only one of its three targets."""
    return shop(**options).drop({"price", "grade", "dear"} - {target})


def reviews(n_rows=160):
    """Texts whose mood one word gives away."""
    random = np.random.default_rng(0)
    fillers = [f"{a}{b}" for a in ("ta", "ko", "mi", "ru") for b in ("len", "dor", "vis", "pam")]
    moods = random.choice(["good", "bad"], n_rows)
    key = {"good": "splendid", "bad": "dreadful"}
    texts = [" ".join(random.permutation([*random.choice(fillers, 7), key[m]])) for m in moods]
    return pl.DataFrame({"review": texts, "mood": moods})
