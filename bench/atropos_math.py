"""The math job as an Atropos environment. It takes Atropos's own flags, and its rows from MATH_TASKS."""

import itertools
import json
import os
import sys
from typing import Any

from atroposlib.envs.base import APIServerConfig, BaseEnv, BaseEnvConfig, ScoredDataGroup
from math_verify import parse, verify


class MathEnv(BaseEnv):
    name = "math"

    @classmethod
    def config_init(cls) -> tuple[BaseEnvConfig, list[APIServerConfig]]:
        # Unless this is a list, Atropos ignores --openai.base_url and calls ports of its own choosing.
        return BaseEnvConfig(use_wandb=False), [APIServerConfig(health_check=False)]

    async def setup(self) -> None:
        urls = [server.config.base_url for server in self.server.servers]
        if not all(url in sys.argv for url in urls):
            raise SystemExit(f"Atropos would call {urls}, and not --openai.base_url")
        with open(os.environ["MATH_TASKS"], encoding="utf-8") as lines:
            self.rows = itertools.cycle([json.loads(line) for line in lines])

    async def get_next_item(self) -> Any:
        return next(self.rows)

    def tokens_of(self, messages: list[Any], prompt: bool) -> Any:
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=prompt, return_dict=True)["input_ids"]

    async def collect_trajectories(self, item: Any) -> tuple[ScoredDataGroup, list[Any]]:
        prompt = item["responses_create_params"]["input"]
        reply = await self.server.chat_completion(
            messages=prompt, n=self.config.group_size, max_tokens=self.config.max_token_length
        )
        # The gold is parsed, and the prompt tokenised, once for the whole group.
        gold = parse(f"${item['expected_answer']}$")
        start = len(self.tokens_of(prompt, True))
        group = ScoredDataGroup(tokens=[], masks=[], scores=[], messages=[])
        for choice in reply.choices:
            messages = [*prompt, {"role": "assistant", "content": choice.message.content}]
            tokens = self.tokens_of(messages, False)
            group["tokens"].append(tokens)
            group["masks"].append([-100] * start + tokens[start:-1] + [-100])
            group["scores"].append(float(verify(gold, parse(choice.message.content))))
            group["messages"].append(messages)
        return group, []

    async def evaluate(self, *args: object, **kwargs: object) -> None:
        """Only `process` is measured."""


if __name__ == "__main__":
    MathEnv.cli()
