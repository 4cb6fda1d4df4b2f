"""A fork of the keeper, from its limits to its exit.

Most of a short test's cost is the pages that the fork touches, each of which is copied. So this does little, in few
places.
"""

from __future__ import annotations

import atexit
import binascii
import importlib
import json
import mmap
import os
import signal
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

import ng_confine

# The module would seed itself again in every fork, whether or not the program draws a number.
with_hooks, os.register_at_fork = os.register_at_fork, lambda **_: None
random = importlib.import_module("random")
os.register_at_fork = with_hooks
random.seed(0)

# LiveCodeBench's programs may use these without importing them. A later module's name hides an earlier one's.
STARRED = "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys"
CONTEST, PLAIN = ModuleType("__main__"), ModuleType("__main__")
for name in [*STARRED.split(), "json", "builtins", "typing"]:
    exec(f"from {name} import *", vars(CONTEST))
for name in [*STARRED.split(), "json"]:
    setattr(CONTEST, name, importlib.import_module(name))

ANSWERS, QUESTIONS = 3, 4


def begin(payload: mmap.mmap, fds: list[int], settings: dict[str, Any], memory_mb: int, stack_mb: int) -> NoReturn:
    """The payload is a line of JSON that says what to run, and `fds` become its descriptors from 0 on."""
    status = 1
    try:
        os.setsid()
        # They were opened in this order, so none is overwritten before it is copied.
        for target, fd in enumerate(fds):
            os.dup2(fd, target)
        spec = json.loads(payload.readline())
        os.closerange(len(fds), 4096)
        os.chdir(settings["scratch"][0])
        ng_confine.limit_program(memory_mb, stack_mb, settings["disk_mb"], settings["nproc"])
        prepare(spec)
        payload[-1] = 1
        payload.close()
        status = run(spec)
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(status)


def prepare(spec: dict[str, Any]) -> None:
    """What fails here is no fault of the program's."""
    for path, (content, mode) in spec.get("files", {}).items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            file.write(binascii.a2b_base64(content))
    if "cwd" in spec:
        os.chdir(spec["cwd"])
    if "env" in spec:
        os.environ.update(spec["env"])
    if "packages" in spec:
        sys.path.append(spec["packages"])
        os.environ["PYTHONPATH"] = spec["packages"]
    if "command" in spec:
        program = spec["command"][0]
        places = [program] if "/" in program else [f"{folder}/{program}" for folder in os.get_exec_path()]
        if not any(os.access(place, os.X_OK) for place in places):
            raise FileNotFoundError(f"the sandbox has no program {program}")


def run(spec: dict[str, Any]) -> int:
    if "command" in spec:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(spec["command"][0], spec["command"])
    if "module" not in spec:
        return script_runner(spec)()
    sys.modules[f"ng_{spec['module']}"].main(spec)
    return 0


def main_module(contest: bool) -> ModuleType:
    if hasattr(sys, "set_int_max_str_digits") and contest:
        sys.set_int_max_str_digits(1 << 20)
    if contest:
        sys.setrecursionlimit(50_000)
    return CONTEST if contest else PLAIN


def expect_forks() -> None:
    os.register_at_fork(before=ng_confine.show_to_meter, after_in_child=random.seed)


def script_runner(spec: dict[str, Any]) -> Callable[[], int]:
    """Gives a function that does as `python main.py` would, once, and gives the exit status."""
    script, contest = spec["script"], spec.get("contest", False)
    main = sys.modules["__main__"] = main_module(contest)
    main.__file__, sys.argv = "main.py", ["main.py"]
    sys.path.insert(0, "")
    names, draws = vars(main), "rand" in script
    forks = any(word in script for word in ("fork", "multiprocessing", "concurrent"))
    try:
        code = compile(script, "main.py", "exec", dont_inherit=True)
    except Exception:
        code = None

    def run_once() -> int:
        if forks:
            expect_forks()
        if draws:
            random.seed()
        status = 0
        try:
            exec(code or compile(script, "main.py", "exec", dont_inherit=True), names)
        except SystemExit as stop:
            status = 0 if contest else status_of(stop.code)
        except BaseException as error:
            frames = error.__traceback__ and error.__traceback__.tb_next
            sys.excepthook(type(error), error.with_traceback(frames), frames)
            status = 1
        wind_up(names)
        return status

    return run_once


def status_of(code: object) -> int:
    if code is None or isinstance(code, int):
        return (code or 0) & 255
    print(code, file=sys.stderr)
    return 1


def wind_up(names: dict[str, Any]) -> None:
    """The part of an interpreter's exit that can still write output. The rest would cost more than most tests do."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    flush()
    # The program's own names follow __file__. A file that it left open is flushed when its name goes.
    while names and next(reversed(names)) != "__file__":
        names.popitem()
    flush()


def flush() -> None:
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        try:  # noqa: SIM105
            stream.flush()  # type: ignore[union-attr]
        except Exception:
            pass
