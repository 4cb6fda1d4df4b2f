"""Serves one Verifiers environment to ng, on loopback, until standard input closes."""

import asyncio
import contextlib
import faulthandler
import hmac
import importlib
import importlib.metadata
import importlib.util
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable
from pathlib import Path

from ng_common import Failed, Host, Json, Refusal, describe, plain

GRACE_SECONDS = 2.5


def watch_parent(stops: list[Callable[[], object]]) -> None:
    """Ends this process, and those that it started, when ng is gone."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        # Nobody reads our output any more, and a broken pipe must not interrupt the environment's teardown.
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        for stop in stops:
            stop()
            time.sleep(GRACE_SECONDS)
        if sys.platform != "win32" and os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def is_importable(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError as error:
        # Any other name is a dependency that a parent package lacks.
        return not f"{module}.".startswith(f"{error.name}.")


def load(settings: Json) -> Host:
    module, api = settings["module"], settings["api"]
    sys.path[:0] = settings["paths"]
    package = importlib.util.find_spec("verifiers")
    if package is None or package.origin is None:
        raise Refusal(f"{sys.executable} has no verifiers; install 0.3.1 for a classic environment, 0.4.0 for v1")
    version = importlib.metadata.version("verifiers")
    numbers = tuple(int(part) for part in version.split(".")[:3] if part.isdigit())
    built_in = (Path(package.origin).parent / "v1" / "tasksets" / module).is_dir()
    if not built_in and not is_importable(module):
        raise Refusal(f"there is no module {module}", "not_installed")

    if api == "v1":
        if numbers < (0, 4):
            raise Refusal(f"a v1 taskset needs verifiers 0.4.0, and {sys.executable} has {version}", "other_api")
        from ng_v1 import V1Host

        return V1Host(module, settings)

    if not (0, 1, 14) <= numbers < (0, 4):
        raise Refusal(f"a classic environment needs verifiers 0.3.1, and {sys.executable} has {version}", "other_api")
    try:
        classic = not built_in and hasattr(importlib.import_module(module), "load_environment")
    except (ImportError, AttributeError) as error:
        if "verifiers.v1" not in str(error):
            raise
        raise Refusal(describe(error), "other_api") from error
    if not classic:
        raise Refusal(f"{module} has no load_environment function", "other_api")
    from ng_classic import ClassicHost

    return ClassicHost(module, settings)


def refusal_of(error: BaseException) -> Json:
    traceback.print_exception(error)
    if isinstance(error, Refusal):
        return {"refusal": str(error), "reason": error.reason}
    lacking = isinstance(error, ModuleNotFoundError) or isinstance(error.__cause__, ModuleNotFoundError)
    return {"refusal": describe(error), "reason": "dependency" if lacking else "config"}


def write_tasks(host: Host, request: Json) -> Json:
    try:
        with open(request["path"], "w", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(row)}\n" for row in host.tasks(request["split"], request["limit"]))
    except Exception as error:
        return refusal_of(error)
    return {}


async def play(host: Host, request: Json) -> Json:
    try:
        return {"scores": plain(await host.rollout(request))}
    except Failed as failure:
        return {"failure_kind": failure.kind, "failure_reason": str(failure)}
    except Exception as error:
        traceback.print_exc()
        return {"failure_kind": "agent_run_error", "failure_reason": f"the environment threw {describe(error)}"}


async def serve(host: Host | None, status: Json, settings: Json, stops: list[Callable[[], object]]) -> None:
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    from aiohttp import web

    async def answer(request: web.Request) -> web.Response:
        if not hmac.compare_digest(request.headers.get("authorization", ""), f"Bearer {settings['token']}"):
            raise web.HTTPUnauthorized
        route = routes.get(request.path)
        return web.json_response(await route(await request.json()) if route else status)

    routes: dict[str, Callable[[Json], Awaitable[Json]]] = {}
    async with contextlib.AsyncExitStack() as stack:
        if host:
            try:
                await stack.enter_async_context(host.serving())
                routes["/tasks"] = lambda request: asyncio.to_thread(write_tasks, host, request)
                routes["/rollout"] = lambda request: play(host, request)
            except Exception as error:
                status = refusal_of(error)
        app = web.Application(client_max_size=1 << 30)
        app.router.add_post("/{route}", answer)
        # When ng gives a rollout up it closes the connection, which cancels the work.
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.2)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", settings["port"], backlog=65535).start()
        stops.append(lambda: loop.call_soon_threadsafe(stopped.set))
        while not stopped.is_set():
            # Code that blocks the loop for good would stall every rollout. This exits, and ng starts us again.
            faulthandler.dump_traceback_later(settings["stall_timeout_s"] + 1, exit=True)
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(stopped.wait(), 1)


def main() -> None:
    settings = json.loads(os.environ.pop("NG_SIDECAR"))
    stops: list[Callable[[], object]] = []
    watch_parent(stops)
    # Outside the event loop, since loaders call asyncio.run and set signal handlers.
    try:
        host, status = load(settings), {}
    except (Exception, SystemExit) as error:
        host, status = None, refusal_of(error)
    asyncio.run(serve(host, status, settings, stops))


if __name__ == "__main__":
    main()
