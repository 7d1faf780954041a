"""Pictures of tables and models. Each function draws on Matplotlib axes, and returns them.

A `model` is a fitted estimator with its X and y, or what `nearwood.train` returns with a file or a
data frame. Colours and shapes stay apart under colour blindness and in grey.

>>> import matplotlib.figure
>>> from nearwood.datasets import IRIS_PATH
>>> ax = scatter(IRIS_PATH, "species", ax=matplotlib.figure.Figure().subplots())
>>> ax.get_xlabel(), ax.get_ylabel()
('petal_length', 'petal_width')
"""

from nearwood.views.plots.confusion import confusion
from nearwood.views.plots.densities import densities
from nearwood.views.plots.error_by_k import error_by_k
from nearwood.views.plots.importances import importances
from nearwood.views.plots.lettering import MissingFontWarning
from nearwood.views.plots.margin import margin
from nearwood.views.plots.nearest_images import nearest_images
from nearwood.views.plots.predicted import predicted
from nearwood.views.plots.regions import regions
from nearwood.views.plots.regions_by_k import regions_by_k
from nearwood.views.plots.scatter import scatter
from nearwood.views.plots.tree import tree

__all__ = [
    "MissingFontWarning",
    "confusion",
    "densities",
    "error_by_k",
    "importances",
    "margin",
    "nearest_images",
    "predicted",
    "regions",
    "regions_by_k",
    "scatter",
    "tree",
]
