"""With a limit on leaves, splits wait in a binary heap, and the greatest gain is accepted first."""

from nearwood.algorithms.trees.constants import Work
from nearwood.runtime.jit import inlined


@inlined
def push(work: Work, node: int, gain: float) -> None:
    place, nodes, gains = work.n_waiting, work.waiting_nodes, work.waiting_gains
    while place and gains[place - 1 >> 1] < gain:
        parent = place - 1 >> 1
        nodes[place], gains[place], place = nodes[parent], gains[parent], parent
    nodes[place], gains[place] = node, gain
    work.n_waiting += 1


@inlined
def pop_best(work: Work) -> int:
    nodes, gains = work.waiting_nodes, work.waiting_gains
    best, last, place, child = nodes[0], work.n_waiting - 1, 0, 1
    while child < last:
        child += gains[child + 1] > gains[child]
        if gains[child] <= gains[last]:
            break
        nodes[place], gains[place], place, child = nodes[child], gains[child], child, 2 * child + 1
    nodes[place], gains[place], work.n_waiting = nodes[last], gains[last], last
    return best
