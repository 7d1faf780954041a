"""The errors that a user can mend. Each message names the cause and the fix."""

__all__ = ["InputError", "ModelFileError", "ParameterError"]


class InputError(ValueError):
    """Data, a file or an option that nearwood cannot use."""


class ParameterError(InputError, TypeError):
    """A parameter of the wrong value or type; callers may catch it as either."""


class ModelFileError(InputError):
    """A file that is not a whole nearwood model."""
