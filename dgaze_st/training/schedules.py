"""Learning-rate schedules."""


def step_decay(
    epoch: int,
    _current_rate: float | None = None,
    *,
    initial_rate: float = 0.001,
    drop: float = 0.5,
    epochs_per_drop: int = 5,
) -> float:
    """Equation 4.4: LR(e) = LR0 * d ** floor((e + 1) / Ed). Keras counts epochs from 0, so e = 4 drops first."""
    return initial_rate * drop ** ((epoch + 1) // epochs_per_drop)
