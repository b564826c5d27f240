"""The error that users see, and the checks of an option's value that raise it.

The workflows make these checks, so Python and the command line get the same ones.
"""

import errno
import math
import re
import sys
from enum import StrEnum
from numbers import Integral, Real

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


def check_choice[Choice: StrEnum](name: str, value: object, choices: type[Choice]) -> Choice:
    """The member of `choices` that `value` names."""
    try:
        return choices(str(value))
    except ValueError:
        raise UserError(f"{name} must be one of {', '.join(choices)}, not {value!r}.") from None


def check_optional_choice[Choice: StrEnum](name: str, value: object, choices: type[Choice]) -> Choice | None:
    return None if value is None else check_choice(name, value, choices)


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise UserError(f"{name} must be a finite number, not {value!r}.")
    _check_range(name, float(value), low, high)
    return float(value)


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """A whole number from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise UserError(f"{name} must be a whole number, not {value!r}.")
    _check_range(name, int(value), low, high)
    return int(value)


def check_seed(seed: object) -> int:
    return check_count("--seed", seed, 0, 2**32 - 1)


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise UserError(f"{name} must be {limits}, not {value}.")


def check_fov(degrees: float | None) -> float | None:
    return None if degrees is None else check_number("--fov", degrees, 10, 170)
