"""The taskset ``ng-taskset``: rows for prime-rl's orchestrator to send to ``ng prime-rl``.

It needs ``verifiers``, which the orchestrator has. ``ng`` plays and scores the episodes.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from verifiers.v1.task import Task, TaskData
from verifiers.v1.taskset import Taskset, TasksetConfig

__all__ = ["NgTaskset"]


class NgData(TaskData):
    row: str
    """One line of the data set. As text, it crosses MessagePack with its big integers whole."""


class NgTask(Task[NgData]):
    async def setup(self, *args: object, **kwargs: object) -> None:
        # Played by Verifiers itself, the task would have no reward function and score 0.
        raise RuntimeError("ng-taskset is played by `ng prime-rl`; start it, and set serve.address")


class NgConfig(TasksetConfig):
    dataset: Path
    """A JSON Lines file of the rows that ``ng run --input`` takes."""


class NgTaskset(Taskset[NgTask, NgConfig]):
    def load(self) -> Iterator[NgTask]:
        path = self.config.dataset.expanduser()
        count = 0
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, start=1):
                if not line.strip():
                    continue
                try:
                    is_row = isinstance(json.loads(line), dict)
                except ValueError:
                    is_row = False
                if not is_row:
                    raise ValueError(f"{path}:{number} is not a JSON object; write one row a line")
                yield NgTask(NgData(idx=count, row=line.strip()), self.config.task)
                count += 1
        if count == 0:
            raise ValueError(f"{path} has no rows")
