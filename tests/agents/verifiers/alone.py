"""Prints the rewards that Verifiers itself gives: API ID ARGUMENTS BASE_URL COUNT."""

import asyncio
import json
import sys

api, name, arguments, url, count = sys.argv[1:]


def classic():
    import verifiers as vf

    env = vf.load_environment(name, **json.loads(arguments))
    client = vf.ClientConfig(api_base_url=url, api_key_var="NO_KEY", max_retries=0)
    outputs = env.evaluate_sync(client, "mock", num_examples=int(count))["outputs"]
    return [output["reward"] for output in sorted(outputs, key=lambda output: output["example_id"])]


async def v1():
    import verifiers.v1 as vf

    agent = {"harness": {"id": "null"}, "runtime": {"type": "subprocess"}}
    env = vf.load_environment(vf.resolve_env_config({"taskset": {"id": name, **json.loads(arguments)}, "agent": agent}))
    context = vf.ModelContext("mock", vf.EvalClientConfig(base_url=url, api_key_var="NO_KEY"))
    async with env.serving():
        episodes = [await env.run_episode(task, context) for task in env.taskset.take(int(count))]
    return [episode.traces[0].reward if episode.ok else episode.to_record() for episode in episodes]


print(json.dumps(classic() if api == "classic" else asyncio.run(v1())))
