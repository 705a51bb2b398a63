"""The exceptions that stand for a user's mistake."""


class MmsongError(ValueError):
    """Bad input or a missing resource. The message names the cause and the cure.

    A message names a Python argument in backticks, as `name=` or `name=value`, and the command line shows that as its
    flag. The command line prints the message without a traceback; any other exception is a bug.
    """


class ArgumentError(MmsongError, TypeError):
    """A call with an unknown keyword, a missing argument or a value of the wrong type."""
