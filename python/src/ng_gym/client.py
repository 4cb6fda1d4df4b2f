"""A client of a running ng. It carries rows and answers there, and decides nothing about rewards."""

import contextlib
import math
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ng_gym import _http
from ng_gym._process import Process
from ng_gym._wire import Completion, Json, response_of
from ng_gym.errors import NgError, RewardFailure

RESOURCES, AGENTS = "resources_servers", "responses_api_agents"


@dataclass(frozen=True)
class Score:
    """A reward with the verifier's other `fields`, or else the `failure` that left it without one."""

    reward: float | None
    failure: RewardFailure | None = None
    fields: Json = field(default_factory=dict)

    def require(self) -> float:
        """The reward. Raises the failure if there is none."""
        if self.reward is None:
            raise self.failure or RewardFailure("there is no reward")
        return self.reward


def failed(kind: str, reason: object, fatal: bool = False) -> Score:
    return Score(None, RewardFailure(f"ng gave no reward ({kind}): {reason}", kind, fatal))


def score_of(reply: Json) -> Score:
    """Reads a reply of `/verify` or `/run`. The 0 in a masked one only fills a required field."""
    if reply.get("mask_sample") or (reply.get("instance_config") or {}).get("mask_sample"):
        kind = reply.get("failure_kind") or "verifier_error"
        return failed(kind, reply.get("failure_reason"), bool(reply.get("_ng_failure_fatal")))
    reward = reply.get("reward")
    if isinstance(reward, int | float) and math.isfinite(reward):
        return Score(float(reward), None, reply)
    return failed("verifier_error", f"the reward is {reward}")


