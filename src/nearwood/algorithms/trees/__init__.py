"""Decision trees and forests, with exact splits and no sorting of nodes.

Fitting, in the order of reading: `targets` and `table` sort the rows and rank the columns once;
`grow` opens nodes; `search` draws features and turns them into `candidates`; `scoring` finds the
best cut by the `criteria`; `partition` moves the rows; `harvest` writes the `forest`.
Tiny nodes take those steps together, in `flocks`.
Threads share a forest by runs of trees (`crops`), and a single tree by `branches`.
Predicting: `layout` packs the nodes, and `walk` takes rows through the `caps` and the `descent`.
"""

from nearwood.algorithms.trees.assembly import from_nodes
from nearwood.algorithms.trees.fitting import fit
from nearwood.algorithms.trees.forest import Forest, join
from nearwood.algorithms.trees.nodes import LEAF, Nodes
from nearwood.algorithms.trees.pruning import prune, pruning_path
from nearwood.algorithms.trees.settings import Settings

__all__ = [
    "LEAF",
    "Forest",
    "Nodes",
    "Settings",
    "fit",
    "from_nodes",
    "join",
    "prune",
    "pruning_path",
]
