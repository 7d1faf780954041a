"""The five families, as the playground shows them, and the model that a request asks for."""

from functools import lru_cache
from typing import Any

import numpy as np

from nearwood.views.playground.models.base import Model, Unfit
from nearwood.views.playground.models.bayes import Bayes
from nearwood.views.playground.models.neighbors import Neighbors
from nearwood.views.playground.models.svm import Machine
from nearwood.views.playground.models.trees import Forest, Tree
from nearwood.views.playground.scene import Request, Scene, read_choice, read_scene

MODELS: dict[str, type[Model]] = {
    "neighbors": Neighbors,
    "tree": Tree,
    "forest": Forest,
    "svm": Machine,
    "bayes": Bayes,
}


def read_model(request: Request) -> Model:
    """The requested model, fitted to the request's scene; or raise Unfit."""
    family = MODELS[read_choice(request, "model", tuple(MODELS))]
    chosen = [
        (control.name, read_choice(request.get("controls"), control.name, control.values))
        for control in family.controls
    ]
    fitted = fit_once(family, read_scene(request), tuple(chosen))
    if isinstance(fitted, str):
        raise Unfit(fitted)
    return fitted


@lru_cache(maxsize=2 * len(MODELS))  # Hovering asks the same models again and again.
def fit_once(family: type[Model], scene: Scene, chosen: tuple[tuple[str, Any], ...]) -> Model | str:
    """The model, or the hint that says why there is none."""
    if scene.task not in family.estimators:
        return f"{family.title} predicts classes, so it sits out regression."
    if not scene.points:
        return "Click or tap to add a point."
    if scene.is_regression and len(scene.points) == 1:
        return "One point makes no curve. Add another."
    if not scene.is_regression and np.ptp(scene.y) == 0:
        return "There is only one class. Pick another above, and add a point of it."
    try:
        return family(scene, dict(chosen))
    except Unfit as hint:
        return str(hint)
