"""The questions that the page may ask. Each takes a JSON object and returns one."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

from nearwood.views import palette
from nearwood.views.playground.growth import growth
from nearwood.views.playground.models import MODELS, Model, Unfit, read_model
from nearwood.views.playground.panels import panel, why
from nearwood.views.playground.presets import PRESETS
from nearwood.views.playground.scene import (
    MAX_CLASSES,
    MAX_POINTS,
    Answer,
    Request,
    read_choice,
    read_count,
    read_star,
)
from nearwood.views.playground.snippets import as_python

if TYPE_CHECKING:
    from nearwood.views.playground.own_file import OwnFile

Question = Callable[[Request], Answer]


class Api:
    """Holds the user's file, if there is one. All else comes with each request."""

    def __init__(self, own_file: "OwnFile | None" = None) -> None:
        self.own_file = own_file
        self.questions: dict[str, Question] = {
            "setup": self._setup,
            "points": self._points,
            "panel": _of_model(lambda model, _: panel(model)),
            "why": _of_model(lambda model, asked: why(model, read_star(asked, model.scene.view))),
            "python": _of_model(lambda model, _: {"code": as_python(model)}),
            "growth": _of_model(
                lambda model, asked: growth(
                    model, read_count(asked, "member"), read_count(asked, "step")
                )
            ),
        }

    def _setup(self, _: Request) -> Answer:
        return {
            "max_points": MAX_POINTS,
            "palette": [
                {"colour": palette.colour(code), "outline": palette.outline(code)}
                for code in range(MAX_CLASSES)
            ],
            "models": [
                {
                    "name": name,
                    "title": family.title,
                    "idea": family.idea,
                    "controls": [control._asdict() for control in family.controls],
                }
                for name, family in MODELS.items()
            ],
            "presets": [
                {"name": name, "title": preset.title, "task": preset.task}
                for name, preset in PRESETS.items()
            ],
            "file": self.own_file and self.own_file.summary(),
        }

    def _points(self, request: Request) -> Answer:
        if self.own_file and request.get("name") == "file":
            scene, lesson = self.own_file.scene(request)
        else:
            preset = PRESETS[read_choice(request, "name", tuple(PRESETS))]
            scene, lesson = preset.scene(), preset.lesson
        return asdict(scene) | {"lesson": lesson}


def _of_model(answer: Callable[[Model, Request], Answer]) -> Question:
    """A question about a model. Where the points give no model, the answer is a hint."""

    def question(request: Request) -> Answer:
        try:
            return answer(read_model(request), request)
        except Unfit as hint:
            return {"hint": str(hint)}

    return question
