"""The package's errors. They survive pickling, which is how Ray and process pools carry them."""

from typing import Any


class NgError(RuntimeError):
    """ng could not be started or reached, or refused a request. `status` and `body` are its reply, if it gave one."""

    def __init__(self, message: str, status: int | None = None, body: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body or {}


class RewardFailure(NgError):
    """A rollout has no score, through no fault of the policy. `fatal` says that no later one will have either."""

    def __init__(self, message: str, kind: str = "verifier_error", fatal: bool = False) -> None:
        super().__init__(message, 422 if kind == "bad_row" else 503)
        self.kind = kind
        self.fatal = fatal
