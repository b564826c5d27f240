"""Messages and progress bars."""

from tqdm import tqdm


def say(message: str) -> None:
    """Print a line without tearing a progress bar."""
    tqdm.write(message)


def progress(description: str, total: int | None, unit: str, delay_s: float = 0) -> tqdm:
    """A progress bar that shows on a terminal and stays out of log files."""
    return tqdm(desc=description, total=total, unit=unit, delay=delay_s, disable=None, leave=False)


def duration_text(seconds: float) -> str:
    """A duration in the largest unit that gives at least two of it."""
    for unit, length_s in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.0f} {unit}"
    return f"{seconds:.0f} s"
