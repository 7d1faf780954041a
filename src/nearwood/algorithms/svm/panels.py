"""Pieces of the matrix K, for dense, sparse and precomputed tables.

A *panel* holds 64 points feature by feature, so that one vector load reads one feature of many
points. Its first line holds their squared norms. Each layout has two steps:

    pack   copies some members of a table into a panel
    fill   writes K(chosen[i], the panel's points) to out[places[i] : places[i] + 64]

Packing is cheap beside filling, so a panel is packed when it is needed and the table is never
held in a second layout. A value does not depend on its place in a panel or on its companions.
"""

from typing import NamedTuple

from nearwood.algorithms.svm.similarity import (
    DIFFERENCES,
    NORMS,
    PANEL,
    STRIP_BYTES,
    Formula,
    finish,
    squared_distance,
)
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    bits,
    exp2_negative,
    first_bit,
    fma,
    lanes_in,
    load,
    prefetch,
    splat_as,
    store,
    transpose_block,
)

#: Dense rows are transposed in squares, and searched for zeros a word at a time. Either may run
#: past the end of a row, so a panel has a square's lines to spare, and a table a word's values.
SQUARE, WORD = 16, 64


class Points(NamedTuple):
    """Scaled rows, end to end in `values`. Only sparse ones have `columns` and `starts`."""

    values: Memory
    columns: Memory
    starts: Memory
    norms: Memory
    width: int


class Packing(NamedTuple):
    """What `pack` notes about the panel at hand."""

    members: Memory  # The point in each lane.
    offsets: Memory  # Where each lane's dense row begins.
    lines: Memory  # For each sparse column, its line of the panel, or 0 if no lane has it.


@inlined
def _deal(points: Points, members: Memory, count: int, packing: Packing, panel: Memory) -> None:
    """Give each lane a member; the last one fills any lanes that are left."""
    for lane in range(PANEL):
        member = members[min(lane, count - 1)]
        packing.members[lane], packing.offsets[lane] = member, member * points.width
        panel[lane] = points.norms[member]


@subroutine
def pack_dense(
    points: Points, members: Memory, count: int, packing: Packing, panel: Memory
) -> None:
    _deal(points, members, count, packing, panel)
    for lane in range(0, PANEL, SQUARE):
        for k in range(0, points.width, SQUARE):
            target = at(panel, (1 + k) * PANEL + lane)
            transpose_block(at(points.values, k), at(packing.offsets, lane), target, PANEL)


@subroutine
def fill_dense(
    formula: Formula,
    points: Points,
    chosen: Memory,
    places: Memory,
    count: int,
    others: Points,
    packing: Packing,
    panel: Memory,
    out: Memory,
) -> None:
    """Four points share each load from the panel, and their sums stay in registers.

    So does RBF's exponential, whose long chain of steps then runs for four points at once.
    """
    lanes, width, last = lanes_in(out, STRIP_BYTES), points.width, count - 1
    is_rbf = formula.form == DIFFERENCES or formula.form == NORMS
    for i in range(0, count, 4):
        second, third, fourth = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a, b = at(points.values, chosen[i] * width), at(points.values, chosen[second] * width)
        c, d = at(points.values, chosen[third] * width), at(points.values, chosen[fourth] * width)
        for lane in range(0, PANEL, lanes):
            features = at(panel, PANEL + lane)
            sum_a = sum_b = sum_c = sum_d = splat_as(out, 0.0, lanes)
            if formula.form == DIFFERENCES:
                for k in range(width):
                    x = load(features, k * PANEL, lanes)
                    sum_a, sum_b = _add_square(x - a[k], sum_a), _add_square(x - b[k], sum_b)
                    sum_c, sum_d = _add_square(x - c[k], sum_c), _add_square(x - d[k], sum_d)
            elif not formula.skips_zeros:
                for k in range(width):
                    x = load(features, k * PANEL, lanes)
                    sum_a, sum_b = fma(x, a[k], sum_a), fma(x, b[k], sum_b)
                    sum_c, sum_d = fma(x, c[k], sum_c), fma(x, d[k], sum_d)
            else:
                for first in range(0, width, WORD):
                    live = _any_not_zero(a, b, c, d, first, width)
                    while live:
                        k, live = first + first_bit(live), live & (live - 1)
                        x = load(features, k * PANEL, lanes)
                        sum_a, sum_b = fma(x, a[k], sum_a), fma(x, b[k], sum_b)
                        sum_c, sum_d = fma(x, c[k], sum_c), fma(x, d[k], sum_d)
            if formula.form == NORMS:
                theirs, own = load(panel, lane, lanes), points.norms
                sum_a = squared_distance(sum_a, theirs, own[chosen[i]])
                sum_b = squared_distance(sum_b, theirs, own[chosen[second]])
                sum_c = squared_distance(sum_c, theirs, own[chosen[third]])
                sum_d = squared_distance(sum_d, theirs, own[chosen[fourth]])
            if is_rbf:
                sum_a, sum_b = exp2_negative(sum_a), exp2_negative(sum_b)
                sum_c, sum_d = exp2_negative(sum_c), exp2_negative(sum_d)
            store(out, places[i] + lane, sum_a)
            store(out, places[second] + lane, sum_b)
            store(out, places[third] + lane, sum_c)
            store(out, places[fourth] + lane, sum_d)
    if not is_rbf:
        finish(formula, points.norms, chosen, places, count, panel, out)


