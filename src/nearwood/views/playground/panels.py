"""A fitted model's picture, its scores, and its reasons at the star."""

from base64 import b64encode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.folds import shuffled_folds
from nearwood.algorithms.scores import accuracy, r2
from nearwood.views.playground.marks import bar, mark
from nearwood.views.playground.models import Model, Unfit
from nearwood.views.playground.scene import Answer, Place, Scene

SIDE = 200  # Of the grid of regions.
N_FOLDS = 5
_CURVE_STEPS = 600
_OVERFIT = 0.08  # The gap between the two scores that earns a remark.


def panel(model: Model) -> Answer:
    """Everything that is shown without a star."""
    scene = model.scene
    scores, remark = _scores(model)
    answer = {"marks": model.marks(), "scores": scores, "remark": model.remark or remark}
    if scene.is_regression:
        across = scene.view.centres(0, _CURVE_STEPS)
        curve = np.column_stack([across, model.predict(across[:, None].copy())])
        return answer | {"marks": [*answer["marks"], mark("line", curve, width=2)]}
    labels, certainty = model.classify(model.scale.apply(scene.view.grid(SIDE)))
    cells = 8 * (31 * certainty + 0.5).astype(np.uint8) + labels.astype(np.uint8)
    return answer | {"regions": b64encode(cells.tobytes()).decode()}


def why(model: Model, star: Place) -> Answer:
    """The prediction at the star, and the model's reasons for it."""
    scene, reasons = model.scene, model.reasons(star)
    answer = model.predict(scene.features_of([star]))[0].item()
    if not scene.is_regression:
        return reasons._asdict() | {"verdict": scene.classes[answer], "label": answer}
    verdict = f"{scene.axes[1]} = {scene.view.wording(1, answer)}"
    plumb = mark("line", [(star[0], height) for height in scene.view.span(1)], opacity=0.25)
    marks = [*reasons.marks, plumb, mark("dots", [(star[0], answer)], width=4.5)]
    return reasons._asdict() | {"verdict": verdict, "label": None, "marks": marks}


def folds_of(scene: Scene) -> NDArray[np.int32]:
    """Each point's fold; the same for every model, so that their scores compare."""
    return shuffled_folds(len(scene.y), N_FOLDS, 0, None if scene.is_regression else scene.y)


def held_out_predictions(model: Model) -> NDArray[Any]:
    """For each point, the answer of a like model that never saw the point's fold."""
    scene, folds = model.scene, folds_of(model.scene)
    predictions = np.empty_like(scene.y)
    for fold in range(N_FOLDS):
        hidden = folds == fold
        if np.ptp(scene.y[~hidden]) == 0:  # There is only one answer to learn.
            predictions[hidden] = scene.y[~hidden][0]
        else:
            predictions[hidden] = type(model)(scene, model.chosen, ~hidden).predict(scene.X[hidden])
    return predictions


def _scores(model: Model) -> tuple[list[dict[str, Any]], str]:
    scene = model.scene
    score, form = (r2, "R² {:z.2f}") if scene.is_regression else (accuracy, "{:.0%}")

    def shown(name: str, value: float) -> dict[str, Any]:
        return bar(name, max(value, 0), text=form.format(value) if value > -9 else "R² < -9")

    training = score(scene.y, model.predict(scene.X))
    bars = [shown("Training", training), bar("Cross-validated", 0, text="–")]
    if len(scene.y) < N_FOLDS:
        return bars, f"Cross-validation needs {N_FOLDS} points."
    try:
        held_out = score(scene.y, held_out_predictions(model))
    except Unfit:
        return bars, "One of the folds gave no model."
    bars[1] = shown("Cross-validated", held_out)
    return bars, "Overfitting: worse on hidden points." * (training - held_out >= _OVERFIT)
