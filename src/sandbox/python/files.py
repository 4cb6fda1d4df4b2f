"""Writes out files of the sandbox, as JSON: each path with its content in base64, and its mode."""

from __future__ import annotations

import binascii
import json
import os
from typing import Any


def main(spec: dict[str, Any]) -> None:
    found = {}
    for wanted in spec["paths"]:
        within = [os.path.join(folder, name) for folder, _, names in os.walk(wanted) for name in names]
        for path in filter(os.path.isfile, [wanted, *within]):
            with open(path, "rb") as file:
                content = binascii.b2a_base64(file.read(), newline=False).decode()
            found[path] = [content, os.stat(path).st_mode & 0o777]
    print(json.dumps(found), flush=True)
