"""A fork of the keeper, from its limits to its exit."""

from __future__ import annotations

import atexit
import binascii
import contextlib
import importlib
import json
import mmap
import os
import signal
import sys
from types import ModuleType
from typing import Any, NoReturn

import ng_confine

# LiveCodeBench's programs may use these without importing them. A later module's name hides an earlier one's.
STARRED = "string re datetime collections heapq bisect copy math random statistics itertools functools operator io sys"
CONTEST, PLAIN = ModuleType("__main__"), ModuleType("__main__")
for name in [*STARRED.split(), "json", "builtins", "typing"]:
    exec(f"from {name} import *", vars(CONTEST))
for name in [*STARRED.split(), "json"]:
    setattr(CONTEST, name, importlib.import_module(name))

ANSWERS, QUESTIONS = 3, 4
decode = json.JSONDecoder().raw_decode


def begin(payload: mmap.mmap, fds: list[int], settings: dict[str, Any], memory_mb: int, stack_mb: int) -> NoReturn:
    """The payload is a line of JSON that says what to run, and then its standard input."""
    status = 1
    try:
        os.setsid()
        # In rising order, so that none is overwritten before it is copied.
        for target, fd in enumerate(fds, 1):
            os.dup2(fd, target)
        spec = decode(payload.readline().decode())[0]
        os.closerange(len(fds) + 1, 4096)
        os.chdir(settings["scratch"][0])
        open_input(payload)
        ng_confine.limit_program(memory_mb, stack_mb, settings["disk_mb"], settings["nproc"])
        prepare(spec)
        payload[-1] = 1
        payload.close()
        status = run(spec)
    except BaseException as error:
        os.write(2, f"{type(error).__name__}: {error}\n".encode(errors="replace"))
    finally:
        os._exit(status)


def open_input(payload: mmap.mmap) -> None:
    """A file, since some programs size their one read by fstat."""
    text = memoryview(payload)[payload.tell() : -1]
    name = f".input{os.getpid()}"
    fd = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600) if text else os.open(os.devnull, os.O_RDONLY)
    if text:
        os.unlink(name)
    written = 0
    while written < len(text):
        written += os.pwrite(fd, text[written:], written)
    os.dup2(fd, 0)
    os.close(fd)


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
    if "script" in spec:
        return run_script(spec)
    sys.modules[f"ng_{spec['module']}"].main(spec)
    return 0


def main_module(contest: bool) -> ModuleType:
    if hasattr(sys, "set_int_max_str_digits") and contest:
        sys.set_int_max_str_digits(1 << 20)
    if contest:
        sys.setrecursionlimit(50_000)
    return CONTEST if contest else PLAIN


def run_script(spec: dict[str, Any]) -> int:
    """As `python main.py` would."""
    main = sys.modules["__main__"] = main_module(spec.get("contest", False))
    main.__file__, sys.argv = "main.py", ["main.py"]
    sys.path.insert(0, "")
    status = 0
    try:
        exec(compile(spec["script"], "main.py", "exec", dont_inherit=True), vars(main))
    except SystemExit as stop:
        if stop.code is not None and not isinstance(stop.code, int):
            print(stop.code, file=sys.stderr)
        status = 0 if spec.get("contest") or stop.code is None else stop.code & 255 if isinstance(stop.code, int) else 1
    except BaseException as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        status = 1
    wind_up(vars(main))
    return status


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
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
