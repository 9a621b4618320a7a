"""Errors that several layers share."""


class Unavailable(OSError):
    """A data set or an optional package is not here and cannot be fetched."""
