"""Each adapter, called as its trainer's source calls it."""

import asyncio
import os
import subprocess
import sys

import pytest
from ng_gym import NgError, RewardFailure
from ng_gym import nemo_gym as gym
from ng_gym.nemo_rl import Environment
from ng_gym.trl import Reward
from ng_gym.verl import compute_score


class Tensor:
    def __init__(self, values):
        self.tolist = lambda: values


def chat(*texts):
    roles = ("user", "assistant")
    return [{"role": roles[index % 2], "content": text, "token_ids": Tensor([1])} for index, text in enumerate(texts)]


def test_trl_takes_text_and_messages(math):
    reward = Reward(math, columns={"answer": "ground_truth"})
    completions = [r"\boxed{4}", [{"role": "assistant", "content": r"\boxed{5}"}], "4"]
    columns = {"answer": ["4", "4", None], "image": [object()] * 3, "completion_ids": [[1]] * 3}
    assert reward(prompts=["2+2?"] * 3, completions=completions, **columns) == [1, 0, None]
    assert reward.__name__ == "ng_math"


def test_trl_gets_an_error_where_it_might_count_none_as_zero(math):
    with pytest.raises(RewardFailure, match="would count None as 0"):
        Reward(url=math.url)(prompts=["?"], completions=["4"], ground_truth=[None], trainer_state=object())


def test_verl(math):
    call = {"data_source": "sums", "solution_str": r"\boxed{4}", "url": math.url, "reward_router_address": None}
    assert compute_score(**call, ground_truth="4", extra_info={"index": 0, "num_turns": None}) == 1
    assert compute_score(**call, ground_truth={"expected_answer": "5"}, server={"sums": "math"}) == 0
    with pytest.raises(RewardFailure):
        compute_score(**call, ground_truth=None)
    with pytest.raises(NgError, match="data source sums"):
        compute_score(**call, ground_truth="4", server={})


def test_nemo_rl_on_math(math):
    env = Environment({"url": math.url})
    metadata = [{"ground_truth": "4"}] * 2
    result = env.step([chat("2+2?", r"\boxed{4}"), chat("2+2?", r"\boxed{5}")], metadata, True)
    assert (list(result.rewards), list(result.terminateds), result.answers) == ([1, 0], [True, True], ["4", "5"])
    assert result.observations[1] == {"role": "environment", "content": "Environment: incorrect"}
    with pytest.raises(RewardFailure, match="item 1"):
        env.step([chat("?", "4")] * 2, [metadata[0], {}])

    lists = {"rewards": [1, 1], "is_end": [1, 0], "generation_lengths": [9, 7], "prompt_lengths": [4, 4]}
    batch = {key: Tensor(values) for key, values in {**lists, "text": [[1], [1]]}.items()}
    same, metrics = env.global_post_process_and_metrics(batch)
    assert same is batch
    assert (metrics["accuracy"], metrics["pass@samples_per_prompt"]) == (0.5, 1)


def test_nemo_rl_on_any_verifier(model):
    env = Environment({"config": ["configs/multichallenge.yaml", "--model-url", model, "--model", "m"]})
    rubrics = [{"rubric": [{"question": "Polite?", "pass_criteria": wanted}]} for wanted in ("YES", "NO")]
    assert list(env.step([chat("Hi", "Good day")] * 2, rubrics).rewards) == [1, 0]
    with pytest.raises(RewardFailure, match="judge_failed"):
        env.step([chat("Hi", "baffle the judge")], rubrics[:1])
    assert env.global_post_process_and_metrics({"rewards": [1, 0]})[1]["mean/reward"] == 0.5
    env.shutdown()


def start_gym(model, tmp_path, **keys):
    (tmp_path / "env.yaml").write_text("policy_model_name: overridden\n")
    paths = ["model_servers/vllm_model/configs/vllm_model_for_training.yaml", "configs/math.yaml"]
    config = {
        "config_paths": [*paths, "configs/multichallenge.yaml"],
        "policy_model_name": "org/model",
        "policy_api_key": "dummy_key",
        "policy_base_url": [model, model],
        "default_host": "0.0.0.0",
        "global_aiohttp_connector_limit": 65536,
        "ray_head_node_address": "127.0.0.1:6379",
        gym.HEAD_SERVER_KEY_NAME: {"host": "0.0.0.0", "port": 0},
        **keys,
    }
    helper = gym.RunHelper()
    helper.start(global_config_dict_parser_config=gym.GlobalConfigDictParserConfig(tmp_path / "env.yaml", config))
    return helper


def collect(helper, *rows):
    head = gym.BaseServerConfig(host="127.0.0.1", port=int(helper.client.url.rsplit(":", 1)[1]))

    async def run():
        tasks = gym.RolloutCollectionHelper().run_examples(examples=list(rows), head_server_config=head)
        return {row["_rowidx"]: result for row, result in [await task for task in tasks]}

    return asyncio.run(run())


def task(index, agent, text, **fields):
    request = {"input": [{"role": "user", "content": text}]}
    return {
        "_rowidx": index,
        "agent_ref": {"name": f"{agent}_simple_agent"},
        "responses_create_params": request,
    } | fields


UNJUDGED = task(2, "multichallenge", "Confuse", rubric=[{"question": "Polite?"}])


def test_nemo_gym_helpers(model, tmp_path):
    helper = start_gym(model, tmp_path, ng_on_failure="mask")
    assert all(server["host"] == "127.0.0.1" for server in helper.client.servers.values())
    sums = [task(index, "math", "2+2?", expected_answer=gold) for index, gold in enumerate("45")]
    results = collect(helper, *sums, UNJUDGED)
    assert [results[0]["reward"], results[1]["reward"]] == [1, 0]
    assert results[0]["response"]["model"] == "org/model"
    assert results[0]["response"]["output"][-1]["generation_token_ids"]
    assert results[2]["instance_config"]["mask_sample"] is True
    with pytest.raises(RewardFailure):
        collect(helper, task(0, "math", "break the endpoint", expected_answer="4"))
    helper.poll()
    helper.client.close()
    with pytest.raises(NgError, match="exit code"):
        helper.poll()
    helper.shutdown()


@pytest.mark.parametrize("keys", [{}, {"ng_on_failure": "raise"}])
def test_nemo_gym_helpers_raise_unless_told_that_the_mask_is_applied(model, tmp_path, keys):
    helper = start_gym(model, tmp_path, **keys)
    with pytest.raises(RewardFailure, match=r"judge_failed.*ng_on_failure: mask"):
        collect(helper, UNJUDGED)
    helper.shutdown()


def test_nemo_gym_helpers_raise_on_a_gym_that_another_process_started(model, tmp_path, monkeypatch):
    helper = start_gym(model, tmp_path, ng_on_failure="mask")
    monkeypatch.setattr(gym, "_running", {})
    with pytest.raises(RewardFailure, match="judge_failed"):
        collect(helper, UNJUDGED)
    helper.shutdown()


def test_the_shim_answers_nemo_rls_imports_where_ng_gym_is_not_installed():
    folder = subprocess.check_output([sys.executable, "-m", "ng_gym.nemo_gym"], text=True).strip()
    code = """
from nemo_gym.cli import GlobalConfigDictParserConfig, RunHelper
from nemo_gym.rollout_collection import RolloutCollectionHelper
from nemo_gym.server_utils import HEAD_SERVER_KEY_NAME, BaseServerConfig
print(RunHelper.__module__)
"""
    said = subprocess.check_output([sys.executable, "-S", "-c", code], env={**os.environ, "PYTHONPATH": folder})
    assert said.strip() == b"ng_gym.nemo_gym"
