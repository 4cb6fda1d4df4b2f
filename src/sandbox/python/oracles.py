"""When a returned value counts as the expected one, by LiveCodeBench's rules and by EvalPlus's."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Callable, Container
from typing import Any


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def is_near(expected: Any, got: Any) -> bool:
    if expected == got:
        return True
    if not (is_number(expected) and is_number(got)) or float not in (type(expected), type(got)):
        return False
    # A margin that grew with a whole number would let 1000000100.0 pass for 1000000007.
    return bool(abs(got - expected) <= (1e-8 + 1e-5 * abs(expected) if isinstance(expected, float) else 1e-6))


def matches_json(_args: Any, expected: Any, got: Any) -> bool:
    with contextlib.suppress(TypeError, ValueError):
        got = json.loads(json.dumps(got))
    if isinstance(expected, list) and isinstance(got, list):
        return len(expected) == len(got) and all(map(is_near, expected, got))
    return is_near(expected, got)


def all_close(expected: Any, got: Any, atol: float) -> bool:
    if isinstance(expected, (list, tuple)):
        alike = isinstance(got, (list, tuple)) and len(got) == len(expected)
        return alike and all(all_close(wanted, got[at], atol) for at, wanted in enumerate(expected))
    numbers = all(isinstance(each, (int, float, complex)) for each in (expected, got))
    return bool(expected == got or (numbers and abs(got - expected) <= atol + 1e-7 * abs(expected)))


def holds_floats(value: Any) -> bool:
    items = value if isinstance(value, (list, tuple)) and value else [value]
    return all(isinstance(item, float) for item in items)


def digit_distance(first: int, second: int) -> int:
    width = max(len(str(first)), len(str(second)))
    return sum(abs(int(str(first).zfill(width)[at]) - int(str(second).zfill(width)[at])) for at in range(width))


# MBPP's tasks whose wording allows a second reading, each with the answer under that reading.
ALSO_RIGHT: dict[str, Callable[..., Any]] = {
    "sum_div": lambda _: 0,
    "surface_Area": lambda edge, height: round(edge * edge + 2 * edge * math.sqrt(edge * edge / 4 + height * height)),
    "digit_distance_nums": digit_distance,
}
IN_ANY_ORDER = "similar_elements find_char_long common_in_nested_lists extract_singly larg_nnum intersection_array"
IN_ANY_ORDER += " find_dissimilar Diff"
MATCH_OR_NONE = "check_str text_match_three text_starta_endb"


def oracle_of(task: dict[str, Any]) -> Callable[[Any, Any, Any], bool]:
    name, atol = task["entry_point"], task.get("atol") or 0
    dataset = str(task.get("task_id")).split("/")[0].lower()

    def matches(args: Any, expected: Any, got: Any) -> bool:
        if dataset == "humaneval" and name == "find_zero":
            return got == expected or abs(sum(c * math.pow(got, power) for power, c in enumerate(args[0]))) <= atol
        if dataset == "mbpp" and name in IN_ANY_ORDER.split():
            return set(got) == set(expected)
        if dataset == "mbpp" and name in MATCH_OR_NONE.split():
            return (got if isinstance(got, bool) else got is not None) == (expected is not None)
        if got == expected or (dataset == "mbpp" and name in ALSO_RIGHT and got == ALSO_RIGHT[name](*args)):
            return True
        margin = atol or (1e-6 if holds_floats(expected) else 0)
        return margin > 0 and type(got) is type(expected) and all_close(expected, got, margin)

    return matches


# JSON has no tuples. These are the arguments of MBPP+ that had them (None is all), at which depths, and in which tasks.
TUPLES: list[tuple[int | None, Container[int], str]] = [
    (None, {0}, "2 116 132 143 222 261 273 394 399 421 424 429 470 560 579 596 616 630 726 740 744 809"),
    (None, {1}, "63 64 70 94 120 237 272 299 400 409 417 438 473 614 780"),
    (None, {0, 1}, "259 278 401 445"),
    (None, range(1000), "580 615 791"),
    (0, {0}, "250 307 405 446 617 720 763 808"),
    (0, {1}, "75 413 444 722 753"),
    (1, {0}, "106 750"),
]


def with_tuples(value: Any, depths: Container[int], depth: int = 0) -> Any:
    if isinstance(value, dict) and depth == 0:
        return {key: with_tuples(item, depths, 1) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [with_tuples(item, depths, depth + 1) for item in value]
    return tuple(items) if depth in depths else items


def arguments_of(task: dict[str, Any], args: list[Any]) -> list[Any]:
    dataset, _, number = str(task.get("task_id")).lower().partition("/")
    if dataset != "mbpp":
        return args
    if number == "115":
        return [[set(item) if item and isinstance(item, list) else {} for item in args[0]]]
    if number in ("124", "252"):
        return [*map(float, args[:-1]), complex(args[-1])]
    for position, depths, numbers in TUPLES:
        if number in numbers.split():
            return [with_tuples(arg, depths) if position in (None, at) else arg for at, arg in enumerate(args)]
    return args
