"""An `ng run` process that lasts no longer than this one."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from typing import IO

from ng_gym.errors import NgError


def find_command() -> list[str]:
    if named := os.environ.get("NG_COMMAND"):
        return shlex.split(named, posix=os.name != "nt")
    # Not `ng`, which Angular and NeMo Gym install too.
    if found := shutil.which("ng-gym"):
        return [found]
    raise NgError('ng-gym is not on PATH; install its npm package, or set NG_COMMAND="node PATH/dist/src/cli/main.js"')


class Process:
    def __init__(self, args: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        command = [*find_command(), "run", *args, "--json"]
        try:
            # In a session of its own, so that Ctrl+C reaches the trainer first. It stops when its input closes.
            self._popen = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**os.environ, **(env or {}), "NG_STOP_WITH_STDIN": "1"},
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise NgError(f"cannot run {command[0]} ({error}); check NG_COMMAND") from None
        assert self._popen.stdout and self._popen.stderr
        self.pid = self._popen.pid
        self._owner = os.getpid()
        self._said: deque[str] = deque(maxlen=40)
        self._relay = threading.Thread(target=self._pass_on, args=(self._popen.stderr,), daemon=True)
        self._relay.start()
        try:
            self.head = self._await_ready(self._popen.stdout)
        except BaseException:
            self.stop()
            raise
        threading.Thread(target=self._pass_on, args=(self._popen.stdout,), daemon=True).start()

    def _pass_on(self, stream: IO[str]) -> None:
        with stream:
            for line in stream:
                self._said.append(line)
                print(f"ng: {line}", end="", file=sys.stderr)

    def _await_ready(self, stdout: IO[str]) -> str:
        for line in stdout:
            if line.startswith('{"event":"ready"'):
                return str(json.loads(line)["head"])
            self._said.append(line)
        stdout.close()
        raise self._ended(self._popen.wait())

    def _ended(self, code: int) -> NgError:
        self._relay.join(1)
        return NgError(f"ng ended with exit code {code}:\n{''.join(self._said)}")

    def check(self) -> None:
        if os.getpid() == self._owner and (code := self._popen.poll()) is not None:
            raise self._ended(code)

    def stop(self) -> None:
        # A forked worker shares the server, and must not take it down.
        if os.getpid() != self._owner:
            return
        self._popen.terminate()
        try:
            self._popen.wait(15)
        except subprocess.TimeoutExpired:
            self._popen.kill()
            self._popen.wait()
        if self._popen.stdin:
            self._popen.stdin.close()
