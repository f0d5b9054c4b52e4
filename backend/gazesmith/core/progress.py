"""How slow work says how far it has got."""

from collections.abc import Callable

Progress = Callable[[float], None]  # is told the fraction that is done


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """For a stage of the work, whose own 0 to 1 fills this stretch of the whole."""
    return lambda fraction: progress(start + (end - start) * fraction)
