"""Hosts an environment of the classic API: a module with `load_environment`."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import httpx
import verifiers as vf
from ng_common import Failed, Json, Refusal, describe, plain
from openai import AsyncOpenAI

#: What the reward functions of the current rollout threw.
THROWN: ContextVar[list[str]] = ContextVar("thrown")
#: Its functions of weight 0 that gave something other than a number, which cannot change the reward.
UNMEASURED: ContextVar[list[str]] = ContextVar("unmeasured")


def watch_reward_functions(method: str, convert: Callable[[Any], Any]) -> None:
    """Verifiers scores a function that throws as 0 and only logs it, so each is called through a witness."""
    original = getattr(vf.Rubric, method)

    async def call(self: Any, func: Any, *args: Any, **kwargs: Any) -> Any:
        name = getattr(func, "__name__", str(func))

        @functools.wraps(func)
        async def witnessed(**arguments: Any) -> Any:
            try:
                result = func(**arguments)
                result = await result if inspect.isawaitable(result) else result
            except Exception as error:
                THROWN.get([]).append(f"the reward function {name} threw {describe(error)}")
                raise
            try:
                return convert(result)
            except Exception:
                if [weight for each, weight in zip(self.funcs, self.weights, strict=False) if each is func] == [0]:
                    UNMEASURED.get([]).append(name)
                else:
                    THROWN.get([]).append(f"the reward function {name} gave a {type(result).__name__}, not a number")
                raise

        return await original(self, witnessed, *args, **kwargs)

    setattr(vf.Rubric, method, call)


class Client(vf.OpenAIChatCompletionsClient):
    async def raise_from_native_response(self, response: Any) -> None:
        """An empty reply is the policy's answer, to be scored. ng has dealt with the endpoint's faults already."""


def members(env: Any) -> list[Any]:
    """The environments that do the scoring, through any depth of groups."""
    return [leaf for child in env.envs for leaf in members(child)] if isinstance(env, vf.EnvGroup) else [env]


def group_functions(env: Any) -> list[str]:
    return [func.__name__ for func in env.rubric._get_reward_funcs() if env.rubric._is_group_func(func)]


class ClassicHost:
    def __init__(self, module: str, settings: Json) -> None:
        watch_reward_functions("_call_individual_reward_func", float)
        watch_reward_functions("_call_group_reward_func", list)
        self.env = vf.load_environment(module, **settings["env_args"])
        if not isinstance(self.env, vf.Environment):
            raise Refusal(f"load_environment gave a {type(self.env).__name__}, which is no Environment", "other_api")
        names = [name for env in members(self.env) for name in group_functions(env)]
        if names and settings["group_rubrics"] == "refuse":
            raise Refusal(
                f"it scores whole groups ({', '.join(names)}), and ng scores each rollout by itself. If those "
                "functions only batch their work, and never compare rollouts, set group_rubrics: alone"
            )
        # One pool for all rollouts. Retries and deadlines are the model server's.
        pool = httpx.AsyncClient(timeout=None, trust_env=False, limits=httpx.Limits(max_connections=None))
        self.openai = AsyncOpenAI(base_url="http://127.0.0.1", api_key="unused", max_retries=0, http_client=pool)
        self.datasets: dict[str, Any] = {}

    def serving(self) -> contextlib.AbstractAsyncContextManager[object]:
        return contextlib.nullcontext()

    def dataset(self, split: str) -> Any:
        if split not in self.datasets:
            if split == "train" and self.env.build_dataset() is None:
                raise Refusal("it has no train set; use dataset:eval")
            self.datasets[split] = self.env.get_dataset() if split == "train" else self.env.get_eval_dataset()
        return self.datasets[split]

    def tasks(self, split: str, limit: int | None) -> Iterator[Json]:
        for index, row in enumerate(self.dataset(split)):
            if index == limit:
                return
            yield {**plain(row), "vf_source": f"{split}:{index}"}

    def input_of(self, request: Json) -> Json:
        row: Json = request["row"]
        if source := request.get("source"):
            # JSON turns 1.0 into 1 and cannot hold an image, so a field that is unchanged comes from the data set.
            dataset, index = self.dataset(source["split"]), source["index"]
            original = dataset[index] if index < len(dataset) else {}
            row = {key: original[key] if plain(original.get(key, ...)) == row[key] else row[key] for key in row}
        if "example_id" in row and "prompt" in row:
            return row
        # A row from the user's own file gets what the environment puts before its own questions.
        messages = request["messages"]
        if not messages:
            raise Failed("bad_row", "the row has no prompt; give it a prompt, question or messages field")
        if messages[0]["role"] not in ("system", "developer"):
            system = [{"role": "system", "content": self.env.system_prompt}] if self.env.system_prompt else []
            messages = [*system, *(self.env.few_shot or []), *messages]
        return {"example_id": 0, **row, "prompt": messages}

    async def rollout(self, request: Json) -> list[Json]:
        task = self.input_of(request)
        scorer, routed = self.env, task
        while isinstance(scorer, vf.EnvGroup):
            name, routed, _ = scorer._route_child_input(routed)
            scorer = scorer.get_env_for_name(name)
        if not scorer.score_rollouts:
            raise Failed("verifier_error", "the environment has score_rollouts off, so it gives no reward")

        thrown: list[str] = []
        unmeasured: list[str] = []
        THROWN.set(thrown)
        UNMEASURED.set(unmeasured)
        client = Client(self.openai.with_options(base_url=request["base_url"]))
        arguments = (client, request["model"], dict(self.env.sampling_args or {}))
        columns = ["trajectory", "timed_out"]
        if group_functions(scorer):
            [output] = await self.env.run_group([task], *arguments, state_columns=columns)
        else:
            output = await self.env.run_rollout(task, *arguments, state_columns=columns)

        if error := output.get("error"):
            raise Failed("agent_run_error", f"the rollout ended in an error: {output.get('error_chain') or error}")
        if output.get("timed_out"):
            raise Failed("agent_timeout", f"the rollout passed the environment's timeout of {scorer.timeout_seconds} s")
        if thrown:
            raise Failed("verifier_error", "; ".join(thrown))
        weights = scorer.rubric._get_reward_weights()
        return [
            {
                "replies": [step["response"].id for step in output["trajectory"]],
                "reward": output["reward"],
                "metrics": {**output["metrics"], **dict.fromkeys(unmeasured)},
                "weights": list(zip(scorer.rubric._get_reward_func_names(), weights, strict=False)),
                "stop_condition": output["stop_condition"],
                "completion": output["completion"],
            }
        ]
