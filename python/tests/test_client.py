import pickle
import subprocess
import sys
import threading
import time
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import MappingProxyType

import pytest
from ng_gym import Client, NgError, RewardFailure

COUNTER = "resources_servers/example_session_state_mgmt/configs/example_session_state_mgmt.yaml"
RUBRIC = {"prompt": "Hello", "rubric": [{"question": "Is it polite?", "pass_criteria": "YES"}]}


def test_scores_in_order_and_a_failure_has_no_reward(math):
    four = {"expected_answer": "4", "ground_truth": None}
    right, wrong, empty, bad = math.score_all([(four, r"\boxed{8/2}"), (four, r"\boxed{5}"), (four, ""), ({}, "4")])
    assert [right.reward, wrong.reward, empty.reward, bad.reward] == [1, 0, 0, None]
    assert wrong.fields["extracted_answer"] == "5"
    with pytest.raises(RewardFailure, match="ground_truth") as caught:
        bad.require()
    assert pickle.loads(pickle.dumps(caught.value)).kind == "bad_row"


def test_scores_a_response_and_a_chat_completion(math):
    four, text = {"expected_answer": "4"}, r"\boxed{4}"
    said = {"role": "assistant", "content": text}
    response = {
        "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]
    }

    class Model:
        def model_dump(self, mode):
            return response

    for completion in (response, Model(), said, {"choices": [{"message": said}]}):
        assert [math.score(row, completion).reward for row in (four, {"expected_answer": "5"})] == [1, 0]
    with pytest.raises(TypeError, match="must be text, chat messages"):
        math.score(four, {"text": text})


def test_attaches_to_a_head_or_to_one_server(math):
    for url in (math.url, math.servers["math"]["url"]):
        with Client(url) as attached:
            assert attached.score({"ground_truth": 2}, r"\boxed{2}").reward == 1
    math.check()


def test_says_what_is_wrong(math, monkeypatch):
    with pytest.raises(NgError, match="name one of math"):
        math.score({}, "", "maths")
    with pytest.raises(NgError, match=r"(?s)exit code 2.*nope\.yaml"):
        Client.start("nope.yaml")
    with pytest.raises(NgError, match="either config"):
        Client.for_rewards()
    monkeypatch.delenv("NG_COMMAND", raising=False)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(NgError, match="NG_COMMAND"):
        Client.start("configs/math.yaml")


def test_a_session_is_seeded_and_tool_calls_are_replayed():
    row = {"prompt": "Add 2.", "initial_count": 1, "expected_count": 3}
    call = {"type": "function", "function": {"name": "increment_counter", "arguments": {"count": 2}}}
    answer = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": '{"success": true}'}]
    with Client.for_rewards(COUNTER) as ng:
        assert [ng.score(row, "No.").reward, ng.score({**row, "expected_count": 1}, "No.").reward] == [0, 1]
        with pytest.raises(NgError, match="agent's name"):
            ng.score(row, answer)
        assert ng.score(row, answer, "example_session_state_mgmt_simple_agent").reward == 1


def test_a_judge_needs_a_model_and_a_verdict(model):
    with Client.for_rewards("configs/multichallenge.yaml") as ng:
        failure = ng.score(RUBRIC, "Good day").failure
        assert failure.fatal
        assert "--model-url" in str(failure)
    with Client.for_rewards(["configs/multichallenge.yaml", "--model-url", model, "--model", "m"]) as ng:
        assert ng.score(RUBRIC, "Good day").reward == 1
        assert ng.score(RUBRIC, "baffle the judge").failure.kind == "judge_failed"
        assert ng.episode(RUBRIC)["traces"][0]["reward"] == 1


def test_an_overloaded_server_is_waited_for(model):
    args = ["configs/multichallenge.yaml", "max_in_flight=1", "--model-url", model, "--model", "m"]
    with Client.for_rewards(args) as ng:
        large = {**RUBRIC, "padding": "x" * 4_000_000}
        assert [score.reward for score in ng.score_all([(large, "take your time")] * 3)] == [1, 1, 1]


def test_a_wait_past_the_timeout_is_a_failure(math):
    class Full(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(503)
            self.send_header("Retry-After", "3600")
            self.end_headers()
            self.wfile.write(b'{"failure_kind": "overloaded", "failure_reason": "full"}')

    with HTTPServer(("127.0.0.1", 0), Full) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        client = Client(math.url, timeout=60)
        client.servers["math"]["url"] = f"http://127.0.0.1:{server.server_port}"
        score = client.score({"ground_truth": "1"}, "1")
    assert (score.reward, score.failure.kind) == (None, "overloaded")


def test_any_container_is_sent_whole(math):
    score = math.score({"ground_truth": Decimal("0.5"), "extra": MappingProxyType({"a": range(2)})}, r"\boxed{1/2}")
    assert (score.reward, score.fields["extra"]) == (1, {"a": [0, 1]})


def test_an_episode_goes_to_the_rows_agent(model):
    with Client.start("configs/math.yaml", "configs/multichallenge.yaml", "--model-url", model, "--model", "m") as ng:
        row = {"prompt": "2+2?", "expected_answer": "4", "agent_ref": {"name": "math_simple_agent"}}
        assert ng.episode(row)["traces"][0]["reward"] == 1


def test_a_token_is_sent():
    with Client.start("configs/math.yaml", "default_policy=none", token="a-test-token") as ng:
        assert ng.score({"ground_truth": "1"}, r"\boxed{1}").reward == 1
        with pytest.raises(NgError, match="401"):
            Client(ng.url)


def test_ng_stops_when_the_trainer_is_killed():
    code = "import ng_gym; ng = ng_gym.Client.for_rewards('configs/math.yaml'); print(ng.url, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as trainer:
        url = trainer.stdout.readline().decode().strip()
        Client(url)
        trainer.kill()
    with pytest.raises(NgError, match="did not answer"):
        for _ in range(200):
            Client(url)
            time.sleep(0.1)
