"""Runs one of NeMo Gym's servers, unchanged, as a child of ng: python serve.py ENTRYPOINT"""

import contextlib
import importlib.util
import itertools
import json
import multiprocessing.spawn
import os
import runpy
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

GRACE_SECONDS = 2
HERE = os.path.abspath(__file__)


def wait_for_end(pipe: int) -> None:
    while os.read(pipe, 4096):
        pass


def descendants(pid: int) -> list[Any]:
    """Those that left the process group too, such as a sandbox in a session of its own."""
    try:
        import psutil

        return [each for each in psutil.Process(pid).children(recursive=True) if each.pid != os.getpid()]
    except Exception:
        return []


def quietly(action: Callable[..., object], *args: object) -> None:
    with contextlib.suppress(Exception):
        action(*args)


def watch(pipe: int, server: int) -> None:
    wait_for_end(pipe)
    family = descendants(server)
    if os.getppid() == server:
        quietly(os.kill, server, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while os.getppid() == server and time.monotonic() < deadline:
        time.sleep(0.02)
    for each in family:
        quietly(each.kill)
    quietly(os.killpg, server, signal.SIGKILL)


def exit_with_parent() -> None:
    """Standard input closes however ng ends. A process watches it, since a stuck verifier can starve a thread."""
    pipe, server, null = os.dup(0), os.getpid(), os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    if not hasattr(os, "fork"):

        def end() -> None:
            wait_for_end(pipe)
            for each in descendants(server):
                quietly(each.kill)
            os._exit(0)

        threading.Thread(target=end, daemon=True).start()
    elif os.fork() == 0:
        try:
            os.setsid()
            os.dup2(null, 1)
            os.dup2(null, 2)
            watch(pipe, server)
        finally:
            os._exit(0)
    else:
        os.close(pipe)


def load_large_config() -> None:
    """A config too large for one variable comes in parts. Left in one, it would make every exec fail."""
    parts = (os.environ.get(f"NG_GYM_CONFIG_{index}", "") for index in itertools.count())
    whole = "".join(itertools.takewhile(bool, parts))
    if whole:
        from nemo_gym.global_config import get_global_config_dict

        outline = os.environ["NEMO_GYM_CONFIG_DICT"]
        os.environ["NEMO_GYM_CONFIG_DICT"] = whole
        get_global_config_dict()
        os.environ["NEMO_GYM_CONFIG_DICT"] = outline


def start_ray_only_if_used(server_utils: Any) -> None:
    """NeMo Gym starts Ray for every class that does not opt out."""

    def uses_ray(server_class: type) -> bool:
        declared = getattr(server_class, "ray_enabled", None)
        used = "ray" in sys.modules if declared is None else declared
        if used:
            name = os.environ["NEMO_GYM_CONFIG_PATH"]
            print(f"warning: {name} uses Ray, which starts now, unless ray_head_node_address names a cluster to join")
        return used

    server_utils._server_uses_ray = uses_ray


def follow_links(client: Any) -> None:
    """NeMo Gym's client knows hosts and ports alone: no https, no path and no bearer token."""
    links = json.loads(os.environ.get("NG_GYM_LINKS", "{}"))
    if not links:
        return
    resolve, request = client._resolve_base_url, client.request

    async def request_with_token(self: Any, server_name: str, url_path: str, method: str, **kwargs: Any) -> Any:
        token = links.get(server_name, {}).get("token")
        if token:
            kwargs["headers"] = {**(kwargs.get("headers") or {}), "Authorization": f"Bearer {token}"}
        return await request(self, server_name, url_path, method, **kwargs)

    client._resolve_base_url = lambda self, name: links.get(name, {}).get("url") or resolve(self, name)
    client.request = request_with_token


def load(name: str, path: str) -> Any:
    """A module from beside this file, whose folder is not on the server's path."""
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def adapt() -> None:
    if importlib.util.find_spec("nemo_gym") is None:
        return
    load_large_config()
    from fastapi import FastAPI
    from nemo_gym import server_utils

    start_ray_only_if_used(server_utils)
    follow_links(server_utils.ServerClient)
    calls = load("ng_calls", os.path.join(os.path.dirname(HERE), "calls.py"))
    calls.record_calls(server_utils.ServerClient)
    calls.report_calls(FastAPI)


class AdaptOnArrival:
    """Unpickled first thing in each of uvicorn's workers (num_workers), which start from a fresh interpreter."""

    def __reduce__(self) -> tuple[Any, ...]:
        return runpy.run_path, (HERE, None, "ng_worker")


def adapt_workers() -> None:
    prepare = multiprocessing.spawn.get_preparation_data

    def prepare_and_adapt(name: str) -> dict[str, Any]:
        is_worker = os.environ.get("IS_NEMO_GYM_FASTAPI_WORKER") == "1"
        return {**prepare(name), **({"ng": AdaptOnArrival()} if is_worker else {})}

    multiprocessing.spawn.get_preparation_data = prepare_and_adapt


if __name__ == "ng_worker":
    # The patches outlive this module's run, and so must its globals.
    load("ng_serve", HERE).adapt()
elif __name__ == "__main__":
    exit_with_parent()
    sys.argv = sys.argv[1:]
    sys.path[0] = os.path.dirname(sys.argv[0])
    adapt()
    adapt_workers()
    runpy.run_path(sys.argv[0], run_name="__main__")
