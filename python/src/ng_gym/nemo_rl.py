"""A NeMo RL environment. Register `ng_gym.nemo_rl.EnvironmentActor`, which is `Environment` as a Ray actor."""

import importlib
import importlib.util
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ng_gym._wire import Json
from ng_gym.client import Client, failed
from ng_gym.errors import NgError

BATCH_KEYS = ("rewards", "is_end", "generation_lengths", "prompt_lengths", "text")


class EnvironmentReturn(NamedTuple):
    """Stands in for NeMo RL's class of this name, where NeMo RL is not installed."""

    observations: list[dict[str, str]]
    metadata: list[Any]
    next_stop_strings: list[list[str] | None]
    rewards: Any
    terminateds: Any
    answers: list[str | None] | None


def _tensor(values: list[Any]) -> Any:
    return importlib.import_module("torch").tensor(values) if importlib.util.find_spec("torch") else values


class Environment:
    """Scores one reply to each prompt. A reward tensor has no "no reward", so a failure raises `RewardFailure`.

    `cfg` has `config` (the arguments of `ng run`) or `url`, and `server` if there are several.
    """

    def __init__(self, cfg: Mapping[str, Any]) -> None:
        self.client = Client.for_rewards(cfg.get("config"), cfg.get("url"))
        self.server = self.client.choose(cfg.get("server"))
        try:
            self.client.post(self.server, "batch_metrics", {key: [] for key in BATCH_KEYS})
            self.has_batch_routes = True
        except NgError as error:
            if error.status in (None, 401, 403, 503):
                raise
            self.has_batch_routes = False

    def step(
        self,
        message_log_batch: Sequence[Sequence[Mapping[str, Any]]],
        metadata: Sequence[Any],
        return_extracted_answer: bool = False,
    ) -> Any:
        """Gives an `EnvironmentReturn`, in the order of the batch."""
        # The messages also hold tensors of token ids, which no verifier reads.
        logs = [[{"role": each["role"], "content": each["content"]} for each in log] for log in message_log_batch]
        reply = self._step(logs, metadata) if self.has_batch_routes else self._verify(logs, metadata)
        kind = EnvironmentReturn
        if importlib.util.find_spec("nemo_rl"):
            kind = importlib.import_module("nemo_rl.environments.interfaces").EnvironmentReturn
        return kind(
            observations=reply["observations"],
            metadata=list(metadata),
            next_stop_strings=reply["next_stop_strings"],
            rewards=_tensor([float(reward) for reward in reply["rewards"]]),
            terminateds=_tensor(reply["terminateds"]),
            answers=reply["answers"] if return_extracted_answer else None,
        )

    def _step(self, logs: list[list[Json]], metadata: Sequence[Any]) -> Json:
        reply: Json = self.client.post(self.server, "step", {"message_log_batch": logs, "metadata": list(metadata)})
        for index, failure in enumerate(reply["failures"]):
            if failure:
                failed(failure["failure_kind"], f"item {index}: {failure['failure_reason']}").require()
        return reply

    def _verify(self, logs: list[list[Json]], metadata: Sequence[Any]) -> Json:
        pairs = []
        for log, fields in zip(logs, metadata, strict=True):
            # Earlier assistant messages belong to the prompt, and a log without a last one has an empty answer.
            cut = len(log) - 1 if log and log[-1]["role"] == "assistant" else len(log)
            pairs.append(({"messages": log[:cut], **(fields or {})}, log[cut:] or ""))
        scores = self.client.score_all(pairs, self.server)
        return {
            "rewards": [score.require() for score in scores],
            "observations": [{"role": "environment", "content": ""} for _ in scores],
            "next_stop_strings": [None] * len(scores),
            "terminateds": [True] * len(scores),
            "answers": [score.fields.get("extracted_answer") for score in scores],
        }

    def global_post_process_and_metrics(self, batch: Any) -> tuple[Any, dict[str, Any]]:
        """Gives the batch unchanged, and the server's metrics of it."""
        if self.has_batch_routes:
            reply = self.client.post(self.server, "batch_metrics", {key: batch[key] for key in BATCH_KEYS})
            return batch, reply["metrics"]
        rollouts = [{"reward": float(reward), "_ng_task_index": index} for index, reward in enumerate(batch["rewards"])]
        return batch, self.client.post(self.server, "aggregate_metrics", {"verify_responses": rollouts})["key_metrics"]

    def shutdown(self) -> None:
        self.client.close()


def __getattr__(name: str) -> Any:
    if name != "EnvironmentActor":
        raise AttributeError(name)
    return importlib.import_module("ray").remote(max_restarts=-1, max_task_retries=-1)(Environment)
