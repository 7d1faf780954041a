"""The nearest-neighbour estimators."""
