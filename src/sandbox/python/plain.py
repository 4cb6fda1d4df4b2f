"""Values as plain data. Whatever a program writes, reading it runs none of that program's code."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, ItemsView, Iterator, KeysView, ValuesView
from decimal import Decimal
from fractions import Fraction
from typing import Any

BIG = 1 << 63
SCALARS = {type(None), bool, float, str}


class Opaque:
    """Stands for an object that is not plain data. It equals nothing."""

    def __init__(self, name: str) -> None:
        self.name = str(name)

    def __repr__(self) -> str:
        return f"<{self.name} object>"


def encode_all(items: Any) -> list[Any]:
    items = list(items)
    types = set(map(type, items))
    if types <= SCALARS or (types == {int} and min(items) > -BIG and max(items) < BIG):
        return items  # type: ignore[no-any-return]
    return [encode(item) for item in items]


def encode(value: Any) -> Any:
    """For json.dumps. A subclass counts as its base, so its own idea of equality is lost."""
    if value is None or isinstance(value, (bool, float, str)):
        return value
    if isinstance(value, int):
        return value if -BIG < value < BIG else {"int": hex(value)}
    if isinstance(value, list):
        return encode_all(value)
    if isinstance(value, dict):
        return {"dict": [encode_all(value), encode_all(value.values())]}
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": value.hex()}
    if "numpy" in sys.modules and isinstance(value, (sys.modules["numpy"].generic, sys.modules["numpy"].ndarray)):
        return encode(value.tolist())
    for kind in (complex, Decimal, Fraction):
        if isinstance(value, kind):
            return {kind.__name__: str(value)}
    for container in (tuple, set, frozenset, deque):
        if isinstance(value, container):
            return {container.__name__: encode_all(value)}
    if isinstance(value, (Iterator, range, KeysView, ValuesView, ItemsView)):
        return {"iterator": encode_all(value)}
    return {"object": type(value).__name__}


READERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda digits: int(digits, 16),
    "dict": lambda pair: dict(zip(*pair)),  # noqa: B905
    "bytes": bytes.fromhex,
    "iterator": iter,
    "object": Opaque,
    **{kind.__name__: kind for kind in (complex, Decimal, Fraction, tuple, set, frozenset, deque)},
}


def decode(tagged: dict[str, Any]) -> Any:
    """An object_hook for json.loads."""
    [(tag, content)] = tagged.items()
    return READERS[tag](content)
