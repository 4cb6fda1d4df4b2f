"""Answers cases with Python's `re` and NeMo Gym's own metrics. Usage: environments_oracle.py KIND IN.json OUT.json"""

import json
import re
import sys
import warnings


def regex(pattern: str, texts: list[str]) -> list | None:
    try:
        compiled = re.compile(pattern)
    except re.error:
        return None
    return [[bool(compiled.fullmatch(text)), [[m[0], *m.groups()] for m in compiled.finditer(text)]] for text in texts]


def metrics(*tasks: list[dict]) -> dict:
    from nemo_gym.reward_profile import compute_pass_majority_metrics

    def scores(rollout: dict) -> dict:
        return {name: rollout[name] for name in ("reward", "extra") if name in rollout}

    figures = compute_pass_majority_metrics(list(tasks), scores, "answer")[0]
    del figures["per_sample_aggregate"]
    return figures


warnings.simplefilter("ignore")
kind, source, target = sys.argv[1:]
with open(source, encoding="utf8") as cases, open(target, "w") as out:
    json.dump([{"regex": regex, "metrics": metrics}[kind](*case) for case in json.load(cases)], out)
