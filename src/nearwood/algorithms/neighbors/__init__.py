"""Exact nearest neighbours.

A search has two halves. An index *proposes* candidates from cheap, rough keys, with enough margin
that no true neighbour is left out. The candidates are then *measured* in float64 and ranked, ties
going to the earlier row. So an index affects the speed, and never the answer.

The model
    model       the fitted record           votes       weights, shares and means
    metrics     names and their options     selection   the score of every K from one search
Searches
    search      chooses one for a metric    scan        brute force
    given       on others' distances        indexed     propose, measure, rank
    distances   the float64 formulas        sets        those on rows of bits
    ranking     the k nearest               neighborhoods   the rows within a radius
    shortlist   what every index keeps      sparse      an inverted index
Indexes of dense rows
    dense       chooses one                 space       each metric as an index sees it
    leaves      boxes of near rows          rough       the formulas on many rows at once
    boxtree     for few columns             sweep       for more: 64 queries at a time
    skim        for few rows: no boxes      repeats     leaves out surplus copies
    columns     a sweep or skim on floats   screen      the same on 16-bit integers
    codes       those integers              axes        their principal components
    stream      a screen that is never stored
"""
