"""What the hosts of both Verifiers APIs share."""

import math
from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

Json = dict[str, Any]


class Refusal(Exception):
    """The environment cannot be hosted as configured. `reason` lets ng choose its next step."""

    def __init__(self, message: str, reason: str = "config") -> None:
        super().__init__(message)
        self.reason = reason


class Failed(Exception):
    """One rollout has no score."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Host(Protocol):
    def serving(self) -> AbstractAsyncContextManager[object]: ...

    def tasks(self, split: str, limit: int | None) -> Iterable[Json]: ...

    async def rollout(self, request: Json) -> list[Json]: ...


def describe(error: BaseException) -> str:
    """An exception, with the one at the root of its causes."""
    root = error
    while root.__cause__:
        root = root.__cause__
    own = f"{type(error).__name__}: {error}"
    return own if str(root) in own else f"{own} ({type(root).__name__}: {root})"


def plain(value: Any) -> Any:
    """A value as JSON can carry it. What it cannot is named by its type."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "model_dump"):
        return plain(value.model_dump(exclude_none=True))
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return f"<{type(value).__name__}>"
