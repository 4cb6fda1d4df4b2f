"""Runs one script on input after input. It is compiled once, and each run is a fork of this process.

A fork of the keeper would do, but after each fork a parent pays again for every page that it touches, and this loop
touches few. A script may kill this process, which only fails its own test.
"""

from __future__ import annotations

import os
import signal
from typing import Any

import ng_confine
from ng_program import ANSWERS, QUESTIONS, script_runner


def main(spec: dict[str, Any]) -> None:
    """The keeper puts each input in the file that is standard input, and then asks with an empty line."""
    run = script_runner(spec)
    ng_confine.adopt_orphans()
    status = 0
    while os.write(ANSWERS, b"%d\n" % status) and os.read(QUESTIONS, 1):
        try:
            pid = os.fork()
        except OSError as error:
            os.write(ANSWERS, f"no fork: {error}\n".encode())
            signal.pause()
        if pid == 0:
            status = 1
            try:
                os.closerange(ANSWERS, QUESTIONS + 1)
                status = run()
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        ng_confine.kill_all()
        # The next test has the same pipes.
        os.set_blocking(1, True)
        os.set_blocking(2, True)
