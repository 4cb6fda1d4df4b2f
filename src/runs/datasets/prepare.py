"""Calls a data set's prepare script, as `gym eval prepare` does, and copies the file that it returns to its place.

Usage: prepare.py SCRIPT TARGET ARGUMENTS_AS_JSON, in the folder where the script's imports and paths start.
"""

import importlib.util
import json
import os
import shutil
import sys
import threading
from pathlib import Path


def end_with_parent() -> None:
    """The parent holds standard input open, so a script never outlives it and writes beside a later one."""
    os.read(0, 1)
    os._exit(1)


def main(script: str, target: str, arguments: str) -> None:
    threading.Thread(target=end_with_parent, daemon=True).start()
    path = Path(script).absolute()
    sys.argv, sys.path[0] = [script], os.getcwd()
    within = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(path.name)
    spec = importlib.util.spec_from_file_location(".".join(within.with_suffix("").parts), path)
    if not spec or not spec.loader:
        sys.exit(f"{script} is no Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not hasattr(module, "prepare"):
        sys.exit(f"{script} has no function prepare()")
    made = Path(module.prepare(**json.loads(arguments)) or target)
    if made.name != Path(target).name:
        sys.exit(f"prepare() made {made}, and the data set's jsonl_fpath is {target}")
    if not made.is_file():
        sys.exit(f"prepare() did not make {made}")
    if made.resolve() != Path(target).resolve():
        shutil.copyfile(made, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