class Client:
    """Attaches to the ng at `url`: its head server, or one resources server. `Client.start` starts one instead.

    >>> with Client.for_rewards("configs/math.yaml") as ng:
    ...     ng.score({"expected_answer": "4"}, r"\\boxed{4}").reward
    1.0
    """

    def __init__(self, url: str, *, token: str | None = None, timeout: float = 3600) -> None:
        self.url = url.rstrip("/")
        self.timeout = timeout
        token = token or os.environ.get("NG_AUTH_TOKEN")
        self._headers = {"authorization": f"Bearer {token}"} if token else {}
        self._process: Process | None = None
        self._modes: dict[str, str] = {}
        try:
            listed = self._request(f"{self.url}/server_instances").body
        except NgError as error:
            if error.status not in (404, 405):
                raise
            listed = [{"process_name": "default", "server_type": RESOURCES, "name": None, "url": self.url}]
        #: Each server's `server_type`, `url` and implementation `name`, by its name in the config.
        self.servers: dict[str, Json] = {server["process_name"]: server for server in listed}

    @classmethod
    def start(
        cls, *args: str | os.PathLike[str], token: str | None = None, env: Mapping[str, str] | None = None
    ) -> "Client":
        """Runs `ng run ARGS...` on a free port, until `close` or the end of this process, however it ends."""
        words = [os.fspath(arg) for arg in args]
        has_port = any(word.split("=")[0] == "--port" for word in words)
        secret = {"NG_AUTH_TOKEN": token} if token else {}
        process = Process(words if has_port else [*words, "--port", "0"], {**(env or {}), **secret})
        try:
            client = cls(process.head, token=token)
        except BaseException:
            process.stop()
            raise
        client._process = process
        weakref.finalize(client, process.stop)
        return client

    @classmethod
    def for_rewards(cls, config: str | Sequence[str] | None = None, url: str | None = None) -> "Client":
        """Attaches to `url`, or starts `config` (the arguments of `ng run`), which then needs no policy."""
        if url and not config:
            return cls(url)
        if url or not config:
            raise NgError("give either config, to start ng, or url, to attach to one that runs")
        args = [os.fspath(config)] if isinstance(config, str | os.PathLike) else list(config)
        # The embedded model must not come to judge by default.
        return cls.start("default_policy=none", *args)

    def close(self) -> None:
        """Stops ng, if this client started it."""
        if self._process:
            self._process.stop()

    def check(self) -> None:
        """Raises `NgError` if the ng that this client started has ended."""
        if self._process:
            self._process.check()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _request(self, url: str, body: Any = None, cookie: str = "") -> _http.Reply:
        self.check()
        return _http.request(url, body, {**self._headers, **({"cookie": cookie} if cookie else {})}, self.timeout)

    def choose(self, name: str | None, kind: str = RESOURCES) -> str:
        """The name, checked; or without one, that of the only server of the kind."""
        names = [each for each, server in self.servers.items() if server["server_type"] == kind]
        if name in self.servers or (name is None and len(names) == 1):
            return name or names[0]
        problem = f"there is no server {name}" if name else f"the config has {len(names)} {kind}"
        raise NgError(f"{problem}; name one of {', '.join(names or self.servers)}")

    def post(self, server: str, route: str, body: Mapping[str, Any]) -> Any:
        """Calls any route of a server."""
        return self._request(f"{self.servers[self.choose(server)]['url']}/{route}", dict(body)).body

    def _agent_for(self, row: Mapping[str, Any], agent: str | None) -> str:
        return self.choose(agent or (row.get("agent_ref") or {}).get("name"), AGENTS)

    def run(self, row: Mapping[str, Any], agent: str | None = None) -> Json:
        """Has an agent play one rollout. Gives the reply of `/run`, which `score_of` reads."""
        reply: Json = self.post(self._agent_for(row, agent), "run", row)
        return reply

    def episode(self, row: Mapping[str, Any], agent: str | None = None) -> Json:
        """Has an agent play one episode. Gives its traces, whose rewards are None unless it is `ok`."""
        reply: Json = self.post(self._agent_for(row, agent), "episode", row)
        return reply

    def score(self, row: Mapping[str, Any], completion: Completion, server: str | None = None) -> Score:
        """Scores an answer that the trainer sampled. If `server` is an agent, it replays the answer's tool calls."""
        name = self.choose(server)
        # A table fills the columns that a row lacks with None.
        body = {**{key: value for key, value in row.items() if value is not None}, "response": response_of(completion)}
        try:
            return (
                self._rescore(name, body) if self.servers[name]["server_type"] == AGENTS else self._verify(name, body)
            )
        except NgError as error:
            if error.body.get("failure_kind"):
                return score_of({**error.body, "mask_sample": True})
            if error.status in (None, 401, 403, 404):
                raise
            return failed("bad_row" if error.status == 422 else "verifier_error", error)

    def score_all(
        self, pairs: Iterable[tuple[Mapping[str, Any], Completion]], server: str | None = None, concurrency: int = 64
    ) -> list[Score]:
        """Scores many (row, completion) pairs at once, and keeps their order."""
        with ThreadPoolExecutor(concurrency) as pool:
            return list(pool.map(lambda pair: self.score(pair[0], pair[1], server), pairs))

    def _mode(self, url: str) -> str:
        if url not in self._modes:
            try:
                reply = self._request(f"{url}/reverify_mode")
                self._modes[url] = reply.headers.get("x-ng-rescore") or str(reply.body)
            except NgError as error:
                if error.status not in (404, 405):
                    raise
                self._modes[url] = "unknown"
        return self._modes[url]

    def _verify(self, name: str, body: Json) -> Score:
        url = self.servers[name]["url"]
        mode = self._mode(url)
        if mode == "stateless":
            return score_of(self._request(f"{url}/verify", body).body)
        if mode in ("never", "unsupported"):
            raise NgError(f"{name} scores only the rollouts that ng plays; use Client.run, or ng atropos serve")
        if any(item["type"] == "function_call" for item in body["response"]["output"]):
            raise NgError(f"{name} must see an answer's tool calls run; give its agent's name as server")
        seeded = self._request(f"{url}/seed_session", {key: body[key] for key in body if key != "response"})
        cookie = "; ".join(each.split(";")[0] for each in seeded.headers.get_all("set-cookie") or [])
        try:
            return score_of(self._request(f"{url}/verify", body, cookie).body)
        finally:
            with contextlib.suppress(NgError):
                self._request(f"{url}/close_session", {}, cookie)

    def _rescore(self, name: str, body: Json) -> Score:
        episode = self.post(name, "rescore", body)
        if episode is None:
            raise NgError(f"{name} cannot replay this answer: it has no way to, or its tools give other outputs")
        if episode["ok"]:
            trace = episode["traces"][0]
            return Score(float(trace["reward"]), None, trace["result"])
        error = episode["errors"][0]
        return failed(error["failure_kind"], error["message"], bool(error.get("fatal")))
