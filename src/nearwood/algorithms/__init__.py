"""The models themselves: `fit` takes arrays and settings, and returns a record of arrays."""
