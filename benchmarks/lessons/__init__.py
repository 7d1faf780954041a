"""The figures in docs/lessons: each model from the textbook to the tuned one, a step at a time."""
