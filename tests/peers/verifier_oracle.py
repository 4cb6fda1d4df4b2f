"""Scores cases with NeMo Gym's own resources servers, and a scripted judge. Usage: SCRIPT IN.json OUT.json"""

import asyncio
import functools
import importlib.util
import inspect
import json
import os
import sys
import typing
from unittest.mock import MagicMock

from nemo_gym.server_utils import ServerClient


class Reply:
    status, ok, cookies, headers = 200, True, {}, {}

    def __init__(self, body):
        self.body = body

    async def read(self):
        return json.dumps(self.body).encode()

    async def text(self):
        return json.dumps(self.body)

    async def json(self):
        return self.body


def reply_of(path, text):
    if path.endswith("completions"):
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        return {"id": "c", "created": 0, "model": "m", "object": "chat.completion", "choices": [choice]}
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"id": "m", "type": "message", "role": "assistant", "status": "completed", "content": content}]
    rest = {"parallel_tool_calls": False, "tool_choice": "auto", "tools": []}
    return {"id": "r", "created_at": 0, "model": "m", "object": "response", "output": output, **rest}


def server_of(impl, config, client):
    name = f"resources_servers.{impl}.app"
    os.chdir(os.path.dirname(importlib.util.find_spec(name).origin))
    sys.path.append(os.getcwd())
    module = importlib.import_module(name)
    classes = [each for _, each in inspect.getmembers(module, inspect.isclass) if each.__module__ == module.__name__]
    (kind,) = [each for each in classes if hasattr(each, "run_webserver")]
    keys = {"name": impl, "host": "127.0.0.1", "port": 0, "entrypoint": "app.py", **config}
    server = kind(config=kind.model_fields["config"].annotation(**keys), server_client=client)
    if hasattr(server, "_load_policy_verifier_templates"):
        server._load_policy_verifier_templates()
    if hasattr(server, "_verify_answer_with_library_async"):
        # It forks for each answer, and the cases share a few.
        grade = server._verify_answer_with_library_async
        once = functools.cache(lambda *texts: asyncio.ensure_future(grade(*texts)))
        object.__setattr__(server, "_verify_answer_with_library_async", once)
    return server


async def score(impl, config, cases):
    replies, asked = [], []

    async def post(server_name, url_path, json, **_):
        request = json.model_dump(exclude_none=True)
        turns = request.get("messages") or request["input"]
        asked.append([*(turn["content"].strip() for turn in turns), *sorted(request.get("metadata", {}).values())])
        return Reply(reply_of(url_path, replies[(len(asked) - 1) % len(replies)]))

    client = MagicMock(spec=ServerClient)
    client.post = post
    server = server_of(impl, config, client)
    request = typing.get_type_hints(server.verify)["body"]
    results = []
    for case in cases:
        replies[:], asked[:] = case.get("judge", []), []
        bodies = [
            request(**{**case["row"], "response": each, "_ng_rollout_index": index})
            for index, each in enumerate(case["responses"])
        ]
        verdicts = await asyncio.gather(*map(server.verify, bodies))
        results.append({"verdicts": [each.model_dump(mode="json") for each in verdicts], "asked": list(asked)})
    return results


source, target = sys.argv[1:]
with open(source, encoding="utf8") as jobs, open(target, "w") as out:
    json.dump([asyncio.run(score(**job)) for job in json.load(jobs)], out)
