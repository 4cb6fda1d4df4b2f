"""Holds one workspace after another, from outside its namespaces. It takes and gives lines of JSON."""

from __future__ import annotations

import binascii
import contextlib
import json
import os
import select
import signal
import time
from collections.abc import Callable
from typing import Any

import ng_meter
import ng_sides
import ng_watch

TICK_S = 0.25
# Time spent waiting for a core does not count toward a deadline, until this many times the deadline has passed.
PATIENCE = 4
Request = dict[str, Any]


def say(serial: int, **fields: Any) -> None:
    left = memoryview(json.dumps({"id": serial, **fields}).encode() + b"\n")
    while left:
        left = left[os.write(1, left) :]


class Command:
    def __init__(self, request: Request, pid: int, output: int, stdin: int | None) -> None:
        self.request, self.pid, self.output, self.stdin = request, pid, output, stdin
        self.pidfd = os.pidfd_open(pid)
        self.began, self.waited_s = time.monotonic(), 0.0
        self.head = self.tail = self.unsent = b""
        self.size = 0
        self.limit: str | None = None
        self.finish: Callable[[], Request] = dict

    def keep(self, data: bytes) -> None:
        half = self.request["keep_bytes"] // 2
        room = half - len(self.head)
        self.head, self.tail = self.head + data[:room], (self.tail + data[room:])[-half:]
        self.size += len(data)

    def time_left(self) -> float:
        allowed: float = self.request.get("timeout_s", 1e9)
        return min(allowed + self.waited_s, PATIENCE * allowed) - (time.monotonic() - self.began)


