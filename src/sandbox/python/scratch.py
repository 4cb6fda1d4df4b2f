"""The folders that a program may write to."""

from __future__ import annotations

import os
import stat

MOST_FILES = 100_000


class Scratch:
    def __init__(self, folders: list[str], disk_mb: int) -> None:
        if not os.access(folders[0], os.W_OK):
            raise PermissionError(f"{folders[0]} cannot be written; in an image, give it the mode 1777")
        self.modes = {folder: os.stat(folder).st_mode for folder in folders if os.access(folder, os.W_OK)}
        self.own = [folder for folder in self.modes if os.stat(folder).st_uid == os.getuid()]
        self.mounts = [folder for folder in self.modes if os.path.ismount(folder)]
        self.disk_bytes = disk_mb << 20

    def is_overfull(self) -> bool:
        uses = [os.statvfs(folder) for folder in self.mounts]
        files = sum(use.f_files - use.f_ffree for use in uses)
        return files > MOST_FILES or sum((use.f_blocks - use.f_bfree) * use.f_frsize for use in uses) > self.disk_bytes

    def unnamed_file(self) -> int:
        """For standard input, since some programs size their one read by fstat."""
        path = f"{next(iter(self.modes))}/.{os.urandom(12).hex()}"
        fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.unlink(path)
        return fd

    def wipe(self) -> None:
        """Nothing else may be running."""
        for folder in self.own:
            os.chmod(folder, self.modes[folder])
        for folder in self.modes:
            empty(folder)
            os.utime(folder)


def empty(root: str) -> None:
    """Moves the content of each folder up to the root, so that no depth and no mode can stop it."""
    while names := os.listdir(root):
        for path in (f"{root}/{name}" for name in names):
            if not stat.S_ISDIR(os.lstat(path).st_mode):
                os.unlink(path)
                continue
            os.chmod(path, 0o700)
            for inner in (f"{path}/{name}" for name in os.listdir(path)):
                if stat.S_ISDIR(os.lstat(inner).st_mode):
                    os.chmod(inner, 0o700)
                os.rename(inner, f"{root}/{os.urandom(12).hex()}")
            os.rmdir(path)


def fill(fd: int, content: memoryview) -> None:
    os.ftruncate(fd, 0)
    os.lseek(fd, 0, os.SEEK_SET)
    written = 0
    while written < len(content):
        written += os.pwrite(fd, content[written:], written)
