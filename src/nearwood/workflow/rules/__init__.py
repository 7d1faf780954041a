"""Trees as text that people write and read.

    has feathers?
        yes: weight < 10 kg?
            yes: chicken
            no: ostrich
        no: dog

The text becomes the same arrays as a tree that was learnt. Nothing in it is evaluated as code.
"""

from nearwood.workflow.rules.model import Rules, from_rules, read_rules
from nearwood.workflow.rules.writing import to_rules

__all__ = ["Rules", "from_rules", "read_rules", "to_rules"]