class Supervisor:
    def __init__(self) -> None:
        self.sides = ng_sides.Sides()
        self.poll = select.poll()
        self.handlers: dict[int, Callable[[], None]] = {}
        self.commands: dict[int, Command] = {}
        self.before: dict[str, tuple[int, int]] = {}
        self.unread: list[bytes] = []
        self.looked, self.cpu_s, self.busy = 0.0, 0.0, False

    def watch(self, fd: int, handler: Callable[[], None], event: int = select.POLLIN) -> None:
        self.handlers[fd] = handler
        self.poll.register(fd, event)

    def drop(self, fd: int) -> None:
        if self.handlers.pop(fd, None):
            self.poll.unregister(fd)

    def serve(self) -> None:
        self.watch(0, self.read_requests)
        say(0)
        while True:
            # Requests come last, since only they can take the number of a descriptor that was just closed.
            for fd, _ in sorted(self.poll.poll(TICK_S * 1000 if self.busy else None), reverse=True):
                if fd in self.handlers:
                    self.handlers[fd]()
            if self.busy and time.monotonic() - self.looked >= TICK_S:
                self.look()

    def read_requests(self) -> None:
        *ends, rest = (os.read(0, 1 << 16) or os._exit(0)).split(b"\n")
        for end in ends:
            request, self.unread = json.loads(b"".join([*self.unread, end])), []
            try:
                reply = getattr(self, f"do_{request['op']}")(request)
            except OSError as error:
                reply = {"error": str(error)}
            if reply is not None:
                say(request["id"], **reply)
        self.unread.append(rest)

    def look(self) -> None:
        """Holds the deadlines, and the limit on memory."""
        tasks = ng_meter.descendants()
        now, cpu_s = time.monotonic(), sum(task.own_s + task.children_s for task in tasks)
        starved_s = now - self.looked - max(0.0, cpu_s - self.cpu_s) if any(task.runnable for task in tasks) else 0.0
        self.looked, self.cpu_s = now, cpu_s
        tasks = [task for task in tasks if task.pid != self.sides.init]
        self.busy = bool(tasks or self.commands)
        for command in self.commands.values():
            command.waited_s += max(0.0, starved_s)
            if command.time_left() <= 0:
                self.stop(command, "time")
        if tasks and ng_meter.memory_exceeds(tasks, self.sides.spec["memory_mb"]):
            largest = max(tasks, key=lambda task: task.resident)
            with contextlib.suppress(ProcessLookupError):
                os.kill(largest.pid, signal.SIGKILL)
            if command_of := self.commands.get(largest.session):
                command_of.limit = "memory"

    def stop(self, command: Command, limit: str | None) -> None:
        """Ends the command's session. What earlier commands left running stays."""
        command.limit = limit
        for pid in [-command.pid, *(task.pid for task in ng_meter.descendants() if task.session == command.pid)]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def start(self, request: Request, pids: int | None, enter: Callable[[], None]) -> Command:
        (output, writing), (trouble, troubled) = os.pipe(), os.pipe()
        reading, stdin = os.pipe() if request["op"] == "attach" else (os.open("/dev/null", os.O_RDONLY), None)
        pid = self.sides.fork(pids)
        if pid == 0:
            try:
                os.setsid()
                enter()
                # What the agent left running must not use up the grader's share.
                processes = self.sides.spec["processes"]
                self.sides.confine(processes and processes * (1 if pids else 2))
                for target, fd in enumerate([reading, writing, writing]):
                    os.dup2(fd, target)
                with contextlib.suppress(OSError):
                    os.chdir(self.sides.spec["workdir"])
                os.execve(request["argv"][0], request["argv"], request["env"])
            except BaseException as error:
                os.write(troubled, str(error).encode()[:1000])
            os._exit(1)
        for fd in (writing, troubled, reading):
            os.close(fd)
        said = os.read(trouble, 1000)
        os.close(trouble)
        if said:
            os.waitpid(pid, 0)
            os.close(output)
            raise OSError(said.decode())
        command = self.commands[pid] = Command(request, pid, output, stdin)
        os.set_blocking(output, False)
        self.watch(output, lambda: self.read_output(command))
        self.watch(command.pidfd, lambda: self.reap(command, os.waitpid(pid, 0)[1]))
        if not self.busy:
            self.looked, self.busy = time.monotonic(), True
        return command

    def read_output(self, command: Command) -> None:
        """It is read after the command ends too, or a service would die of its next line."""
        try:
            data = os.read(command.output, 1 << 20)
        except BlockingIOError:
            return
        if command.stdin is not None and data:
            return say(command.request["id"], data=binascii.b2a_base64(data, newline=False).decode())
        command.keep(data)
        flooded = command.size > self.sides.spec["output_mb"] << 20
        if flooded and command.pid in self.commands:
            self.stop(command, "output")
        if flooded or not data:
            self.drop(command.output)
            os.close(command.output)
            command.output = -1

    def reap(self, command: Command, status: int) -> None:
        del self.commands[command.pid]
        if command.output >= 0:
            self.read_output(command)
        for fd in (command.pidfd, command.stdin):
            if fd is not None:
                self.drop(fd)
                os.close(fd)
        code = os.waitstatus_to_exitcode(status)
        head, tail = (binascii.b2a_base64(part, newline=False).decode() for part in (command.head, command.tail))
        ending = {"exitCode": 128 - code if code < 0 else code, "limit": command.limit, **command.finish()}
        say(command.request["id"], head=head, tail=tail, size=command.size, **ending)

    def command(self, request: Request) -> Command | None:
        return next((each for each in self.commands.values() if each.request["id"] == request["target"]), None)

    def do_open(self, request: Request) -> Request:
        self.sides.open(request)
        self.before = ng_watch.survey(request["workdir"])
        return {}

    def do_put(self, request: Request) -> Request:
        for path in request["remove"]:
            ng_sides.remove(path)
        ng_sides.put(request["files"])
        return {}

    def do_run(self, request: Request) -> None:
        self.start(request, self.sides.agent["pid"], self.sides.enter_agent)

    do_attach = do_run

    def do_write(self, request: Request) -> Request:
        command = self.command(request)
        if command and (stdin := command.stdin) is not None:

            def flush() -> None:
                try:
                    command.unsent = command.unsent[os.write(stdin, command.unsent) :]
                except BlockingIOError:
                    return
                except BrokenPipeError:
                    command.unsent = b""
                if not command.unsent:
                    self.drop(stdin)

            os.set_blocking(stdin, False)
            command.unsent += request["text"].encode()
            self.watch(stdin, flush, select.POLLOUT)
        return {}

    def do_stop(self, request: Request) -> Request:
        if command := self.command(request):
            self.stop(command, None)
        return {}

    def do_halt(self, _request: Request) -> Request:
        """Ends every process. The end of a namespace's first takes the others with it."""
        for pid in [self.sides.init, *self.commands]:
            if pid:
                os.kill(pid, signal.SIGKILL)
        while self.sides.init or self.commands:
            pid, status = os.wait()
            if pid == self.sides.init:
                self.sides.init = 0
            elif pid in self.commands:
                self.reap(self.commands[pid], status)
        return {}

    def do_changes(self, _request: Request) -> Request:
        return {"changes": ng_watch.changes(self.before, self.sides.spec["workdir"])}

    def do_grade(self, request: Request) -> None:
        """The script is process 1 of its side: nothing that it runs can kill it, and all of that ends with it."""
        folders = [[folder, "folder", "", 0] for folder in ng_sides.GRADER_FOLDERS]
        ng_sides.put(folders + request["files"], ng_sides.GRADER_DISK)
        writes = ng_watch.Writes(self.sides.spec["workdir"])
        command = self.start(request, None, lambda: self.sides.enter_grader(request["network"]))
        command.finish = lambda: {"writes": writes.end(), "rewards": ng_watch.rewards()}

    def do_close(self, request: Request) -> Request:
        self.do_halt(request)
        for fd in [fd for fd in self.handlers if fd != 0]:
            self.drop(fd)
            os.close(fd)
        self.sides.close()
        self.before, self.cpu_s, self.busy = {}, 0.0, False
        return {}


def main(_settings: Request) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Supervisor().serve()
