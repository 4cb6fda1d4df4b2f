"""Grades a file of cases several times with Math-Verify, as NeMo RL calls it, and prints each pass's CPU seconds."""

import json
import logging
import sys
import time

from math_verify import ExprExtractionConfig, LatexExtractionConfig, math_metric, parser
from math_verify.errors import TimeoutException
from sympy.core.cache import clear_cache

logging.disable(logging.CRITICAL)
metric = math_metric(
    gold_extraction_target=(LatexExtractionConfig(),),
    pred_extraction_target=(ExprExtractionConfig(), LatexExtractionConfig()),
)


def reward(case: dict[str, str]) -> float:
    try:
        return float(metric([f"\\boxed{{{case['ground_truth']}}}"], [case["response"]])[0])
    except (Exception, TimeoutException):
        return 0.0


def forget_results() -> None:
    """Compiled regexes and the parser's tables stay, as our compiled code does."""
    clear_cache()
    for name, value in vars(parser).items():
        if hasattr(value, "cache_clear") and "regex" not in name:
            value.cache_clear()


def one_pass(cases: list[dict[str, str]]) -> dict[str, object]:
    forget_results()
    start = time.process_time()
    rewards = [reward(case) for case in cases]
    return {"seconds": time.process_time() - start, "rewards": rewards}


with open(sys.argv[1], encoding="utf-8") as file:
    all_cases = json.load(file)
print(json.dumps([one_pass(all_cases) for _ in range(int(sys.argv[2]))]))
