"""Answers NeMo RL's imports of NeMo Gym with `ng_gym.nemo_gym`."""

import importlib
import importlib.util
import sys
from pathlib import Path

# NeMo RL runs Gym in a virtual environment of its own. ng_gym needs nothing, so it loads there from where it lies.
if not importlib.util.find_spec("ng_gym"):
    _spec = importlib.util.spec_from_file_location("ng_gym", Path(__file__).parents[2] / "__init__.py")
    assert _spec and _spec.loader
    sys.modules["ng_gym"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["ng_gym"])

for _name in ("cli", "global_config", "rollout_collection", "server_utils"):
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = importlib.import_module("ng_gym.nemo_gym")
