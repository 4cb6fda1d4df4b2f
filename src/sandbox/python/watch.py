"""What became of a workspace's files: while the agent worked, and while the grader ran."""

from __future__ import annotations

import contextlib
import os
import stat
import struct

from ng_sides import GRADER_DISK, REWARDS, call

ATTRIBUTES, WRITTEN, OPENED, MOVED_IN, MADE = 0x4, 0x8, 0x20, 0x80, 0x100
REWARD_BYTES = 1 << 16


def survey(folder: str) -> dict[str, tuple[int, int]]:
    """Each path within a folder. What an inode's change time says cannot be forged."""
    found, folders = {}, [folder]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                facts = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(facts.st_mode):
                    folders.append(entry.path)
                    continue
                found[entry.path] = (facts.st_ino, facts.st_ctime_ns)
                # Python imports a link to a package as it would the package.
                if entry.is_symlink() and os.path.exists(f"{entry.path}/__init__.py"):
                    found[f"{entry.path}/__init__.py"] = found[entry.path]
    return found


def changes(before: dict[str, tuple[int, int]], folder: str) -> list[dict[str, str]]:
    after = survey(folder)
    return [
        {"path": path, "kind": "added" if path not in before else "changed" if path in after else "deleted"}
        for path in {**before, **after}
        if before.get(path) != after.get(path)
    ]


class Writes:
    """Lists each write to a file of the rewards' folder, and each name that appears in the working folder."""

    def __init__(self, workdir: str) -> None:
        self.fd = call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
        # The kernel merges like events that follow each other, so opens are taken too, to keep the writes apart.
        rewards = call(
            "inotify_add_watch", self.fd, (GRADER_DISK + REWARDS).encode(), ATTRIBUTES | WRITTEN | OPENED | MOVED_IN
        )
        self.folders = {
            rewards: REWARDS,
            call("inotify_add_watch", self.fd, os.fsencode(workdir), MADE | MOVED_IN): workdir,
        }

    def end(self) -> list[str] | None:
        """None if there were too many to keep."""
        with open(self.fd, "rb", buffering=0) as file:
            events = b"".join(iter(lambda: file.read(1 << 16), None))
        paths, at = [], 0
        while at < len(events):
            watch, mask, _, size = struct.unpack_from("iIII", events, at)
            at += 16 + size
            if watch < 0:
                return None
            if size and not mask & OPENED:
                paths.append(f"{self.folders[watch]}/{os.fsdecode(events[at - size : at].rstrip(bytes(1)))}")
        return paths


def rewards() -> dict[str, str]:
    """The grader's processes must be gone."""
    found = {}
    for name in ("reward.json", "reward.txt"):
        path = f"{GRADER_DISK}{REWARDS}/{name}"
        if os.path.isfile(path) and not os.path.islink(path):
            with open(path, errors="replace") as file:
                found[name] = file.read(REWARD_BYTES)
    return found