@inlined
def _any_not_zero(a: Memory, b: Memory, c: Memory, d: Memory, first: int, width: int) -> int:
    """A bit for each of the next features that adds to any of four products.

    Passing over the others changes no sum, and halves the work on counts, flags and one-hot codes.
    """
    in_a_or_b = (load(a, first, WORD) != 0.0) | (load(b, first, WORD) != 0.0)
    live = bits(in_a_or_b | (load(c, first, WORD) != 0.0) | (load(d, first, WORD) != 0.0))
    return live if width - first >= WORD else live & ((1 << (width - first)) - 1)


@inlined
def _add_square(x: Lanes, total: Lanes) -> Lanes:
    return fma(x, x, total)


@subroutine
def pack_sparse(
    points: Points, members: Memory, count: int, packing: Packing, panel: Memory
) -> None:
    """The panel gets a line for each column that any lane has, after one line of zeros."""
    for lane in range(PANEL):
        previous = packing.members[lane]
        for entry in range(points.starts[previous], points.starts[previous + 1]):
            packing.lines[points.columns[entry]] = 0
    _deal(points, members, count, packing, panel)
    features, zeros, used = at(panel, PANEL), splat_as(panel, 0.0, PANEL), 0
    store(features, 0, zeros)
    for lane in range(count):
        for entry in range(points.starts[members[lane]], points.starts[members[lane] + 1]):
            column = points.columns[entry]
            if packing.lines[column] == 0:
                packing.lines[column] = used = used + 1
                store(features, used * PANEL, zeros)
            features[packing.lines[column] * PANEL + lane] = points.values[entry]


@subroutine
def fill_sparse(
    formula: Formula,
    points: Points,
    chosen: Memory,
    places: Memory,
    count: int,
    others: Points,
    packing: Packing,
    panel: Memory,
    out: Memory,
) -> None:
    """Each stored value of a chosen point meets all 64 lanes at once, with no merge of indices."""
    for i in range(count):
        if formula.form == DIFFERENCES:
            for lane in range(PANEL):
                out[places[i] + lane] = _merge(points, chosen[i], others, packing.members[lane])
            continue
        total = splat_as(out, 0.0, PANEL)
        for entry in range(points.starts[chosen[i]], points.starts[chosen[i] + 1]):
            line = 1 + packing.lines[points.columns[entry]]
            total = fma(load(panel, line * PANEL, PANEL), points.values[entry], total)
        store(out, places[i], total)
    finish(formula, points.norms, chosen, places, count, panel, out)


@inlined
def _merge(points: Points, point: int, others: Points, other: int) -> float:
    """The squared distance of two sparse rows: slow, but right however far out they lie."""
    i, i_stop = points.starts[point], points.starts[point + 1]
    j, j_stop = others.starts[other], others.starts[other + 1]
    total = 0.0
    while i < i_stop or j < j_stop:
        left = points.columns[i] if i < i_stop else points.width
        right = others.columns[j] if j < j_stop else points.width
        gap = 0.0
        if left <= right:
            gap, i = gap + points.values[i], i + 1
        if right <= left:
            gap, j = gap - others.values[j], j + 1
        total += gap * gap
    return total


@subroutine
def pack_precomputed(
    points: Points, members: Memory, count: int, packing: Packing, panel: Memory
) -> None:
    for lane in range(PANEL):
        packing.members[lane] = members[min(lane, count - 1)]


@subroutine
def fill_precomputed(
    formula: Formula,
    points: Points,
    chosen: Memory,
    places: Memory,
    count: int,
    others: Points,
    packing: Packing,
    panel: Memory,
    out: Memory,
) -> None:
    """The chosen points' rows already hold K, with a column for each member."""
    reach = packing.members[PANEL - 1] + 1 - packing.members[0]
    for i in range(count):
        row, target = at(points.values, chosen[i] * points.width), at(out, places[i])
        for lane in range(PANEL):
            target[lane] = row[packing.members[lane]]
        for lane in range(0, PANEL, 4):  # The processor cannot follow this many rows by itself.
            prefetch(row, packing.members[lane] + reach)
