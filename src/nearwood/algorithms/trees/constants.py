"""The sizes and codes that the stages of growing and walking agree on."""

import math
from typing import Any

#: In annotations, the Struct that `workspace.py` describes.
Work = Any
#: In annotations, an integer in a kernel, of whatever width.
Word = Any

LANES = 16
TINY = 16  # Up to this many rows, sixteen nodes are searched at once.
SMALL = 96  # Up to this many rows, every cut is tested against every row.
FEW_CUTS = 3 * LANES  # So many cuts of classes are tested that way in a node of any size.
SLOTS = 32  # Candidates of a small node that are scored together.
SLOT_KEYS = 1 << 16  # The keys of a large node's candidates that wait together.
MAX_BINS = 4096
CHUNK = 2048  # Rows that pass through the first-level cache at a time.
LEAST_BRANCH = 512  # Rows; a smaller node is not worth handing to another thread.
BLOCK_CELLS = 1 << 18  # Of a table, that a thread prepares at a time.
CACHED_BYTES = 1 << 20  # A table up to this size stays in a core's own cache.
EFFORT = 1 << 22  # Rows times features, after which a kernel returns so that Ctrl-C is heard.
FAR = 2**31 - 1  # Above every key.
NO_SPLIT = -math.inf

# Where a split sends a missing value. If the node had none, the side with more rows takes it.
MISSING_RIGHT, MISSING_LEFT, NONE_MISSING = 0, 1, 2

ROOT = 0  # See `splits.py`.

# A split's code is 2 * feature + (1 if missing values go left). A leaf's code is negative:
MIXED = -1  # Its rows differ in their targets.
PURE = -2  # They agree. With one output of classes, the code is PURE - class.
