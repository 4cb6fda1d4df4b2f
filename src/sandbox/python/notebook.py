"""Runs cells of code one after another, with the names of each left for the next."""

from __future__ import annotations

import ast
import importlib
import itertools
import json
import random
import sys
from typing import Any

from ng_program import expect_forks, flush, main_module
from ng_timed import OutOfTime, answer, cpu_limit, questions


def run_cell(code: str, names: dict[str, Any]) -> str | None:
    """Gives the value of a last expression."""
    tree = ast.parse(code, "<cell>")
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<cell>", "exec", dont_inherit=True), names)
    if not isinstance(last, ast.Expr):
        return None
    value = eval(compile(ast.Expression(last.value), "<cell>", "eval", dont_inherit=True), names)
    return None if value is None else str(value)


def main(spec: dict[str, Any]) -> None:
    module = sys.modules["__main__"] = main_module(contest=False)
    names = vars(module)
    random.seed()
    expect_forks()
    for line in itertools.chain([spec["first"]], questions()):
        cell, result, error = json.loads(line), None, None
        try:
            # Packages may have been installed since the last cell.
            importlib.invalidate_caches()
            for alias, name in cell["imports"].items():
                if alias not in names:
                    names[alias] = importlib.import_module(name)
            with cpu_limit(cell["seconds"]):
                result = run_cell(cell["code"], names)
        except OutOfTime:
            error = f"the code used more than {cell['seconds']} s of CPU time"
        except BaseException as thrown:
            error = f"{type(thrown).__name__}: {thrown}"
        flush()
        answer(json.dumps({"result": result, "error": error}))
