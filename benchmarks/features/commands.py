"""Each command as a whole process, with its kernels compiled before."""

import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib
from sklearn.ensemble import RandomForestClassifier

import nearwood
from benchmarks.features.inputs import Feature, Jobs, csv_of, mixed
from benchmarks.harness import OURS

SIZES = (150, 1_000, 10_000)
ANIMALS = Path(__file__).parents[2] / "examples" / "animals.rules"
#: What a user of scikit-learn runs instead, with the model and the table already prepared.
_OPENING = """
import sys, joblib, pandas
model, rows = joblib.load(sys.argv[1]), pandas.read_csv(sys.argv[2])
X = rows[model.feature_names_in_]
"""
_SCRIPTS = {
    "predict": "pandas.DataFrame(model.predict_proba(X)).to_csv(sys.stdout)",
    "explain": "import shap; print(shap.TreeExplainer(model).shap_values(X[:1]))",
    "plot": "from sklearn.metrics import ConfusionMatrixDisplay as Display\n"
    "Display.from_estimator(model, X, rows.label).figure_.savefig('theirs.png')",
    "export": "import skl2onnx\n"
    "graph = skl2onnx.to_onnx(model, X[:1].to_numpy('float32'))\n"
    "open('theirs.onnx', 'wb').write(graph.SerializeToString())",
}


def python(*arguments: Any, replies: str = "") -> Any:
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, input=replies.encode(), capture_output=True, check=True)


def ours(*arguments: Any, replies: str = "") -> Jobs:
    return {OURS: python("-m", "nearwood", *arguments, replies=replies)}


@cache
def saved_forests(n_rows: int) -> tuple[str, str]:
    paths, rows = (f"forest{n_rows}.nw", f"forest{n_rows}.joblib"), mixed(n_rows)
    nearwood.save(nearwood.train(csv_of(n_rows), "label", models="forest"), paths[0])
    forest = RandomForestClassifier(n_jobs=-1).fit(rows.filter(like="x"), rows.label)
    joblib.dump(forest, paths[1])
    return paths


def with_a_forest(command: str, n_rows: int) -> Jobs:
    (model, pickled), table = saved_forests(n_rows), csv_of(n_rows)
    arguments = {
        "predict": [model, table],
        "explain": [model, table, "--row", 1],
        "plot": ["confusion", model, table],
        "export": [model, "--onnx", "ours.onnx"],
    }
    script = python("-c", _OPENING + _SCRIPTS[command], pickled, table)
    return ours(command, *arguments[command]) | {"script": script}


def train(*more: str) -> Any:
    return lambda n_rows: ours("train", csv_of(n_rows), "--target", "label", *more)


FEATURES = [
    Feature("`nearwood --help`", lambda _: ours("--help"), (1,), "page"),
    Feature("`nearwood demo`", lambda _: ours("demo"), (150,)),
    Feature("`nearwood ask`", lambda _: ours("ask", ANIMALS, replies="yes\nno\n"), (2,), "replies"),
    Feature("`nearwood train`", train(), SIZES),
    Feature("`nearwood train --cluster local`", train("--cluster", "local"), SIZES),
    Feature("`nearwood predict`", partial(with_a_forest, "predict"), SIZES),
    Feature("`nearwood explain`", partial(with_a_forest, "explain"), SIZES),
    Feature("`nearwood plot`", partial(with_a_forest, "plot"), SIZES),
    Feature("`nearwood export`", partial(with_a_forest, "export"), SIZES[:2]),
]
