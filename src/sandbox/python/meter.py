"""Tells a program that loops or sleeps from one that is only waiting for a core."""

from __future__ import annotations

import contextlib
import os
import time
from typing import NamedTuple

CLOCK_TICKS = os.sysconf("SC_CLK_TCK")
PAGE = os.sysconf("SC_PAGE_SIZE")
# A program that is still within its limits after this many times their sum is given up.
PATIENCE, LEAST_PATIENCE_S = 30, 60


class Task(NamedTuple):
    pid: int
    session: int
    own_s: float
    children_s: float
    threads: int
    resident: int
    runnable: bool


def read(path: str) -> bytes:
    """Empty for a process that has gone."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def stat_of(folder: str) -> list[bytes]:
    return read(f"{folder}/stat").rpartition(b")")[2].split()


def descendants() -> list[Task]:
    own = os.getpid()
    pids, tasks = [own], []
    for pid in pids:
        threads = []
        with contextlib.suppress(OSError):
            threads = [f"/proc/{pid}/task/{name}" for name in os.listdir(f"/proc/{pid}/task")]
        children = [int(child) for thread in threads for child in read(f"{thread}/children").split()]
        pids += children
        if pid != own and (stat := stat_of(f"/proc/{pid}")):
            own_s, children_s = ((int(stat[at]) + int(stat[at + 1])) / CLOCK_TICKS for at in (11, 13))
            # To wait for the disk is not to sleep. The parent of a vfork is in that state too, but has a child.
            working = ([b"R"],) if children else ([b"R"], [b"D"])
            runnable = any(stat_of(thread)[:1] in working for thread in threads)
            tasks.append(Task(pid, int(stat[3]), own_s, children_s, len(threads), int(stat[21]) * PAGE, runnable))
    return tasks


def memory_exceeds(tasks: list[Task], memory_mb: int) -> bool:
    def share_of(task: Task) -> int:
        """Pages that forks share count once. That is dear to find out."""
        kilobytes = read(f"/proc/{task.pid}/smaps_rollup").partition(b"\nPss:")[2].split()[:1]
        return int(kilobytes[0]) << 10 if kilobytes else task.resident

    return sum(task.resident for task in tasks) > memory_mb << 20 and sum(map(share_of, tasks)) > memory_mb << 20


def oom_kills() -> bytes:
    """Changes whenever the kernel, short of memory, kills a process of this machine."""
    return read("/proc/vmstat").partition(b"\noom_kill ")[2].partition(b"\n")[0]


class Meter:
    """The time that a program, with its children, has had since it was last given an allowance."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.orphans_s = self.others_s = self.before_s = self.idle_s = 0.0
        self.final_s: float | None = None
        self.began = self.ended = 0.0
        self.most_cpu_s = self.most_idle_s = 0.0

    def allow(self, cpu_s: float, idle_s: float) -> None:
        self.before_s = self.total_s() if self.began else 0.0
        self.most_cpu_s, self.most_idle_s, self.idle_s, self.began = cpu_s, idle_s, 0.0, time.monotonic()

    def end(self, cpu_s: float) -> None:
        self.final_s, self.ended = cpu_s + self.orphans_s, time.monotonic()

    def settle(self) -> None:
        """All of its children have ended."""
        self.others_s = sum(map(int, stat_of(f"/proc/{self.pid}")[13:15])) / CLOCK_TICKS

    def total_s(self) -> float:
        if self.final_s is not None:
            return self.final_s
        # The id that clock_getcpuclockid gives.
        return time.clock_gettime(~self.pid << 3 | 2) + self.others_s + self.orphans_s

    def cpu_s(self) -> float:
        return max(0.0, self.total_s() - self.before_s)

    def wall_s(self) -> float:
        return max(0.0, (self.ended or time.monotonic()) - self.began)

    def is_spent(self) -> bool:
        return self.cpu_s() > self.most_cpu_s

    def look(self, tasks: list[Task], tick_s: float, paused: bool) -> str:
        """The limit that it has passed, if any. A look that comes late still counts as one tick."""
        self.others_s = sum(task.children_s + (task.own_s if task.pid != self.pid else 0) for task in tasks)
        if self.is_spent():
            return "cpu"
        if paused:
            return ""
        if not any(task.runnable for task in tasks):
            self.idle_s += tick_s
        if self.idle_s > self.most_idle_s:
            return "idle"
        if self.wall_s() < max(LEAST_PATIENCE_S, PATIENCE * (self.most_cpu_s + self.most_idle_s)):
            return ""
        return "starved"
