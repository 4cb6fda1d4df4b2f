"""Process 1 of a sandbox. It stays warm, forks each program, holds it to its limits, and clears up after it.

A program is a fork of this process, so nothing of one program may reach this heap, where the next could find it.
Code, input and output pass only through mapped buffers that no other fork inherits.
"""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import json
import mmap
import os
import select
import signal
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

import ng_confine
import ng_meter
import ng_program
import ng_scratch

# src/sandbox/keeper.ts has the other side of these frames.
REQUEST = struct.Struct("<IIBBddIIII")
REPLY = struct.Struct("<IBBiddIII")
START, SEND, WAIT, KILL, CLEAR = range(5)
ALONE, FRESH, TALKS, DETACHED, REPEATS = 1, 2, 4, 8, 16
RUNNING, ENDED, NEVER_BEGAN = range(3)
LIMITS = ("", "cpu", "idle", "memory", "processes", "disk", "output", "starved", "oom")

TICK_S = 0.05
PAUSED_TICK_S = 1.0
STDERR_BYTES = 1 << 20
LINE_BYTES = 64 << 20


def read_into(view: memoryview) -> None:
    while view:
        count = os.readv(0, [view])
        if count == 0:
            raise EOFError
        view = view[count:]


def send(*parts: bytes | memoryview) -> None:
    left = [memoryview(part) for part in parts if part]
    while left:
        count = os.writev(1, left)
        while left and count >= len(left[0]):
            count -= len(left.pop(0))
        if left:
            left[0] = left[0][count:]


class Stream:
    """What a program has written to one pipe."""

    def __init__(self, fd: int, capacity: int, keeps_latest: bool = False) -> None:
        self.fd, self.capacity, self.keeps_latest = fd, capacity, keeps_latest
        self.size = 0
        self.buffer: mmap.mmap | None = None

    def read(self) -> bool:
        """Takes what is in a pipe that is ready. False at its end."""
        if self.buffer is None:
            self.buffer = mmap.mmap(-1, self.capacity + 1, mmap.MAP_PRIVATE)
            self.buffer.madvise(mmap.MADV_DONTFORK)
        if self.size > self.capacity:
            if not self.keeps_latest:
                return False
            self.size = self.capacity // 2
            self.buffer.move(0, self.capacity + 1 - self.size, self.size)
        count = os.readv(self.fd, [memoryview(self.buffer)[self.size :]])
        self.size += count
        return count > 0

    def take(self) -> bytes | memoryview:
        size, self.size = min(self.size, self.capacity), 0
        return memoryview(self.buffer)[:size] if self.buffer else b""


class Process:
    def __init__(self, number: int, flags: int, memory_mb: int) -> None:
        self.number, self.flags, self.memory_mb = number, flags, memory_mb
        self.pid = self.pidfd = self.stdin = self.inbox = -1
        self.streams: list[Stream] = []
        self.payload: mmap.mmap
        self.unsent: memoryview | None = None
        self.meter: ng_meter.Meter
        self.waiters: list[int] = []
        self.status: int | None = None
        self.limit = ""
        self.watched = self.paused = False


