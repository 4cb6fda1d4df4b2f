"""Draws the runs of trl_grpo.py: the reward at each step, and the held-out reward before and after.

pip install matplotlib
python examples/plot_learning.py results/trained results/control --output learning.png
"""

import argparse
import json
import os
import shlex
import subprocess
from pathlib import Path

from matplotlib import pyplot


def held_out(run: Path) -> tuple[float, float]:
    """The mean reward and half of its 95% interval, from `ng report`."""
    command = [*shlex.split(os.environ.get("NG_COMMAND", "ng-gym")), "report", str(run), "--json"]
    report = json.loads(subprocess.check_output(command))
    return report["mean_reward"], report["ci95"][1] - report["mean_reward"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--output", default="learning.png")
    args = parser.parse_args()

    figure, (training, testing) = pyplot.subplots(1, 2, sharey=True, width_ratios=[3, 1], figsize=(9, 3.5))
    for folder in args.folders:
        steps = [json.loads(line) for line in (folder / "steps.jsonl").read_text().splitlines()]
        training.plot([step["step"] for step in steps], [step["reward"] for step in steps], label=folder.name)
        means, reaches = zip(held_out(folder / "before.jsonl"), held_out(folder / "after.jsonl"), strict=True)
        testing.errorbar(["before", "after"], means, reaches, marker="o", capsize=4)
    training.set(title="Training tasks", xlabel="step", ylabel="mean reward", ylim=(-0.03, 1.03))
    figure.legend(loc="upper center", bbox_to_anchor=(0.85, 0.02), ncols=len(args.folders), frameon=False)
    testing.set(title="Held out, with 95% intervals", xmargin=0.3)
    figure.savefig(args.output, dpi=110, bbox_inches="tight")


if __name__ == "__main__":
    main()
