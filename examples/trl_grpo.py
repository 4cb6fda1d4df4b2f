"""Trains SmolLM2-135M-Instruct with TRL's GRPO for a few steps on the CPU, with rewards from ng.

pip install trl ./python
NG_COMMAND="node dist/src/cli/main.js" python examples/trl_grpo.py
"""

import argparse
import random
import tempfile

import torch
from datasets import Dataset
from ng_gym.trl import Reward
from trl import GRPOConfig, GRPOTrainer


def sums(count: int) -> Dataset:
    """Sums that so small a model gets right some of the time, which is what gives GRPO a signal."""
    chance = random.Random(0)
    pairs = [(chance.randint(1, 9), chance.randint(1, 9)) for _ in range(count)]
    return Dataset.from_list(
        [{"prompt": [{"role": "user", "content": f"What is {a} + {b}?"}], "ground_truth": str(a + b)} for a, b in pairs]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--steps", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    with tempfile.TemporaryDirectory() as output:
        config = GRPOConfig(
            output_dir=output,
            max_steps=args.steps,
            per_device_train_batch_size=6,
            num_generations=6,
            max_completion_length=16,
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
        trainer = GRPOTrainer(args.model, reward_funcs=Reward("configs/math.yaml"), args=config, train_dataset=sums(32))
        before = [weights.detach().clone() for weights in trainer.model.parameters()]
        trainer.train()
        moved = max((new - old).abs().max().item() for new, old in zip(trainer.model.parameters(), before, strict=True))

    for entry in trainer.state.log_history:
        if "reward" in entry:
            print(f"step {entry['step']}: mean reward {entry['reward']:.2f}, gradient norm {entry['grad_norm']:.2f}")
    print(f"the largest change of a weight: {moved:.1e}")


if __name__ == "__main__":
    main()
