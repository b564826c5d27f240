"""The error that users see."""


class UserError(Exception):
    """A mistake in the user's files or options. The message names the cause and needs no traceback."""


class MissingInputError(UserError):
    """The data set lacks something that a method needs."""
