"""Exact nearest neighbours.

A search has two halves. An index *proposes* candidates from cheap, rough distances, with enough
margin that no true neighbour is left out. The candidates are then *measured* in float64 and ranked,
ties going to the earlier row. So an index affects the speed, and never the answer.

    model       the fitted record, and its predictions       votes      weights, shares and means
    selection   the score of every K from one search         metrics    names and their parameters
    search      chooses a search for a metric                given      distances that others supply
    distances   the float64 formulas                         ranking    measuring and ranking

    dense       chooses an index for dense rows              sparse     an inverted index
    leaves      rows cut into boxes of near rows             repeats    leaves out surplus copies
    boxtree     few columns: the nearest box first           sweep      more: 64 queries at a time
    screen      a sweep on 16-bit integers                   axes       its principal components
    rough       the formulas on many rows at once            shortlist  what every index keeps
"""
