"""Keeps a coding agent effective on jobs that outlast its context."""

__version__ = "0.1.0"
