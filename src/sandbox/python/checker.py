"""Runs a task's tests in a sandbox of their own. Each call of the submission goes out as a line, and comes back as
plain data. The last line is the report."""

from __future__ import annotations

import ast
import binascii
import builtins
import copy
import json
import pickle
import random
import reprlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import ng_oracles
from ng_functions import load
from ng_plain import decode, encode
from ng_timed import answer, questions

BATCH_CALLS, BATCH_BYTES = 200, 1 << 20
# Beyond its calls' own limits, for loading the code and writing out the values.
SPARE_S = 1.0
MOST_BATCH_S = 60.0

shown = reprlib.Repr()
shown.maxstring = shown.maxother = shown.maxlong = 300
shown.maxlist = shown.maxtuple = shown.maxdict = shown.maxset = 30


def show(value: Any) -> str:
    too_long = isinstance(value, int) and value.bit_length() > 4000
    return "a very large integer" if too_long else shown.repr(value)[:600]


class Failed(BaseException):
    """A test's own `except Exception` must not swallow it."""

    def __init__(self, status: str, message: str) -> None:
        self.status, self.message = status, message


class BadTask(Exception):
    pass


class Submission:
    def __init__(self, go_on: bool) -> None:
        self.replies = questions()
        self.go_on = go_on
        self.asked = 0
        self.gone: Failed | None = None
        self.fault: Failed | None = None
        self.latest: dict[str, str] = {}

    def ask(self, name: str, calls: list[tuple[Any, Any, float]], watch_args: bool = False) -> list[Any]:
        """An outcome for each call, which `value_of` reads."""
        self.asked += 1
        outcomes = []
        if not self.gone:
            limits = [seconds for _, _, seconds in calls]
            request = binascii.b2a_base64(pickle.dumps((name, calls, watch_args, self.go_on)), newline=False)
            answer(f"{min(sum(limits), max(MOST_BATCH_S, *limits)) + SPARE_S} {max(limits)} {request.decode()}")
            try:
                outcomes = list(json.loads(next(self.replies), object_hook=decode))
                if outcomes[0][0] in ("broken", "stopped"):
                    self.gone = Failed("error" if outcomes[0][0] == "broken" else "timeout", str(outcomes[0][1]))
            except Exception:
                self.gone = Failed("error", "the code gave no result that could be read")
        return (outcomes + [None] * len(calls))[: len(calls)]

    def value_of(self, outcome: Any) -> Any:
        """Raises what the call raised, or `Failed`."""
        kind, *rest = outcome if isinstance(outcome, list) and outcome else [None]
        if not self.gone and kind == "returned" and len(rest) == 2:
            return rest[0]
        if not self.gone and kind == "raised" and len(rest) == 2:
            thrown = getattr(builtins, str(rest[0]), None)
            # StopIteration would end a test's loop as if it were done.
            if isinstance(thrown, type) and issubclass(thrown, Exception) and thrown is not StopIteration:
                error = thrown.__new__(thrown)
                error.args = (str(rest[1]),)
                raise error
        timeout = Failed("timeout", "the call passed its limit on CPU time")
        self.fault = self.gone or (timeout if kind == "timeout" else Failed("error", "the call gave no result"))
        raise self.fault

    def proxy(self, name: str, seconds: float) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            self.latest = {"input": show(list(args))}
            [outcome] = self.ask(name, [(args, kwargs, seconds)], watch_args=True)
            value = self.value_of(outcome)
            for arg, changed in zip(args, outcome[2]):  # noqa: B905
                if type(arg) is type(changed) and isinstance(arg, (list, dict, set)):
                    arg.clear()
                    arg.extend(changed) if isinstance(arg, list) else arg.update(changed)
            self.latest["output"] = show(value)
            return value

        return call


# A test raises if it fails. With it goes a function that describes it.
Test = tuple[Callable[[], None], Callable[[], dict[str, str]]]


def asserts_something(statement: ast.stmt) -> bool:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return False
    return any(isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant) for node in ast.walk(statement))


def statement_tests(statements: list[ast.stmt], names: dict[str, Any], submission: Submission) -> list[Test]:
    """One test for each statement that asserts something, with those that lead up to it."""
    groups: list[list[ast.stmt]] = [[]]
    for statement in statements:
        groups[-1].append(statement)
        if asserts_something(statement):
            groups.append([])
    if len(groups) > 1:
        groups[-2] += groups[-1]
        groups.pop()

    def test_of(group: list[ast.stmt]) -> Test:
        code = compile(ast.Module(group, []), "tests.py", "exec", dont_inherit=True)
        telling = next(filter(asserts_something, group), group[-1])
        return lambda: exec(code, names), lambda: {"test": ast.unparse(telling)[:600], **submission.latest}

    return [test_of(group) for group in groups if group]


