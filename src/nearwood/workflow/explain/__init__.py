"""Why a model answers as it does, as plain data in the user's own terms.

For one row, `rows` reads it and hands it to `neighbors`, `trees`, `bayes` or `svm`, each of which
returns `reasons` that add up to the answer. For the whole model, `shuffling` measures each column's
`importance`; during `train`, on the held-out rows of a `rehearsal`. `identity` says what a model
is, for the pictures too.
"""
