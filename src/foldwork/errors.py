"""Failures that are told to the user or the model as they stand, without a traceback."""


class Refusal(Exception):
    """The request cannot be carried out. The message names the cause and, where there is one, the way out."""


class BadArguments(Refusal):
    """The request itself is malformed: exit status 2 on the command line."""
