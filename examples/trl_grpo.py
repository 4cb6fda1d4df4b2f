"""Teaches SmolLM2-135M-Instruct sums with TRL's GRPO on the CPU, with rewards from ng.

pip install trl ./python
export NG_COMMAND="node dist/src/cli/main.js"
python examples/trl_grpo.py --steps 50 --output results/trained
ng compare results/trained/before.jsonl results/trained/after.jsonl
"""

import argparse
import itertools
import json
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from ng_gym.trl import Reward
from transformers import GenerationConfig, set_seed
from trl import GRPOConfig, GRPOTrainer

Task = dict[str, Any]

GROUP_SIZE = 8
REPLY_TOKENS = 12
HELD_OUT = 200


def sums() -> list[Task]:
    """Each pair of numbers up to 30, once: 3 + 5 is never trained on while 5 + 3 is held out."""
    chance = random.Random(0)
    pairs = [chance.sample(pair, 2) for pair in itertools.combinations(range(1, 31), 2)]
    chance.shuffle(pairs)
    # Without a system message, the chat template adds a long one.
    system = {"role": "system", "content": "Be brief."}
    return [
        {"prompt": [system, {"role": "user", "content": f"What is {a} + {b}?"}], "ground_truth": str(a + b)}
        for a, b in pairs
    ]


class ShuffledReward(Reward):
    """The control: the same rewards, dealt out at random among a step's completions."""

    def __call__(self, prompts: Sequence[Any], completions: Sequence[Any], **kwargs: Any) -> list[float | None]:
        rewards = super().__call__(prompts, completions, **kwargs)
        return random.sample(rewards, len(rewards))


def sample(trainer: GRPOTrainer, tasks: Sequence[Task]) -> list[str]:
    """One reply to each task, drawn as in training."""
    tokenizer = trainer.processing_class
    prompts = tokenizer.apply_chat_template(
        [task["prompt"] for task in tasks],
        add_generation_prompt=True,
        padding=True,
        return_tensors="pt",
        return_dict=True,
        tokenizer_kwargs={"padding_side": "left"},
    )
    sampling = GenerationConfig(do_sample=True, top_k=0, max_new_tokens=REPLY_TOKENS, use_cache=True)
    tokens = trainer.model.eval().generate(**prompts, generation_config=sampling)
    return list(tokenizer.batch_decode(tokens[:, prompts["input_ids"].shape[1] :], skip_special_tokens=True))


def write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def evaluate(trainer: GRPOTrainer, reward: Reward, tasks: Sequence[Task], path: Path) -> None:
    """Writes a run that `ng compare` and `ng view` read."""
    scores = reward.client.score_all(zip(tasks, sample(trainer, tasks), strict=True))
    rewards = [score.require() for score in scores]
    write_lines(path, ({**score.fields, "_ng_task_index": index} for index, score in enumerate(scores)))
    print(f"{path}: mean held-out reward {sum(rewards) / len(rewards):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shuffle-rewards", action="store_true", help="train the control")
    parser.add_argument("--output", type=Path, default=Path("results/trl_grpo"))
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    config = GRPOConfig(
        output_dir=str(args.output),
        seed=args.seed,
        max_steps=args.steps,
        per_device_train_batch_size=2 * GROUP_SIZE,
        num_generations=GROUP_SIZE,
        max_completion_length=REPLY_TOKENS,
        learning_rate=1e-5,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        model_init_kwargs={"dtype": "float32"},
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    tasks = sums()
    held_out, training = tasks[:HELD_OUT], Dataset.from_list(tasks[HELD_OUT:])
    reward = (ShuffledReward if args.shuffle_rewards else Reward)("configs/math.yaml")
    trainer = GRPOTrainer(args.model, reward_funcs=reward, args=config, train_dataset=training)

    args.output.mkdir(parents=True, exist_ok=True)
    set_seed(args.seed)
    evaluate(trainer, reward, held_out, args.output / "before.jsonl")
    trainer.train()
    evaluate(trainer, reward, held_out, args.output / "after.jsonl")
    write_lines(args.output / "steps.jsonl", (entry for entry in trainer.state.log_history if "reward" in entry))


if __name__ == "__main__":
    main()
