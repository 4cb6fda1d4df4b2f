"""JSON over HTTP, with the standard library. Proxy variables do not apply."""

import http.client
import json
import random
import time
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any
from urllib.parse import urlsplit

from ng_gym.errors import NgError


@dataclass(frozen=True)
class Reply:
    body: Any
    headers: http.client.HTTPMessage


def _encode(value: Any) -> Any:
    """Tensors, arrays and other containers are sent whole. What JSON cannot hold, such as an image, is sent as null."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence | Set) and not isinstance(value, bytes | bytearray):
        return list(value)
    return str(value) if isinstance(value, Decimal | Fraction) else None


def _send(url: str, data: bytes | None, headers: dict[str, str], timeout: float) -> tuple[int, Any, str]:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise NgError(f"{url} is no HTTP URL; write it as http://HOST:PORT")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.hostname, parts.port, timeout=timeout)
    try:
        method = "GET" if data is None else "POST"
        connection.request(method, parts.path, data, {"content-type": "application/json", **headers})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        raise NgError(f"{url} did not answer ({error}); check that ng is running") from None
    finally:
        connection.close()


def request(url: str, body: Any, headers: dict[str, str], timeout: float) -> Reply:
    """Posts `body`, or GETs if it is None. Raises `NgError` unless the reply is JSON with a 2xx status.

    A 503 with Retry-After says that no work was done, so the request is sent again, for up to `timeout` seconds.
    """
    data = None if body is None else json.dumps(body, default=_encode).encode()
    deadline = time.monotonic() + timeout
    while True:
        status, given, text = _send(url, data, headers, timeout)
        seconds = given.get("retry-after", "").strip()
        if status != 503 or not seconds.isdecimal():
            break
        # Spread out, so that the requests that were turned away together do not return together.
        wait = max(int(seconds), 0.1) * (1 + random.random() / 2)
        if time.monotonic() + wait > deadline:
            break
        time.sleep(wait)
    try:
        parsed = json.loads(text)
        if status < 300:
            return Reply(parsed, given)
    except ValueError:
        parsed = None
    raise NgError(f"{url} answered {status}: {text[:1000]}", status, parsed if isinstance(parsed, dict) else None)
