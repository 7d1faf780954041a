"""One small model of each kind, for the files that every later release must open.

    python tests/releases/specimens.py

writes those that the current format's folder lacks. A file that exists is never written again.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

import nearwood
from nearwood.storage.model_file import FORMAT_VERSION

HERE = Path(__file__).parent
ROWS = np.arange(48)
X = np.column_stack([ROWS * 7 % 11, ROWS * 5 % 13, ROWS % 4]).astype(float)
LABELS = np.array(["low", "middle", "high"])[(X[:, 0] + X[:, 1]).astype(int) // 8]
NUMBERS = 2 * X[:, 0] - X[:, 1] + ROWS % 3
FRAME = pd.DataFrame(
    {
        "size": np.where(ROWS % 9 == 4, np.nan, X[:, 0]),
        "depth": X[:, 1],
        "town": np.array(["Hue", "Nan", "Oslo", "Lima"])[ROWS % 4],
    }
)
FILE = FRAME.assign(
    day=[f"2024-{1 + i % 12:02}-{1 + i * 5 % 28:02}" for i in ROWS],
    paid=np.where(ROWS % 5 < 2, "yes", "no"),
    note=[f"a {label} parcel of {i % 7} boxes for room {i}" for i, label in enumerate(LABELS)],
)
INPUTS = {"array": X, "sparse": scipy.sparse.csr_array(X), "frame": FRAME, "file": FILE}
INPUTS["serials"] = X.astype(np.int64) + 2**60
VARIANTS = {
    "gower": ("KNeighborsClassifier", "frame", {"metric": "gower"}),
    "sparse-neighbors": ("KNeighborsRegressor", "sparse", {"metric": "cosine"}),
    "sparse-svm": ("SVC", "sparse", {"kernel": "poly", "probability": True, "random_state": 0}),
    "categories": ("RandomForestClassifier", "frame", {"random_state": np.random.RandomState(0)}),
    "quantiles": ("RandomForestRegressor", "array", {"quantiles": True, "oob_score": True}),
    "fine-splits": ("RandomForestRegressor", "serials", {"random_state": 0}),
}


def fit_estimator(name, form, parameters):
    model = getattr(nearwood, name)(**parameters)
    small = {"n_estimators": 3, "radius": 9.0, "nu": 0.2}
    model.set_params(**{key: small[key] for key in small.keys() & model.get_params().keys()})
    is_regressor = name.endswith(("Regressor", "RegressorCV", "SVR"))
    return model.fit(INPUTS[form], NUMBERS if is_regressor else LABELS)


def specimens():
    """Each name, the form of its input, and a maker of the fitted model."""
    for name in (name for name in nearwood.__all__ if name[0].isupper()):
        form = "frame" if name == "MixedNB" else "array"
        yield name, form, lambda name=name, form=form: fit_estimator(name, form, {})
    for name, variant in VARIANTS.items():
        yield name, variant[1], lambda variant=variant: fit_estimator(*variant)
    yield "rules", "frame", lambda: nearwood.from_rules("depth < 5?\n yes: flat\n no: deep")
    for family in ("bayes", "tree", "forest", "neighbors", "svm"):
        tasks = {"classification": LABELS} | ({} if family == "bayes" else {"regression": NUMBERS})
        for task, y in tasks.items():
            options = {"task": task, "models": family, "kinds": {"note": "text"}}
            table = FILE.assign(y=y)
            yield (
                f"train-{family}-{task}",
                "file",
                lambda t=table, o=options: nearwood.train(t, "y", **o),
            )


def answers(model, form):
    """What each of a model's methods says about some of the rows."""
    found = {}
    methods = "predict predict_proba decision_function predict_interval kneighbors"
    for method in (method for method in methods.split() if hasattr(model, method)):
        try:
            answer = getattr(model, method)(INPUTS[form][:6])
        except ValueError:  # Such as probabilities of a quantity.
            continue
        found[method] = np.asarray(answer[0] if isinstance(answer, tuple) else answer).tolist()
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = HERE / f"format-{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    index = folder / "answers.json"
    known = json.loads(index.read_text()) if index.exists() else {}
    for name, form, make in specimens():
        if name not in known:
            nearwood.save(model := make(), folder / f"{name}.nw")
            known[name] = {"input": form, "answers": answers(model, form)}
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in known.items())
    index.write_text("{\n" + ",\n".join(lines) + "\n}\n")
