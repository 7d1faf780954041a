"""Fitted models as ONNX graphs, built from their records and so without scikit-learn."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nearwood.errors import InputError, ParameterError
from nearwood.extras import needs_extra

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any, *, dtype: Any = None) -> "ModelProto":
    """An ONNX model whose first output is the prediction, and whose second is any probabilities.

    An estimator that was fitted on numbers has one input, "X". Any other model has an input of
    shape (n_rows, 1) for each column that it uses: numbers, or strings for categories.

    Parameters
    ----------
    model : a fitted nearwood estimator, or the result of `nearwood.train`
    dtype : float32 or float64, optional
        The type of numeric inputs. It is float32, unless `train` found a column that needs more.

    Raises
    ------
    ValueError
        If ONNX has no way to give the same answers. The message says why.

    Examples
    --------
    >>> import nearwood
    >>> tree = nearwood.DecisionTreeClassifier().fit([[1], [9]], ["low", "high"])
    >>> [output.name for output in to_onnx(tree).graph.output]
    ['prediction', 'probabilities']
    """
    with needs_extra("onnx", "Exporting to ONNX"):
        import onnx
    if dtype not in (None, np.float32, np.float64, "float32", "float64"):
        raise ParameterError(f"dtype must be float32 or float64, not {dtype!r}.")
    if hasattr(model, "to_record"):
        from nearwood.export.estimator import export_estimator

        return export_estimator(model.to_record(), dtype or np.float32)
    from nearwood.export.pipeline import Pipeline, export_pipeline

    if not isinstance(model, Pipeline):
        raise InputError(
            f"Cannot export a {type(model).__name__} to ONNX. Pass a fitted nearwood estimator or "
            "the result of nearwood.train; for a model of scikit-learn's, use from_sklearn first."
        )
    return export_pipeline(model, dtype)
