"""Training and predicting on a Dask cluster, with the kernels that one machine uses.

Every job is an ordinary Dask graph of tasks that can be run twice to the same effect, so Dask
does all the scheduling, and recomputes whatever a lost worker held.

    connection.py, tasks.py     reaching a cluster, and running tasks on it
    training.py                 `nearwood train`, with its folds and trees spread over workers
    parts.py, survey.py         a table in parts, and a first pass that learns what it holds
    fitting.py                  `fit`, by bayes.py, neighbors.py, forests.py or svm.py
    prediction.py               `predict`, part by part into Parquet
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nearwood.extras import needs_extra

with needs_extra("cluster", "Running on a cluster"):
    from nearwood.cluster.connection import ClusterError, connect
    from nearwood.cluster.training import train

if TYPE_CHECKING:
    from nearwood.cluster.fitting import fit
    from nearwood.cluster.prediction import predict

__all__ = ["ClusterError", "connect", "fit", "predict", "train"]

# These import pandas and Arrow, for which neither `train` nor its workers should wait.
_HOMES = {"fit": "fitting", "predict": "prediction"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needs_extra("cluster", "Running on a cluster"):
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