def check_tests(suite: dict[str, Any], submission: Submission, seconds: float) -> list[Test]:
    """HumanEval's form: a function `check(candidate)`, which may use the prompt's other functions."""
    names, entry_point = load([suite["prompt"]]), suite["entry_point"]
    candidate = names[entry_point] = submission.proxy(entry_point, seconds)
    body = ast.parse(suite["test"]).body
    check = next((each for each in body if isinstance(each, ast.FunctionDef) and each.name == "check"), None)
    if check is None or not check.args.args:
        return statement_tests(body, names, submission)
    rest = [each for each in body if each is not check and not ast.unparse(each).startswith("check(")]
    exec(compile(ast.Module(rest, []), "tests.py", "exec", dont_inherit=True), names)
    names[check.args.args[0].arg] = candidate
    try:
        return statement_tests(check.body, names, submission)
    except SyntaxError:
        # It has a `return`, and so can only run whole.
        own = dict(names)
        exec(compile(ast.Module([check], []), "tests.py", "exec", dont_inherit=True), own)
        return [(lambda: own["check"](candidate), lambda: {"test": "check", **submission.latest})]


def assert_tests(suite: dict[str, Any], submission: Submission, seconds: float) -> list[Test]:
    """MBPP's form: lines of `assert`. They call the submission where they call a function of the reference."""
    names = load([[suite["reference"]], [suite["setup"]]])
    statements = [statement for line in suite["asserts"] for statement in ast.parse(line).body]
    calls = [node.func for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Call)]
    defined = {each.name for each in ast.parse(suite["reference"]).body if isinstance(each, ast.FunctionDef)}
    for name in {function.id for function in calls if isinstance(function, ast.Name)}:
        if name in defined or not (name in names or hasattr(builtins, name)):
            names[name] = submission.proxy(name, seconds)
    return statement_tests(statements, names, submission)


# Arguments, the expected value, and the call's limit.
Case = tuple[Any, Any, float]


def case_tests(
    name: str, cases: Iterator[Case], matches: Callable[[Any, Any, Any], bool], submission: Submission
) -> Iterator[Test]:
    def test_of(case: Case, outcome: Any) -> Test:
        args, expected, _ = case
        seen = {}

        def test() -> None:
            seen["output"] = submission.value_of(outcome)
            assert matches(args, expected, seen["output"])

        return test, lambda: {key: show(value) for key, value in {"input": args, "expected": expected, **seen}.items()}

    # The first call goes alone, since most wrong code fails it.
    most = 1
    while True:
        batch, size = [], 0
        for case in cases:
            batch.append(case)
            size += len(json.dumps(encode(case[1])))
            if len(batch) == most or size > BATCH_BYTES:
                break
        if not batch:
            return
        most = BATCH_CALLS
        yield from map(test_of, batch, submission.ask(name, [(args, {}, seconds) for args, _, seconds in batch]))


def json_tests(suite: dict[str, Any], submission: Submission, seconds: float) -> Iterator[Test]:
    """LiveCodeBench's form: one argument a line, and the result, all as JSON."""
    cases = [
        ([json.loads(line) for line in test["input"].split("\n") if line.strip()], json.loads(test["output"]), seconds)
        for test in suite["tests"]
    ]
    return case_tests(suite["name"], iter(cases), ng_oracles.matches_json, submission)


def reference_tests(suite: dict[str, Any], submission: Submission, _seconds: float) -> Iterator[Test]:
    """EvalPlus's form: inputs alone, on which the submission must agree with the reference."""
    task = json.loads(suite["task"])
    reference = load([[task["prompt"] + task["canonical_solution"]]])[task["entry_point"]]

    def case_of(listed: list[Any]) -> Case:
        args = ng_oracles.arguments_of(task, listed)
        given, began = copy.deepcopy(args), time.process_time()
        expected = reference(*given)
        return args, expected, max(suite["least_s"], suite["factor"] * (time.process_time() - began))

    cases = map(case_of, (listed for name in suite["inputs"] for listed in task[name]))
    return case_tests(task["entry_point"], cases, ng_oracles.oracle_of(task), submission)


SUITES = {"check": check_tests, "asserts": assert_tests, "json": json_tests, "reference": reference_tests}


def outcome_of(test: Callable[[], None], submission: Submission) -> Failed | None:
    submission.fault, submission.latest = None, {}
    try:
        test()
    except AssertionError as error:
        return submission.fault or Failed("wrong", str(error)[:300] or "the result is wrong")
    except BaseException as error:
        return submission.fault or Failed("error", f"{type(error).__name__}: {error}"[:600])
    return submission.fault


def report(spec: dict[str, Any]) -> dict[str, Any]:
    submission, suite = Submission(spec["go_on"]), spec["suite"]
    tests = SUITES[suite["kind"]](suite, submission, spec["seconds"])
    statuses, first = [], None
    for test, describe in tests:
        failed = outcome_of(test, submission)
        statuses.append(failed.status if failed else "passed")
        if failed and not first:
            first = {"index": len(statuses) - 1, "status": failed.status, "message": failed.message, **describe()}
        if failed and not spec["go_on"]:
            break
    if not submission.asked:
        raise BadTask("none of them calls the submission")
    return {"statuses": statuses, "failed": first, "total": len(tests) if isinstance(tests, list) else None}


def main(spec: dict[str, Any]) -> None:
    random.seed(0)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    try:
        answer(json.dumps(report(spec)))
    except Exception as error:
        answer(json.dumps({"bad": str(error) if isinstance(error, BadTask) else f"{type(error).__name__}: {error}"}))
    # An exit could be noticed before the line is.
    next(questions(), None)
