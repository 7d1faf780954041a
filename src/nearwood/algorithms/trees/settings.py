"""How to grow a tree or a forest."""

import math
from dataclasses import dataclass
from numbers import Integral

CLASS_CRITERIA = ("gini", "entropy")
VALUE_CRITERIA = ("squared_error", "absolute_error", "poisson")


@dataclass(frozen=True)
class Settings:
    """The defaults give one full tree. The criterion says whether the targets are classes.

    Limits have scikit-learn's names and meanings; a float is a share of the rows or features.
    `monotonic` has -1, 0 or 1 for each feature. `balance_each_sample` gives all classes the same
    weight within each bootstrap sample.
    """

    criterion: str = "gini"
    n_trees: int = 1
    splitter: str = "best"
    bootstrap: bool = False
    max_samples: float | None = None
    max_features: float | str | None = None
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic: tuple[int, ...] | None = None
    balance_each_sample: bool = False
    seed: int = 0

    @property
    def is_regression(self) -> bool:
        return self.criterion in VALUE_CRITERIA

    def count_features(self, n_features: int) -> int:
        """How many features each node draws."""
        rule = self.max_features
        if rule is None:
            return n_features
        if isinstance(rule, str):
            return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[rule](n_features)))
        return int(rule) if isinstance(rule, Integral) else max(1, int(rule * n_features))

    def count_least_rows(self, n_rows: int) -> tuple[int, int]:
        """The fewest rows in a leaf, and in a node that is split."""
        in_leaf, in_split = (
            min(int(rule), n_rows + 1) if isinstance(rule, Integral) else math.ceil(rule * n_rows)
            for rule in (self.min_samples_leaf, self.min_samples_split)
        )
        return in_leaf, max(in_split, 2 * in_leaf)
