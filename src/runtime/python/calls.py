"""Tells ng of the model calls that a Python server made for a request, whatever its code did with their errors.

A reply carries the calls' usage in a header. If one of them failed for good, the reply becomes that failure.
"""

import asyncio
import contextvars
import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

USAGE_HEADER = "x-ng-usage"
FAILURE_HEADER = "x-ng-failure"
#: On these routes a failure travels as a masked HTTP 200.
SCORING_ROUTES = ("/verify", "/run")
MODEL_ROUTES = ("/v1/responses", "/v1/chat/completions", "/v1/messages")

Json = dict[str, Any]
Send = Callable[[Json], Awaitable[None]]


@dataclass
class Calls:
    """What has been asked of other servers while answering one request."""

    #: By model server.
    usage: dict[str, dict[str, int]] = field(default_factory=dict)
    #: Each failure, with the request that it answered.
    failed: list[tuple[object, Json]] = field(default_factory=list)

    def charge(self, usage: dict[str, dict[str, int]]) -> None:
        for model, used in usage.items():
            total = self.usage.setdefault(model, {"calls": 0, "input_tokens": 0, "output_tokens": 0})
            for name, count in used.items():
                total[name] = total.get(name, 0) + count

    def failure(self) -> Json | None:
        """One that stops the run if there is one, or else the first."""
        return max((failure for _, failure in self.failed), key=lambda failure: failure["fatal"], default=None)


current: contextvars.ContextVar[Calls | None] = contextvars.ContextVar("ng_calls", default=None)


def failure_in(response: Any, server: str, asks_model: bool) -> Json | None:
    """ng's servers, and those that run under this module, describe a failure. Of others, the status must do."""
    if FAILURE_HEADER in response.headers:
        described: Json = json.loads(unquote(response.headers[FAILURE_HEADER]))
        return described
    if not asks_model or response.status < 400:
        return None
    kind = "provider_refused" if response.status < 500 else "provider_unavailable"
    return {"kind": kind, "reason": f"{server} answered {response.status}", "fatal": response.status in (401, 403)}


def record_calls(client: Any) -> None:
    """Has NeMo Gym's client note the outcome of each call. It reads no body, which is the caller's to read."""
    request = client.request

    async def recorded(self: Any, server_name: str, url_path: str, method: str, **kwargs: Any) -> Any:
        calls = current.get()
        if calls is None:
            return await request(self, server_name, url_path, method, **kwargs)
        config = self.global_config_dict
        asks_model = "responses_api_models" in (config.get(server_name) or {}) and url_path.endswith(MODEL_ROUTES)
        # An agent may end the policy's turn at a full context or a time limit. For a judge, either is a failure.
        is_agent = "responses_api_agents" in config[os.environ["NEMO_GYM_CONFIG_PATH"]]
        asked = (server_name, url_path, kwargs.get("json"))
        retried = [entry for entry in calls.failed if entry[0] == asked and not entry[1]["fatal"]]
        try:
            response = await request(self, server_name, url_path, method, **kwargs)
        except (Exception, asyncio.CancelledError) as error:
            if asks_model and not is_agent:
                reason = f"the call to {server_name} ended with {type(error).__name__}"
                timed_out = isinstance(error, (TimeoutError, asyncio.CancelledError))
                kind = "transport_timeout" if timed_out else "provider_unavailable"
                calls.failed.append((asked, {"kind": kind, "reason": reason, "fatal": False}))
            raise
        failure = failure_in(response, server_name, asks_model)
        if not failure:
            calls.failed = [entry for entry in calls.failed if not any(entry is earlier for earlier in retried)]
        elif not (is_agent and asks_model and failure["kind"] == "context_overflow"):
            calls.failed.append((asked, failure))
        if USAGE_HEADER in response.headers:
            calls.charge(json.loads(unquote(response.headers[USAGE_HEADER])))
        elif asks_model and not failure:
            calls.charge({server_name: {"calls": 1}})
        return response

    client.request = recorded


def failed_reply(failure: Json, scored: bytes | None) -> tuple[int, bytes]:
    """The status and body of a failure, as ng's own servers send it. `scored` is the row to mask, if there is one."""
    fields = {"failure_kind": failure["kind"], "failure_reason": failure["reason"]}
    if failure["fatal"]:
        fields["_ng_failure_fatal"] = True
    if scored is None:
        return 500, json.dumps(fields).encode()
    row = json.loads(scored)
    instance_config = {**(row.get("instance_config") or {}), "mask_sample": True}
    mask = {"reward": 0, "mask_sample": True, "instance_config": instance_config, "_ng_failure_class": failure["kind"]}
    return 200, json.dumps({**row, **fields, **mask}).encode()


def reporting(send: Send, calls: Calls, path: str) -> Send:
    """An ASGI `send` that adds the usage to a reply, and holds back one that is to become a failure."""
    start: Json = {}
    parts: list[bytes] = []

    def header(name: str, value: object) -> tuple[bytes, bytes]:
        return name.encode(), quote(json.dumps(value)).encode()

    async def send_reported(message: Json) -> None:
        if message["type"] == "http.response.start":
            usage = [header(USAGE_HEADER, calls.usage)] if calls.usage else []
            message = {**message, "headers": [*message.get("headers", []), *usage]}
            if calls.failure():
                start.update(message, failure=calls.failure())
                return
        if not start:
            await send(message)
            return
        parts.append(message.get("body", b""))
        if message.get("more_body"):
            return
        is_score = start["status"] == 200 and path.endswith(SCORING_ROUTES)
        status, body = failed_reply(start["failure"], b"".join(parts) if is_score else None)
        headers = [pair for pair in start["headers"] if not pair[0].lower().startswith(b"content-")]
        headers += [(b"content-type", b"application/json"), header(FAILURE_HEADER, start["failure"])]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return send_reported


def report_calls(app_class: Any) -> None:
    """Wraps every FastAPI app from outside, so that the reply to an exception is reported too."""
    call = app_class.__call__

    async def reported(self: Any, scope: Json, receive: Any, send: Send) -> None:
        # An app that is mounted within another shares its record.
        if scope["type"] == "http" and "ng_calls" not in scope:
            calls = scope["ng_calls"] = Calls()
            current.set(calls)
            send = reporting(send, calls, scope["path"])
        await call(self, scope, receive, send)

    app_class.__call__ = reported
