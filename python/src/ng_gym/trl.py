"""A reward function for TRL's GRPO and RLOO trainers."""

import functools
import inspect
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from ng_gym._wire import Completion
from ng_gym.client import Client
from ng_gym.errors import RewardFailure

NOT_COLUMNS = {"completion_ids", "trainer_state", "log_extra", "log_metric", "environments"}
logger = logging.getLogger(__name__)


@functools.cache
def _masks_unscorable(kind: type) -> bool:
    try:
        return any("unscorable_mask" in inspect.getsource(each) for each in kind.__mro__ if "trl." in each.__module__)
    except (OSError, TypeError):
        return False


def _takes_none(kwargs: Mapping[str, Any]) -> bool:
    """Whether None means "no reward" to the caller. TRL sums it as 0 beside other rewards, and once did so always."""
    if "trainer_state" not in kwargs:
        return True
    trainer = getattr(kwargs.get("log_metric"), "__self__", None)
    kind: type = type(trainer)
    return len(getattr(trainer, "reward_funcs", ())) == 1 and _masks_unscorable(kind)


class Reward:
    """Scores each completion with ng. The data set's columns, renamed by `columns`, make the row.

    A failure is None where TRL leaves such a completion out, and raises `RewardFailure` anywhere else.

    >>> GRPOTrainer(model, reward_funcs=Reward("configs/math.yaml"), train_dataset=dataset)
    """

    def __init__(
        self,
        config: str | Sequence[str] | Client | None = None,
        *,
        url: str | None = None,
        server: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self.client = config if isinstance(config, Client) else Client.for_rewards(config, url)
        self.server = self.client.choose(server)
        self.columns = dict(columns or {})
        # TRL logs each reward under this.
        self.__name__ = f"ng_{self.server}"

    def __call__(self, prompts: Sequence[Any], completions: Sequence[Completion], **kwargs: Any) -> list[float | None]:
        table = {
            self.columns.get(name, name): values
            for name, values in {**kwargs, "prompt": prompts}.items()
            if name not in NOT_COLUMNS and isinstance(values, Sequence) and len(values) == len(completions)
        }
        rows = [{name: values[index] for name, values in table.items()} for index in range(len(completions))]
        scores = self.client.score_all(zip(rows, completions, strict=True), self.server)
        failures = [score.failure for score in scores if score.failure]
        if log_metric := kwargs.get("log_metric"):
            log_metric(f"{self.__name__}/failure_rate", len(failures) / max(len(scores), 1))
        for failure in failures:
            if failure.fatal:
                raise failure
        if failures and not _takes_none(kwargs):
            why = "This trainer would count None as 0: use TRL 1.20 or later, with ng as the only reward function"
            raise RewardFailure(f"{failures[0]}. {why}", failures[0].kind)
        if failures:
            logger.warning("%d of %d completions are left out. %s", len(failures), len(scores), failures[0])
        return [score.reward for score in scores]
