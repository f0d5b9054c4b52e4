"""The kinds of value that a config holds, and filling a dataclass of them from a TOML table."""

from collections.abc import Callable, Collection
from dataclasses import fields
from typing import Any, TypeVar

from gazesmith.errors import GazesmithError

Section = TypeVar("Section")
Span = tuple[float, float]  # something is drawn evenly between the two
# Takes what the file holds, and returns the value or None; then says what it wanted.
Reader = tuple[Callable[[Any], Any], str]


def number(low: float, high: float) -> Reader:
    def read(value: Any) -> float | None:
        return float(value) + 0.0 if type(value) in (int, float) and low <= value <= high else None

    return read, f"a number from {low:g} to {high:g}"


def whole(low: int, high: int) -> Reader:
    def read(value: Any) -> int | None:
        return int(value) if number(low, high)[0](value) is not None and value % 1 == 0 else None

    return read, f"a whole number from {low:,} to {high:,}"


def several(*parts: Reader, form: str, or_one: bool = False) -> Reader:
    """A list such as `form`. With `or_one`, a single value stands for all."""

    def read(value: Any) -> tuple[Any, ...] | None:
        items = value if isinstance(value, list) else [value] * len(parts) * or_one
        values = tuple(part(item) for (part, _), item in zip(parts, items, strict=False))
        return values if len(items) == len(parts) and None not in values else None

    wanted = ", then ".join(dict.fromkeys(description for _, description in parts))
    return read, f"{wanted}, or a list {form} of them" if or_one else f"a list {form}: {wanted}"


def span(low: float, high: float) -> Reader:
    pair, wanted = several(*[number(low, high)] * 2, form="[low, high]", or_one=True)
    return lambda value: ends if (ends := pair(value)) and ends[0] <= ends[1] else None, wanted


def up_to(count: int, part: Reader) -> Reader:
    def read(value: Any) -> tuple[Any, ...] | None:
        if not isinstance(value, list) or len(value) > count:
            return None
        values = tuple(map(part[0], value))
        return None if None in values else values

    return read, f"a list of up to {count}, each {part[1]}"


def one_of(names: Collection[str]) -> Reader:
    def read(value: Any) -> str | None:
        name = value.strip().lower() if isinstance(value, str) else ""
        name = "colour" if name == "color" else name
        return name if name in names else None

    return read, f"one of {', '.join(names)}"


def checked(value: Any, reader: Reader, name: str) -> Any:
    read, wanted = reader
    if (result := read(value)) is None:
        raise GazesmithError(f"{name} is {_brief(value)}. Give {wanted}.")
    return result


def readers(kind: Any) -> dict[str, Any]:
    """For each field of a dataclass, the reader that it is annotated with, or a section's class."""
    return {
        field.name: getattr(field.type, "__metadata__", [field.type])[0] for field in fields(kind)
    }


def fill(kind: type[Section], table: dict[str, Any], where: str) -> Section:
    """`where` goes before a setting's name in a message."""
    known, values = readers(kind), {}
    for key, value in table.items():
        if key not in known:
            raise GazesmithError(f"{where}{key[:60]} is not a setting. Use {', '.join(known)}.")
        if isinstance(known[key], tuple):
            values[key] = checked(value, known[key], where + key)
        elif isinstance(value, dict):
            values[key] = fill(known[key], value, f"{where}{key}.")
        else:
            raise GazesmithError(f"{where}{key} must be a section. Write it as [{key}].")
    return kind(**values)


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:60] + "..."
