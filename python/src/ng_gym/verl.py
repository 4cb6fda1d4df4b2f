"""verl's custom reward function: `path: pkg://ng_gym.verl`, `name: compute_score`."""

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from ng_gym.client import Client
from ng_gym.errors import NgError

_clients: dict[str, Client] = {}
_starting = threading.Lock()


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    config: str | Sequence[str] | None = None,
    url: str | None = None,
    server: str | Mapping[str, str] | None = None,
    ground_truth_field: str = "ground_truth",
    **_: Any,
) -> float:
    """Scores one answer with ng. verl has no "no reward", so a failure raises `RewardFailure`.

    The row is `extra_info` with the ground truth: its fields if it is a mapping, else under `ground_truth_field`.
    The keyword arguments come from `reward_kwargs`; `server` may map each data source to a server.
    """
    url = url or (None if config else os.environ.get("NG_URL"))
    key = repr((config, url))
    with _starting:
        if key not in _clients:
            _clients[key] = Client.for_rewards(config, url)
    if isinstance(server, Mapping):
        if data_source not in server:
            raise NgError(f"reward_kwargs.server has no entry for the data source {data_source}; add one")
        server = server[data_source]
    truth = ground_truth if isinstance(ground_truth, Mapping) else {ground_truth_field: ground_truth}
    return _clients[key].score({**(extra_info or {}), **truth}, solution_str, server).require()
