"""What the programs that answer line by line have in common."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Iterator

from ng_program import ANSWERS, QUESTIONS


class OutOfTime(BaseException):
    pass


def interrupt(*_: object) -> None:
    raise OutOfTime


@contextlib.contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    """Ends one call, and leaves the process alive. Code can dodge this, but not the keeper's limit behind it."""
    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def questions() -> Iterator[bytes]:
    return iter(open(QUESTIONS, "rb", closefd=False))


def answer(line: str) -> None:
    left = memoryview(f"{line}\n".encode())
    while left:
        left = left[os.write(ANSWERS, left) :]
