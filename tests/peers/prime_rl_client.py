"""Drives `ng prime-rl` with the published client, given a model URL and jobs. Prints what it saw as JSON."""

import asyncio
import json
import sys

from ng_taskset import NgConfig
from verifiers.v1.configs.client import EvalClientConfig, TrainClientConfig
from verifiers.v1.serve.client import EnvClient
from verifiers.v1.types import SamplingConfig
from verifiers.v1.utils.loaders import taskset_class


def outline(episode):
    def branches(trace):
        for branch in trace.branches:
            trained = [token for token, kept in zip(branch.token_ids, branch.sampled_mask, strict=True) if kept]
            yield {"trained": "".join(map(chr, trained)), "logprobs": sum(value < 0 for value in branch.logprobs)}

    traces = [
        {"reward": trace.reward, "ok": trace.ok, "turns": trace.num_turns, "branches": list(branches(trace))}
        for trace in episode.traces
    ]
    return {"ok": episode.ok, "errors": [error.type for error in episode.errors], "traces": traces}


async def main(url, jobs):
    seen = {}
    for name, job in jobs.items():
        client = EnvClient(job["address"])
        tasks = list(taskset_class("ng-taskset")(NgConfig(id="ng-taskset", dataset=job["dataset"])))
        endpoint = (EvalClientConfig if job.get("eval") else TrainClientConfig)(base_url=url, api_key_var="UNSET")
        if name != "mismatch":
            await client.wait_for_server_startup(30)
        data = tasks[0].data.model_dump(mode="json")
        run = client.run(client=endpoint, model=name, sampling=SamplingConfig(temperature=0.5), task_data=data)
        try:
            seen[name] = outline(await asyncio.wait_for(run, 2 if name == "hang" else 60))
        except (RuntimeError, TimeoutError) as error:
            seen[name] = repr(error)
            await asyncio.sleep(0.5)
        await client.close()
    print(json.dumps(seen))


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
