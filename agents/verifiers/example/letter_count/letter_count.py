"""A small classic Verifiers environment: count a letter in a word."""

import re

import verifiers as vf
from datasets import Dataset

TRAIN = [("banana", "a"), ("letter", "t"), ("orange", "g"), ("pepper", "p"), ("window", "w"), ("coffee", "c")]
EVAL = [("strawberry", "r"), ("balloon", "l"), ("garden", "d"), ("assess", "s"), ("rhythm", "h")]


def dataset(pairs: list[tuple[str, str]]) -> Dataset:
    rows = [
        {"question": f'How many times does "{letter}" occur in "{word}"?', "answer": str(word.count(letter))}
        for word, letter in pairs
    ]
    return Dataset.from_list(rows)


def load_environment(max_words: int = 20) -> vf.Environment:
    def correct(completion: vf.Messages, answer: str, parser: vf.Parser) -> float:
        return float(re.findall(r"\d+", parser.parse_answer(completion) or "")[-1:] == [answer])

    def brief(completion: vf.Messages, parser: vf.Parser) -> float:
        return float(0 < len((parser.parse_answer(completion) or "").split()) <= max_words)

    return vf.SingleTurnEnv(
        dataset=dataset(TRAIN),
        eval_dataset=dataset(EVAL),
        system_prompt="Answer in one short sentence that ends with the number, in digits.",
        rubric=vf.Rubric(funcs=[correct, brief], weights=[3.0, 1.0]),
    )
