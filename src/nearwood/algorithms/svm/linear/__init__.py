"""Linear support vector machines, which score a row as w . [x, intercept_scaling].

    minimise  penalty(w) + C * sum_i weight_i * loss(target_i - score_i)

The penalty is |w|**2 / 2 or the sum of |w_j|. `model` picks a solver by the problem and the shape:

- `newton` for few columns. It is indifferent to their units. `compact` compiles it whole.
- `descent` for many columns, as in text. If that is slow, `newton` takes over. `schedule` orders
  its passes.
- `lasso` for the second penalty, and `crammer_singer` for the loss that joins all classes, with
  its springs in `blame`.

Each stops on the duality gap, which bounds how far the objective is above its minimum.
"""

from nearwood.algorithms.svm.linear.model import LinearMachine, Settings, fit

__all__ = ["LinearMachine", "Settings", "fit"]
