"""The errors that users see."""

import errno
import re

_NO_MEMORY = re.compile(
    r"ResourceExhaustedError|RESOURCE_EXHAUSTED|OOM when allocating"  # TensorFlow, and Keras's own error around it.
    r"|Insufficient memory|bad_alloc|Failed to allocate"  # OpenCV, dlib and LiteRT.
    r"|failed to map segment|cannot map zero-fill|Cannot allocate memory|can't start new thread"  # The system.
)


class UserError(Exception):
    """A mistake in the user's files or options. The message names the cause and needs no traceback."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows."""
        return [f"Error: {self}"]


class MissingInputError(UserError):
    """The data set lacks something that a method needs."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether an error, or one that led to it, is a library's way of saying that it got no more memory."""
    if error is None:
        return False
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or bool(_NO_MEMORY.search(f"{type(error).__name__} {error}"))
        or is_out_of_memory(error.__cause__ or error.__context__)
    )