class Keeper:
    def __init__(self, settings: dict[str, Any]) -> None:
        self.settings = settings
        self.processes: dict[int, Process] = {}
        self.poller = select.poll()
        self.handlers: dict[int, Callable[[], None]] = {}
        self.scratch = ng_scratch.Scratch(settings["scratch"], settings["disk_mb"])
        self.next_tick: float | None = None
        self.oom_kills = ng_meter.oom_kills()
        self.header = bytearray(REQUEST.size)
        self.watch(0, self.take_request)

    def watch(self, fd: int, handler: Callable[[], None], events: int = select.POLLIN) -> None:
        self.handlers[fd] = handler
        self.poller.register(fd, events)

    def unwatch(self, fd: int) -> None:
        if self.handlers.pop(fd, None):
            self.poller.unregister(fd)

    def serve(self) -> None:
        while True:
            wait_ms = None if self.next_tick is None else max(0.0, self.next_tick - time.monotonic()) * 1000
            # One event a round, since a handler may close or drain the descriptor of another.
            for fd, _ in self.poller.poll(wait_ms)[:1]:
                self.handlers[fd]()
            if self.next_tick is not None and time.monotonic() >= self.next_tick:
                self.tick()

    def take_request(self) -> None:
        read_into(memoryview(self.header))
        serial, number, op, flags, cpu_s, idle_s, memory_mb, stack_mb, output, size = REQUEST.unpack(self.header)
        # Shared, with a byte to spare in which the fork says that its program has begun.
        payload = mmap.mmap(-1, size + 1)
        read_into(memoryview(payload)[:size])
        if op == CLEAR or flags & FRESH:
            self.clear()
        if op == START:
            self.start(Process(number, flags, memory_mb), payload, stack_mb, output)
        payload.madvise(mmap.MADV_DONTFORK)
        process = self.processes.get(number)
        if process is None or (op == START and flags & DETACHED):
            send(REPLY.pack(serial, RUNNING if process else ENDED, 0, -signal.SIGKILL, 0, 0, 0, 0, 0))
        if process is None:
            return
        if op in (START, SEND):
            process.meter.allow(cpu_s, idle_s)
            self.next_tick = min(self.next_tick or float("inf"), time.monotonic() + TICK_S)
        if not (op == START and flags & DETACHED):
            process.waiters.append(serial)
        if process.status is not None:
            self.answer(process)
        elif op == KILL:
            self.stop(process, "")
        elif op == SEND:
            process.paused, process.unsent = False, memoryview(payload)[:size]
            if process.flags & REPEATS:
                self.scratch.wipe()
                ng_scratch.fill(process.stdin, process.unsent[:-1])
                process.unsent = process.unsent[-1:]
            else:
                ng_confine.signal_group(process.pid, signal.SIGCONT, everyone=True)
            self.feed(process)

    def start(self, process: Process, payload: mmap.mmap, stack_mb: int, output: int) -> None:
        text = memoryview(payload)[payload.find(b"\n") + 1 : -1]
        process.stdin = (
            self.scratch.unnamed_file() if text or process.flags & REPEATS else os.open(os.devnull, os.O_RDWR)
        )
        if text:
            ng_scratch.fill(process.stdin, text)
        text.release()
        pipes = [os.pipe() for _ in range(4 if process.flags & TALKS else 2)]
        theirs = [write for _, write in pipes[:3]] + [read for read, _ in pipes[3:]]
        process.pid = os.fork()
        if process.pid == 0:
            ng_program.begin(payload, [process.stdin, *theirs], self.settings, process.memory_mb, stack_mb)
        for fd in theirs:
            os.close(fd)
        process.payload, process.meter = payload, ng_meter.Meter(process.pid)
        process.pidfd = os.pidfd_open(process.pid)
        process.streams = [Stream(pipes[0][0], output), Stream(pipes[1][0], STDERR_BYTES, keeps_latest=True)]
        self.processes[process.number] = process
        self.watch(process.pidfd, self.reap)
        if process.flags & TALKS:
            process.inbox = pipes[3][1]
            os.set_blocking(process.inbox, False)
            process.streams.append(Stream(pipes[2][0], max(output, LINE_BYTES)))
            self.watch(pipes[2][0], lambda: self.hear(process))

    def feed(self, process: Process) -> None:
        try:
            count = os.write(process.inbox, process.unsent or b"")
            process.unsent = process.unsent and process.unsent[count:]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            process.unsent = None
        if process.unsent:
            self.watch(process.inbox, lambda: self.feed(process), select.POLLOUT)
        else:
            self.unwatch(process.inbox)

    def read(self, process: Process, stream: Stream) -> None:
        if not stream.read():
            self.unwatch(stream.fd)
        if stream.size > stream.capacity and not stream.keeps_latest:
            self.stop(process, "output")

    def hear(self, process: Process) -> None:
        """A whole line answers the request, and the program stands still until the next."""
        stream = process.streams[2]
        before = stream.size
        self.read(process, stream)
        if not (process.waiters and stream.buffer and stream.buffer.find(b"\n", before, stream.size) >= 0):
            return
        if process.flags & REPEATS:
            process.meter.settle()
            if stream.buffer.find(b"%d\n" % -signal.SIGKILL, 0, stream.size) == 0:
                self.explain_kill(process)
        else:
            ng_confine.signal_group(process.pid, signal.SIGSTOP, everyone=True)
        self.drain(process, process.streams[:2])
        if process.meter.is_spent():
            self.stop(process, "cpu")
        if not process.limit:
            process.paused = True
            self.answer(process)

    def drain(self, process: Process, streams: list[Stream]) -> None:
        poller = select.poll()
        for stream in streams:
            poller.register(stream.fd, select.POLLIN)
        # Bounded, since a process that was left running may write without end.
        for _ in range(16):
            ready = [fd for fd, events in poller.poll(0) if events & select.POLLIN]
            if not ready:
                return
            for stream in streams:
                if stream.fd in ready:
                    self.read(process, stream)

    def stop(self, process: Process, limit: str) -> None:
        process.limit = process.limit or limit
        if process.status is None:
            os.kill(process.pid, signal.SIGKILL)
            ng_confine.signal_group(process.pid, signal.SIGKILL, everyone=bool(process.flags & ALONE))

    def explain_kill(self, process: Process) -> None:
        """A program that was within its limits may have been killed for the machine's lack of memory."""
        before, self.oom_kills = self.oom_kills, ng_meter.oom_kills()
        if before != self.oom_kills:
            self.stop(process, "oom")

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = ended
                for process in [each for each in self.processes.values() if each.status is None]:
                    if process.pid == pid:
                        self.finish(process, status, usage.ru_utime + usage.ru_stime)
                    elif process.flags & ALONE:
                        process.meter.orphans_s += usage.ru_utime + usage.ru_stime

    def finish(self, process: Process, status: int, cpu_s: float) -> None:
        process.status = os.waitstatus_to_exitcode(status)
        if process.status == -signal.SIGKILL:
            self.explain_kill(process)
        process.meter.end(cpu_s + (ng_confine.kill_all() if process.flags & ALONE else 0))
        if process.meter.is_spent():
            self.stop(process, "cpu")
        self.drain(process, process.streams[:2])
        self.release(process)
        if process.waiters:
            self.answer(process)

    def release(self, process: Process) -> None:
        for fd in (process.pidfd, process.stdin, process.inbox, *(stream.fd for stream in process.streams)):
            if fd >= 0:
                self.unwatch(fd)
                os.close(fd)

    def answer(self, process: Process) -> None:
        state = RUNNING if process.status is None else ENDED if process.payload[-1] or process.limit else NEVER_BEGAN
        stdout, stderr, line = [*(stream.take() for stream in process.streams), b""][:3]
        meter, limit, sizes = process.meter, LIMITS.index(process.limit), (len(stdout), len(stderr), len(line))
        for serial in process.waiters:
            head = REPLY.pack(serial, state, limit, process.status or 0, meter.cpu_s(), meter.wall_s(), *sizes)
            send(head, stdout, stderr, line)
        process.waiters.clear()
        if process.status is not None:
            del self.processes[process.number]
            self.next_tick = self.next_tick if self.processes else None

    def tick(self) -> None:
        self.reap()
        live = [each for each in self.processes.values() if each.status is None]
        tasks = ng_meter.descendants() if live else []
        for process in live:
            # Most programs end within a tick, and their output waits in the pipe. That spares this process a waking.
            if not process.watched:
                process.watched = True
                for stream in process.streams[:2]:
                    self.watch(stream.fd, lambda p=process, s=stream: self.read(p, s))  # type: ignore[misc]
            own = tasks if process.flags & ALONE else [task for task in tasks if task.session == process.pid]
            limit = process.meter.look(own, TICK_S, process.paused)
            if ng_meter.memory_exceeds(tasks, process.memory_mb):
                limit = "memory"
            elif sum(task.threads for task in tasks) > self.settings["processes"] + 1:
                limit = "processes"
            elif self.scratch.is_overfull():
                limit = "disk"
            if limit:
                self.stop(process, limit)
        pause_s = PAUSED_TICK_S if all(process.paused for process in live) else TICK_S
        self.next_tick = time.monotonic() + pause_s if live else None

    def clear(self) -> None:
        ng_confine.kill_all()
        for process in list(self.processes.values()):
            if process.status is None:
                process.status = -signal.SIGKILL
                process.meter.end(0)
                self.release(process)
            self.answer(process)
        self.scratch.wipe()


def main(settings: dict[str, Any]) -> None:
    ng_confine.protect_keeper(settings["isolated"])
    keeper = Keeper(settings)
    missing = [name for name in settings["modules"] if not importlib.util.find_spec(name)]
    send(json.dumps({"python": "{}.{}".format(*sys.version_info), "missing": missing}).encode() + b"\n")
    # A collection in a fork would otherwise touch, and so copy, every page.
    gc.collect()
    gc.freeze()
    try:
        keeper.serve()
    except (EOFError, BrokenPipeError):
        pass
    finally:
        keeper.clear()
        if not settings["isolated"]:
            os.rmdir(settings["scratch"][0])
