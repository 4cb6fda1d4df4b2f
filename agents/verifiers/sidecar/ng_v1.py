"""Hosts a taskset of the v1 API."""

import asyncio
import itertools
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager
from typing import Any

import verifiers.v1 as vf
from ng_common import Failed, Json, Refusal, plain
from pydantic import ValidationError
from verifiers.v1.configs.agent import agent_config_fields
from verifiers.v1.runtimes import runtime_is_local
from verifiers.v1.utils import loaders

#: How many tasks stand for an endless taskset, unless `max_tasks` says.
ENDLESS_TASKS = 1000


def local_config(module: str, settings: Json) -> Any:
    """The environment's config. Its defaults are a remote sandbox and a shell, and neither is used unasked."""
    given: Json = settings["env_config"]
    raw = {**given, "taskset": {**given.get("taskset", {}), **settings["env_args"], "id": module}}
    for name, role in agent_config_fields(vf.resolve_env_config(raw)).items():
        asked, safe = given.get(name, {}), {}
        if role.harness is None and loaders.default_harness_id(module) == "bash":
            safe["harness"] = {"id": "null"}
        if "runtime" not in asked and not runtime_is_local(role.runtime):
            safe["runtime"] = {"type": "subprocess"}
        if role.client is not None and "client" not in asked and not settings["allow_hosted"]:
            raise Refusal(f"its role {name} calls {role.client.base_url}; set allow_hosted: true to let it")
        raw[name] = {**asked, **safe}
    config = vf.resolve_env_config(raw)
    for name, harness in config.agent_harnesses().items():
        unconfined = getattr(config, name).runtime.type == "subprocess" and "runtime" not in given.get(name, {})
        if unconfined and loaders.harness_class(harness.id).EXECUTES_CODE:
            raise Refusal(
                f"the {harness.id} harness runs the model's commands; say where, with env_config.{name}.runtime.type "
                "(docker, or subprocess for this machine unconfined)"
            )
    return config


def row_of(task: Any) -> Json:
    row: Json = plain(task.data.model_dump(mode="json", exclude_defaults=True))
    if task.data.prompt is not None:
        row["prompt"] = plain(task.data.prompt)
    return row


class V1Host:
    def __init__(self, module: str, settings: Json) -> None:
        self.env = vf.load_environment(local_config(module, settings))
        self.single = len(agent_config_fields(self.env.config)) == 1
        self.listed: list[Any] = []
        self.listing = threading.Lock()
        self.slots = asyncio.Semaphore(settings["max_episodes"])

    def serving(self) -> AbstractAsyncContextManager[object]:
        serving: AbstractAsyncContextManager[object] = self.env.serving()
        return serving

    def tasks(self, split: str, limit: int | None) -> Iterator[Json]:
        if limit is None and not self.env.taskset.bounded:
            limit = ENDLESS_TASKS
            print(f"warning: the taskset is endless, so {limit} tasks are taken; set max_tasks", file=sys.stderr)
        with self.listing:
            self.listed = list(itertools.islice(self.env.taskset, limit))
        for index, task in enumerate(self.listed):
            yield {**row_of(task), "vf_source": f"{split}:{index}"}

    def task_of(self, request: Json) -> Any:
        row, source = request["row"], request.get("source")
        if source and source["index"] < len(self.listed) and row_of(self.listed[source["index"]]) == row:
            return self.listed[source["index"]]
        if "prompt" not in row and request["messages"]:
            row = {**row, "prompt": request["messages"]}
        kind = type(self.env.taskset).task_type()
        try:
            return kind(kind.data_type().model_validate(row), self.env.config.taskset.task)
        except ValidationError as error:
            raise Failed("bad_row", f"the row is no task of this taskset: {error}") from None

    async def rollout(self, request: Json) -> list[Json]:
        client = vf.EvalClientConfig(base_url=request["base_url"], api_key_var="NG_NO_KEY")
        context = vf.ModelContext(model=request["model"], client=client, sampling=vf.SamplingConfig())
        async with self.slots:
            episode = await self.env.run_episode(self.task_of(request), context)
        if not episode.ok:
            errors = [*episode.errors, *(error for trace in episode.traces for error in trace.errors)]
            late = episode.is_timeout or any(trace.is_timeout for trace in episode.traces)
            scoring = any(" scoring" in error.message for error in errors)
            kind = "agent_timeout" if late else "verifier_error" if scoring else "agent_run_error"
            raise Failed(kind, "; ".join(f"{error.type}: {error.message}" for error in errors) or "the episode failed")
        return [self.score_of(trace) for trace in episode.traces]

    def score_of(self, trace: Any) -> Json:
        if trace.is_timeout:
            raise Failed("agent_timeout", f"{trace.agent.name} ran out of time ({trace.stop_condition})")
        if missing := [name for name, reward in trace.rewards.items() if reward is None]:
            raise Failed("verifier_error", f"the reward {', '.join(missing)} gave no score")
        return {
            "session": trace.id,
            "role": None if self.single else trace.agent.name,
            "trainable": trace.agent.trainable,
            "reward": trace.reward,
            "metrics": {**trace.metrics, **{name: reward.score for name, reward in trace.rewards.items()}},
            "weights": [(name, reward.weight) for name, reward in trace.rewards.items()],
            "stop_condition": trace.stop_condition,
            "info": trace.info,
        }
