"""The classes through which NeMo RL drives NeMo Gym, on ng.

`python -m ng_gym.nemo_gym` prints a folder. With that on PYTHONPATH, `import nemo_gym` gives these.
"""

import asyncio
import contextlib
import importlib
import json
import os
import tempfile
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ng_gym._wire import Json
from ng_gym.client import Client, score_of
from ng_gym.errors import NgError, RewardFailure

HEAD_SERVER_KEY_NAME = "head_server"
SHIM = Path(__file__).with_name("shim")
#: Each rollout in flight holds a thread and a socket.
MOST_IN_FLIGHT = 2048
MASK_ADVICE = "Under GRPO, ng_on_failure: mask goes on without this rollout; other algorithms would train on it as 0"


@dataclass
class BaseServerConfig:
    host: str
    port: int


@dataclass
class GlobalConfigDictParserConfig:
    dotenv_path: Path | None = None
    initial_global_config_dict: Mapping[str, Any] | None = None
    #: The trainer's own command line is never read.
    skip_load_from_cli: bool = True
    skip_load_from_dotenv: bool = False


#: The helpers that run in this process, by the port of their head server.
_running: dict[int | None, "RunHelper"] = {}


def _as_dict(config: Mapping[str, Any]) -> Json:
    if not type(config).__module__.startswith("omegaconf"):
        return dict(config)
    # Unresolved, since an interpolation may refer to a file that only ng reads.
    return dict(importlib.import_module("omegaconf").OmegaConf.to_container(config, resolve=False))


class RunHelper:
    """Starts, watches and stops the servers of a NeMo Gym config."""

    client: Client | None = None
    masks_failures = False

    def start(self, global_config_dict_parser_config: GlobalConfigDictParserConfig) -> None:
        given = global_config_dict_parser_config
        config = _as_dict(given.initial_global_config_dict or {})
        # Only some of NeMo RL's loops apply the mask, and nothing that it passes here says which one is running.
        on_failure = config.pop("ng_on_failure", "raise")
        if on_failure not in ("mask", "raise"):
            raise NgError(f"ng_on_failure is {on_failure}; write mask or raise")
        self.masks_failures = on_failure == "mask"
        token = config.pop("auth_token", None)
        flags = ["--port", str((config.get(HEAD_SERVER_KEY_NAME) or {}).get("port", 0))]
        # NeMo RL asks for every interface, yet calls from this process alone.
        if not (token or config.get("no_auth") or os.environ.get("NG_AUTH_TOKEN")):
            flags += ["--host", "127.0.0.1"]
        # As overrides, so that a stray env.yaml cannot point the rollouts at another model.
        policy = [
            f"{key}={json.dumps(config[key])}" for key in ("policy_base_url", "policy_model_name") if key in config
        ]
        # Upstream's own Python servers need the real package.
        paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if Path(path) != SHIM]

        with tempfile.TemporaryDirectory() as folder:
            first, last = Path(folder, "config_paths.yaml"), Path(folder, "nemo_gym.yaml")
            first.write_text(json.dumps({"config_paths": config.pop("config_paths", [])}, default=str))
            last.write_text(json.dumps({**config, "default_policy": None}, default=str))
            wanted = given.dotenv_path and not given.skip_load_from_dotenv
            dotenv = [given.dotenv_path] if given.dotenv_path and wanted and Path(given.dotenv_path).exists() else []
            env = {"PYTHONPATH": os.pathsep.join(paths)}
            self.client = Client.start(first, *dotenv, last, *policy, *flags, token=token, env=env)
        _running[urlsplit(self.client.url).port] = self

    def poll(self) -> None:
        """Raises if ng has ended."""
        if not self.client:
            raise NgError("ng is not running; call start first")
        self.client.check()

    def shutdown(self) -> None:
        if self.client:
            _running.pop(urlsplit(self.client.url).port, None)
            self.client.close()
            self.client = None


class RolloutCollectionHelper:
    def run_examples(
        self,
        examples: Sequence[Json],
        head_server_config: BaseServerConfig | None = None,
        semaphore: asyncio.Semaphore | None = None,
    ) -> Iterator[Awaitable[tuple[Json, Json]]]:
        """Plays each row on its `agent_ref`. Gives awaitables of (row, result), in the order in which they finish.

        A failed rollout raises. Under `ng_on_failure: mask` it has `instance_config.mask_sample` instead, unless the
        failure is fatal or there is no reply to mask.
        """
        head = head_server_config
        helper = _running.get(head.port) if head else next(iter(_running.values()), None)
        if helper and helper.client:
            client = helper.client
        elif head:
            client = Client(f"http://{head.host}:{head.port}")
        else:
            raise NgError("ng is not running; call RunHelper.start, or give head_server_config")
        masks = helper.masks_failures if helper else False
        pool, left = ThreadPoolExecutor(MOST_IN_FLIGHT), len(examples)

        async def play(row: Json) -> tuple[Json, Json]:
            nonlocal left
            try:
                async with semaphore or contextlib.nullcontext():
                    result = await asyncio.get_running_loop().run_in_executor(pool, client.run, row)
            finally:
                left -= 1
                if left == 0:
                    pool.shutdown(wait=False)
            failure = score_of(result).failure
            if failure and (failure.fatal or not result["response"]["output"]):
                raise failure
            if failure and not masks:
                raise RewardFailure(f"{failure}. {MASK_ADVICE}", failure.kind)
            return row, result

        return iter(asyncio.as_completed([play(row) for row in examples]))


if __name__ == "__main__":
    print(SHIM)
