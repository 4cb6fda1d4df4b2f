"""The two sides of a workspace, the agent's and the grader's. They share its files, and each has its own processes."""

from __future__ import annotations

import binascii
import ctypes
import os
import resource
import signal
import struct
from typing import Any, NoReturn

import ng_confine

libc = ctypes.CDLL(None, use_errno=True)
libc.mount.argtypes = [ctypes.c_char_p] * 3 + [ctypes.c_ulong, ctypes.c_char_p]
NAMESPACES = {"mnt": 0x20000, "ipc": 0x8000000, "net": 0x40000000, "pid": 0x20000000}
READ_ONLY, NO_SUID_OR_DEVICES, NO_EXEC, REMOUNT, BIND, DETACH = 1, 6, 8, 32, 4096, 2
DROP_CAPABILITY, SET_INTERFACE_FLAGS = 24, 0x8914
# As root in a container: to pass over the modes of its own files, and to listen on a low port.
KEPT_CAPABILITIES = {1, 3, 10}
# Only the supervisor sees these.
STAGE = "/.stage"
DISK, GRADER_DISK = f"{STAGE}/agent", f"{STAGE}/grader"
REWARDS = "/logs/verifier"
SHARED_FOLDERS = ["/tmp", "/logs/agent", "/logs/artifacts", "/solution"]
# Each side has its own.
OWN_FOLDERS = ["/root", "/dev/shm", REWARDS]
GRADER_FOLDERS = [*OWN_FOLDERS, "/tests"]
ETC = {"passwd": "root:x:0:0::/root:/bin/bash\n", "group": "root:x:0:\n", "hosts": "127.0.0.1 localhost sandbox\n"}


def call(name: str, *args: Any) -> int:
    result: int = getattr(libc, name)(*args)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}{args}: {os.strerror(ctypes.get_errno())}")
    return result


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    call("mount", source.encode(), os.fsencode(target), kind.encode(), flags | NO_SUID_OR_DEVICES, options.encode())


def bind(disk: str, folder: str) -> None:
    """Shows a disk's folder of that name at its own path."""
    for path in (disk + folder, folder):
        os.makedirs(path, exist_ok=True)
    mount(disk + folder, folder, flags=BIND)


def namespace(process: int | str, kind: str) -> int:
    return os.open(f"/proc/{process}/ns/{kind}", os.O_RDONLY)


def raise_loopback() -> None:
    internet, datagrams, up = 2, 2, 1
    fd = call("socket", internet, datagrams, 0)
    call("ioctl", fd, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", up))
    os.close(fd)


def remove(path: str) -> None:
    """A file, or a folder with all in it. It is set aside, since deleting can be made to fail."""
    if os.path.lexists(path):
        os.rename(path, f"{os.path.dirname(path)}/.undone-{os.urandom(6).hex()}")


def put(entries: list[list[Any]], root: str = "") -> None:
    for path, kind, content, mode in entries:
        target = root + path
        os.makedirs(target if kind == "folder" else os.path.dirname(target), exist_ok=True)
        if kind == "link":
            os.symlink(content, target)
        elif kind == "file":
            with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW, mode), "wb") as file:
                file.write(binascii.a2b_base64(content))


class Sides:
    def __init__(self) -> None:
        self.home = {kind: namespace("self", kind) for kind in ("mnt", "pid")}
        self.filter = ng_confine.seccomp_filter(ng_confine.KERNEL_CALLS)
        self.agent: dict[str, int] = {}
        self.init = 0
        self.spec: dict[str, Any] = {}
        for folder in (DISK, GRADER_DISK, "/etc", "/tests"):
            os.makedirs(folder, exist_ok=True)
        for name, text in ETC.items():
            if not os.path.exists(f"/etc/{name}"):
                with open(f"/etc/{name}", "w") as file:
                    file.write(text)

    def open(self, spec: dict[str, Any]) -> None:
        """All of a workspace's mounts are in a namespace that `close` leaves, which frees them."""
        self.spec = spec
        call("unshare", NAMESPACES["mnt"])
        for folder in filter(os.path.isdir, spec["hidden"]):
            mount("tmpfs", folder, "tmpfs", READ_ONLY)
        for disk in (DISK, GRADER_DISK):
            mount("tmpfs", disk, "tmpfs", options=f"size={spec['disk_mb']}m,nr_inodes=200000")
        for folder in [*SHARED_FOLDERS, *OWN_FOLDERS, *spec["folders"]]:
            bind(DISK, folder)
        os.chmod("/tmp", 0o1777)
        put(spec["files"])
        ready, readying = os.pipe()
        self.init = self.fork(None)
        if self.init == 0:
            self.be_init(readying)
        os.close(readying)
        trouble = os.read(ready, 1000)
        os.close(ready)
        if trouble:
            raise OSError(trouble.decode())
        self.agent = {kind: namespace(self.init, kind) for kind in NAMESPACES}

    def close(self) -> None:
        """Its processes must be gone."""
        for fd in self.agent.values():
            os.close(fd)
        self.agent = {}
        call("setns", self.home["mnt"], 0)

    def fork(self, pids: int | None) -> int:
        """A child in that namespace of process ids, or else the first of a new one."""
        call("setns", pids or self.home["pid"], 0)
        if not pids:
            call("unshare", NAMESPACES["pid"])
        return os.fork()

    def part(self, own_network: bool, grader: bool) -> None:
        call("unshare", NAMESPACES["mnt"] | NAMESPACES["ipc"] | (NAMESPACES["net"] if own_network else 0))
        if own_network:
            raise_loopback()
        for folder in GRADER_FOLDERS if grader else []:
            if not f"{self.spec['workdir']}/".startswith(f"{folder}/"):
                mount(GRADER_DISK + folder, folder, flags=BIND)
        mount("proc", "/proc", "proc", NO_EXEC)
        for disk in (DISK, GRADER_DISK):
            call("umount2", disk.encode(), DETACH)
        for folder in ("/", "/dev"):
            mount("", folder, flags=REMOUNT | BIND | READ_ONLY)

    def be_init(self, readying: int) -> NoReturn:
        """Reaps orphans. No program can kill a process 1, or look into one that keeps its capabilities."""
        try:
            self.part(not self.spec["network"], False)
            os.closerange(0, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
            while signal.sigwait([signal.SIGCHLD]):
                try:
                    while os.waitpid(-1, os.WNOHANG)[0]:
                        pass
                except ChildProcessError:
                    pass
        except BaseException as error:
            os.write(readying, str(error).encode())
        os._exit(1)

    def enter_agent(self) -> None:
        for kind in ("mnt", "ipc") if self.spec["network"] else ("mnt", "ipc", "net"):
            call("setns", self.agent[kind], 0)

    def enter_grader(self, network: str) -> None:
        if network == "agent" and not self.spec["network"]:
            call("setns", self.agent["net"], 0)
        self.part(network == "none", True)

    def confine(self, processes: int | None) -> None:
        for capability in range(64):
            if capability not in KEPT_CAPABILITIES and ng_confine.prctl(DROP_CAPABILITY, capability, None, 0, 0):
                break
        # The inheritable ones would outlast the exec.
        kept = sum(1 << capability for capability in KEPT_CAPABILITIES)
        call("capset", struct.pack("Ii", 0x20080522, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0))
        ng_confine.apply_filter(self.filter)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if processes:
            resource.setrlimit(resource.RLIMIT_NPROC, (processes, processes))
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
