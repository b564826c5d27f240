"""Checks of an option's value. The workflows make them, so Python and the command line get the same ones."""

import math
from enum import StrEnum
from numbers import Integral, Real
from typing import TypeVar

from dgaze_st.core.errors import UserError

Choice = TypeVar("Choice", bound=StrEnum)


def check_choice(name: str, value: object, choices: type[Choice]) -> Choice:
    """The member of `choices` that `value` names."""
    try:
        return choices(str(value))
    except ValueError:
        raise UserError(f"{name} must be one of {', '.join(choices)}, not {value!r}.") from None


def check_optional_choice(name: str, value: object, choices: type[Choice]) -> Choice | None:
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
