"""JSON over HTTP, with the standard library. Proxy variables do not apply."""

import http.client
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ng_gym.errors import NgError


@dataclass(frozen=True)
class Reply:
    body: Any
    headers: http.client.HTTPMessage


def _encode(value: Any) -> Any:
    # Tensors and arrays become lists. What JSON cannot hold, such as an image column, is sent as null.
    return value.tolist() if hasattr(value, "tolist") else None


def request(url: str, body: Any, headers: dict[str, str], timeout: float) -> Reply:
    """Posts `body`, or GETs if it is None. Raises `NgError` unless the reply is JSON with a 2xx status."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise NgError(f"{url} is no HTTP URL; write it as http://HOST:PORT")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.hostname, parts.port, timeout=timeout)
    data = None if body is None else json.dumps(body, default=_encode).encode()
    try:
        method = "GET" if data is None else "POST"
        connection.request(method, parts.path, data, {"content-type": "application/json", **headers})
        response = connection.getresponse()
        text = response.read().decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        raise NgError(f"{url} did not answer ({error}); check that ng is running") from None
    finally:
        connection.close()
    try:
        if response.status < 300:
            return Reply(json.loads(text), response.headers)
    except ValueError:
        pass
    raise NgError(f"{url} answered {response.status}: {text[:1000]}", response.status)
