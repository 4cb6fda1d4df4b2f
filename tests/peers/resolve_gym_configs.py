"""Resolves configs with NeMo Gym's own loader, offline, for config-conformance.test.ts.

Usage: resolve_gym_configs.py OUT.json [CASES.json]

A case is {"files": [...], "overrides": [...], "env": {...}}. Without CASES.json there is one for each YAML file that
the package ships, and whatever the loader then asks for (a variable, a value, a model server) is supplied.
"""

import functools
import json
import logging
import os
import pickle
import re
import sys
import types
from importlib import metadata
from unittest import mock

# The loader needs nothing of Ray, whose code must not run in a test.
sys.modules["ray"] = types.ModuleType("ray")

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from nemo_gym import global_config
from omegaconf import OmegaConf

MODEL = "responses_api_models/vllm_model/configs/vllm_model.yaml"
ENVIRONMENT = "resources_servers/mcqa/configs/mcqa.yaml"
POLICY = ["+policy_base_url=http://127.0.0.1:9/v1", "+policy_api_key=dummy-key", "+policy_model_name=stand-in"]

logging.disable(logging.CRITICAL)
global_config.setup_exporters = lambda *args, **kwargs: None

# Many configs include the same files.
load = global_config._load_config_yaml
pickled = functools.cache(lambda path: pickle.dumps(load(path)))
global_config._load_config_yaml = lambda path: pickle.loads(pickled(path))


def resolve(case):
    command = OmegaConf.create({"config_paths": case["files"]})
    ConfigLoaderImpl._apply_overrides_to_config(OverridesParser.create().parse_overrides(case["overrides"]), command)

    class Parser(global_config.GlobalConfigDictParser):
        def parse_global_config_dict_from_cli(self):
            return command

    options = global_config.GlobalConfigDictParserConfig(skip_load_from_dotenv=True, offline=True)
    return OmegaConf.to_container(Parser().parse(options), resolve=True, throw_on_missing=True)


def outcome(case):
    try:
        with mock.patch.dict(os.environ, case["env"]):
            return {"case": case, "values": resolve(case)}
    except Exception as error:
        return {"case": case, "error": f"{type(error).__name__}: {error}"}


def supplied(case, error):
    """The case with what the error asks for, as its user would give it."""
    files, overrides, env = case["files"], case["overrides"], case["env"]
    if found := re.search(r"Environment variable '(\w+)' not found", error):
        env = {**env, found[1]: "12"}
    elif MODEL not in files and re.search(r"'policy_model'|/'policy_model", error):
        files = [MODEL, *files]
    elif found := re.search(r"Interpolation key '([\w.]+)' not found", error):
        overrides = [*overrides, f"++{found[1]}=supplied"]
    elif error.startswith("ConfigMissingValuesError"):
        overrides = [*overrides, *(f"++{key}=supplied" for key in re.findall(r"^  - ([\w.-]+)$", error, re.M))]
    elif found := re.search(r"references responses_api_models/'([\w-]+)'", error):
        overrides = [*overrides, f"++{found[1]}.responses_api_models.openai_model.entrypoint=app.py"]
    elif "no other agent instance" in error:
        files = [ENVIRONMENT, *files]
    elif error.startswith("AlmostServerError"):
        overrides = [*overrides, "++error_on_almost_servers=false"]
    return {"files": files, "overrides": list(dict.fromkeys(overrides)), "env": env}


def shipped(file):
    # Most files need a policy, and giving it at once saves a second pass.
    has_policy = re.search(r"^policy_model:", file.read_text(), re.M)
    result = outcome({"files": [str(file)] if has_policy else [MODEL, str(file)], "overrides": POLICY, "env": {}})
    if result.get("error", "").startswith("AlmostServerError") and not has_policy:
        result = outcome({**result["case"], "files": [str(file)]})
    for _ in range(30):
        if "values" in result or (case := supplied(result["case"], result["error"])) == result["case"]:
            break
        result = outcome(case)
    return result


if len(sys.argv) > 2:
    with open(sys.argv[2]) as cases:
        results = [outcome(case) for case in json.load(cases)]
else:
    results = [shipped(file) for file in metadata.files("nemo-gym") if file.suffix in (".yaml", ".yml")]
with open(sys.argv[1], "w") as out:
    json.dump(results, out)
