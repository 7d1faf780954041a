"""What a support vector machine loses on a cluster, against the exact fit to every row.

    python -m benchmarks.scale.svm_loss

The tables are as long as an exact fit can quickly manage, and are sorted by their targets.
"""

import dask.array as da
from sklearn.base import clone

import nearwood
from benchmarks import tables
from nearwood import cluster

ROWS, TEST_ROWS, SHARES = 30_000, 10_000, (1.0, 0.5)
CASES = [
    ("synth", nearwood.SVC()),
    ("flights", nearwood.SVC()),
    ("diamonds", nearwood.SVR()),
]


def main() -> None:
    print("| Table | Model | Exact | All rows sampled | Half sampled |\n|---|---|---|---|---|")
    with cluster.connect("local"):
        for name, estimator in CASES:
            X, y, *test = tables.load(name).head(ROWS, TEST_ROWS).standardised()
            order = y.argsort(kind="stable")
            parts = da.from_array(X[order], (5000, -1)), da.from_array(y[order])
            models = [clone(estimator).fit(X, y)]
            for share in SHARES:
                models.append(cluster.fit(clone(estimator), *parts, sample_rows=int(share * ROWS)))
            scores = " | ".join(f"{model.score(*test):.4f}" for model in models)
            print(f"| {name} | `{type(estimator).__name__}` | {scores} |", flush=True)


if __name__ == "__main__":
    main()
