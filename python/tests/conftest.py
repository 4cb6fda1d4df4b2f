"""These tests run against a real ng, found as the package finds it: NG_COMMAND, or ng-gym on PATH."""

import json
import subprocess

import pytest
from ng_gym import Client
from ng_gym._process import find_command


@pytest.fixture(scope="session")
def math():
    with Client.for_rewards("configs/math.yaml") as client:
        yield client


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The URL of a scripted endpoint."""
    rules = [
        {"match": "break the endpoint", "fault": 400},
        {"match": "take your time", "text": "[[YES]]", "delay_ms": 200},
        {"match": "baffle the judge", "text": "I cannot say."},
        {"match": r"\[\[YES\]\]", "text": "[[YES]]"},
        {"match": "Confuse", "text": "baffle the judge"},
        {"text": r"\boxed{4}"},
    ]
    script = tmp_path_factory.mktemp("mock") / "script.yaml"
    script.write_text(json.dumps(rules))
    with subprocess.Popen([*find_command(), "mock", "--json", "--script", script], stdout=subprocess.PIPE) as mock:
        yield json.loads(mock.stdout.readline())["url"]
        mock.terminate()
