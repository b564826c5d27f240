"""The errors that users see."""

import errno
import re
import sys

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


def refuse_small_address_space(needed_gb: float, library: str) -> None:
    """Under a `ulimit -v` that they barely fit into, compiled libraries crash or hang as they load."""
    if sys.platform == "linux":
        import resource

        if 0 <= (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) < needed_gb * 1e9:
            raise UserError(
                f"Loading {library} needs about {needed_gb:g} GB of virtual memory, and the cap here (ulimit -v) is "
                f"{cap / 1e9:.1f} GB. Raise it."
            )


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
