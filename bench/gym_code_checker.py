"""Calls NeMo Gym's checker for code_gen directly: `gym_code_checker.py SUBMISSION.json COUNT` prints the rewards."""

import importlib.util
import json
import sys
from pathlib import Path
from types import SimpleNamespace

# Ray must not start, and the checker only takes a decorator from it.
sys.modules["ray"] = SimpleNamespace(remote=lambda **_: lambda function: function)  # type: ignore[assignment]
gym = importlib.util.find_spec("nemo_gym")
assert gym and gym.origin
sys.path.insert(0, str(Path(gym.origin).parents[1] / "resources_servers" / "code_gen"))
checker = importlib.import_module("lcb_integration.compute_code_generation_metrics")

submission = json.loads(Path(sys.argv[1]).read_text())
sample = {"input_output": json.dumps(submission["unit_tests"])}
results = [checker.check_correctness(sample, submission["code"], 10, False)[0] for _ in range(int(sys.argv[2]))]
print(json.dumps([int(all(each == 1 for each in result)) for result in results]))
