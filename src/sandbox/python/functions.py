"""Holds a submission, and calls its functions for a checker that is in another sandbox."""

from __future__ import annotations

import binascii
import contextlib
import itertools
import json
import os
import pickle
import sys
from types import CodeType, ModuleType
from typing import Any

from ng_plain import encode
from ng_program import expect_forks, main_module
from ng_timed import OutOfTime, answer, cpu_limit, questions

MODULE = "solution"


def first_that_compiles(readings: list[str]) -> CodeType:
    for source in readings[:-1]:
        with contextlib.suppress(SyntaxError):
            return compile(source, "solution.py", "exec", dont_inherit=True)
    return compile(readings[-1], "solution.py", "exec", dont_inherit=True)


def load(parts: list[list[str]], contest: bool = False) -> dict[str, Any]:
    module: ModuleType = main_module(contest)
    sys.modules[MODULE] = module
    module.__name__ = MODULE
    for readings in parts:
        exec(first_that_compiles(readings), vars(module))
    return vars(module)


def find(names: dict[str, Any], name: str) -> Any:
    if hasattr(names.get("Solution"), name):
        return getattr(names["Solution"](), name)
    if name not in names:
        raise NameError(f"the code defines no {name}")
    return names[name]


def raised(error: BaseException) -> list[Any]:
    if isinstance(error, OutOfTime):
        return ["timeout"]
    builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    return ["raised", builtin.__name__, str(error)[:1000]]


def call(function: Any, args: Any, kwargs: Any, seconds: float, watch_args: bool) -> list[Any]:
    def changeable() -> list[Any]:
        return [encode(arg) if type(arg) in (list, dict, set) else None for arg in args] if watch_args else []

    try:
        before = changeable()
        with cpu_limit(seconds):
            value = function(*args, **kwargs)
        after = changeable()
        return ["returned", encode(value), [new if new != old else None for old, new in zip(before, after)]]  # noqa: B905
    except BaseException as error:
        return raised(error)


def main(spec: dict[str, Any]) -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    expect_forks()
    names, found = None, {}
    for line in itertools.chain([spec["first"]], questions()):
        outcomes = []
        try:
            names = names or load(spec["parts"], spec["contest"])
            # The checker is trusted, so a pickle is safe in this direction.
            name, calls, watch_args, go_on = pickle.loads(binascii.a2b_base64(line))
            if name not in found:
                found[name] = find(names, name)
            for args, kwargs, seconds in calls:
                outcomes.append(call(found[name], args, kwargs, seconds, watch_args))
                if outcomes[-1][0] != "returned" and not go_on:
                    break
        except BaseException as error:
            outcomes = [["broken", f"{type(error).__name__}: {error}"[:1000]]]
        answer(json.dumps(outcomes))
