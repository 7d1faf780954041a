"""What a kernel machine is asked to be."""

from dataclasses import dataclass
from typing import Literal

from nearwood.algorithms.svm.machine import Task
from nearwood.algorithms.svm.similarity import Kind


@dataclass(frozen=True)
class Settings:
    """scikit-learn's parameters. Giving `nu` turns SVC into NuSVC and SVR into NuSVR."""

    task: Task = "classification"
    kernel: Kind = "rbf"
    C: float = 1.0
    gamma: float | Literal["scale", "auto"] = "scale"
    degree: int = 3
    coef0: float = 0.0
    epsilon: float = 0.1
    nu: float | None = None
    class_weights: tuple[float, ...] | None = None  # By class code.
    probability: bool = False  # It costs five more fits; `Machine.calibrated` costs none.
    seed: int = 0  # Deals the folds for `probability`, and a committee's parts.
    tolerance: float = 1e-3
    max_iterations: int | None = None  # For each problem.
    shrinking: bool = True
    cache_megabytes: float = 200.0
    verbose: bool = False
