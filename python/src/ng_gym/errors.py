"""The package's errors. They survive pickling, which is how Ray and process pools carry them."""


class NgError(RuntimeError):
    """ng could not be started or reached, or refused a request. `status` is the HTTP status, if there was one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RewardFailure(NgError):
    """A rollout has no score, through no fault of the policy. `fatal` says that no later one will have either."""

    def __init__(self, message: str, kind: str = "verifier_error", fatal: bool = False) -> None:
        super().__init__(message, 422 if kind == "bad_row" else 503)
        self.kind = kind
        self.fatal = fatal
