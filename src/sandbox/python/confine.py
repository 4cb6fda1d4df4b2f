"""Keeps a program from its keeper, and from whatever would outlast it. The two run as one user."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import resource
import signal
import struct

import ng_meter

prctl = ctypes.CDLL(None, use_errno=True).prctl
prctl.argtypes = [ctypes.c_int, ctypes.c_ulong, ctypes.c_void_p, ctypes.c_ulong, ctypes.c_ulong]
SET_DUMPABLE, SET_SECCOMP, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS = 4, 22, 36, 38
OPEN_FILES = 256
# Outside a PID namespace of our own, a signal to -1 would reach all of the user's processes.
own_namespace = False

# Each system call has its number on x86-64, and then on arm64.
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
KERNEL_CALLS = {
    # These make things that outlast a sandbox, or memory that no limit counts.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    # These open much of the kernel. No filter can read the flags of clone3, and libc falls back on clone.
    "unshare": (272, 97),
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}
REFUSED = {
    # These would slow the keeper, or make a program look starved.
    "setpriority": (141, 140),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
    "ioprio_set": (251, 30),
    # These make things that no wipe removes.
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    **KERNEL_CALLS,
}
ANY_BIT, CLONE_NEWUSER = 0xFFFFFFFF, 0x10000000
# Refused if the first argument has one of these bits. Process 0 is the caller itself.
REFUSED_WITH = {
    "prlimit64": (302, 261, ANY_BIT),
    "sched_setaffinity": (203, 122, ANY_BIT),
    "clone": (56, 220, CLONE_NEWUSER),
}


def seccomp_filter(refused: dict[str, tuple[int, int]]) -> bytes:
    column, architecture = ARCHITECTURES[os.uname().machine]
    load, if_equal, if_at_least, if_any_bit, give = 0x20, 0x15, 0x35, 0x45, 0x06
    number_at, architecture_at, argument_at, first_x32_call = 0, 4, 16, 0x40000000
    allow, refuse = (give, 0, 0, 0x7FFF0000), (give, 0, 0, 0x00050000 | errno.ENOSYS)
    forbid = (give, 0, 0, 0x00050000 | errno.EPERM)
    steps = [(load, 0, 0, architecture_at), (if_equal, 1, 0, architecture), refuse]
    steps += [(load, 0, 0, number_at), (if_at_least, 0, 1, first_x32_call), refuse]
    for numbers in refused.values():
        steps += [(if_equal, 0, 1, numbers[column]), refuse]
    for rule in REFUSED_WITH.values():
        steps += [(if_equal, 0, 4, rule[column]), (load, 0, 0, argument_at), (if_any_bit, 0, 1, rule[2]), forbid, allow]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, allow])


def demand(option: int, value: int, pointer: bytes | None = None) -> None:
    if prctl(option, value, pointer, 0, 0) != 0:
        raise OSError(ctypes.get_errno(), f"prctl {option} was refused")


def adopt_orphans() -> None:
    demand(SET_CHILD_SUBREAPER, 1)


def protect_keeper(isolated: bool) -> None:
    """Process 1 gets no signal for which it has no handler, and none may look into one that is not dumpable."""
    global own_namespace
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    demand(SET_DUMPABLE, 0)
    adopt_orphans()
    if not isolated:
        return
    if os.getpid() != 1:
        raise RuntimeError("the keeper is not process 1 of its sandbox")
    own_namespace = True
    apply_filter(seccomp_filter(REFUSED))


def apply_filter(steps: bytes) -> None:
    held = ctypes.create_string_buffer(steps)
    demand(SET_NO_NEW_PRIVS, 1)
    demand(SET_SECCOMP, 2, struct.pack("HP", len(steps) // 8, ctypes.addressof(held)))


def show_to_meter() -> None:
    """For a program that forks. The meter must look into it to count the shared pages once."""
    demand(SET_DUMPABLE, 1)


def limit_program(memory_mb: int, stack_mb: int, disk_mb: int, processes: int | None) -> None:
    """The keeper's meter holds the totals. These stop a single process between two of its looks."""
    limits = [
        (resource.RLIMIT_DATA, memory_mb << 20),
        (resource.RLIMIT_STACK, stack_mb << 20),
        (resource.RLIMIT_FSIZE, disk_mb << 20),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ]
    for kind, most in [*limits, (resource.RLIMIT_NPROC, processes)] if processes else limits:
        hard = resource.getrlimit(kind)[1]
        most = most if hard == resource.RLIM_INFINITY else min(most, hard)
        # Programs often raise their own stack's limit, which the meter counts anyway.
        resource.setrlimit(kind, (most, hard if kind == resource.RLIMIT_STACK else most))


def signal_group(pid: int, number: int, everyone: bool) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(-1 if everyone and own_namespace else -pid, number)


def kill_all() -> float:
    """Ends and reaps all of this process's descendants, and gives the CPU seconds that they had used."""
    cpu_s = 0.0
    try:
        while True:
            pid, _, usage = os.wait4(-1, os.WNOHANG)
            if pid == 0:
                for target in [-1] if own_namespace else [task.pid for task in ng_meter.descendants()]:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(target, signal.SIGKILL)
                _, _, usage = os.wait4(-1, 0)
            cpu_s += usage.ru_utime + usage.ru_stime
    except ChildProcessError:
        return cpu_s
