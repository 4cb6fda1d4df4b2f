"""Logs JSON lines from standard input to W&B: first the run, then its entries, then its exit code."""

import json
import os
import sys

import wandb


def main() -> None:
    info = json.loads(sys.stdin.buffer.readline())
    run = wandb.init(
        name=os.environ.get("WANDB_NAME") or info["name"],
        project=os.environ.get("WANDB_PROJECT") or info["project"],
        group=os.environ.get("WANDB_RUN_GROUP") or info.get("group"),
        config=info["config"],
    )
    exit_code = 1
    step = 0
    for line in sys.stdin.buffer:
        entry = json.loads(line)
        if "exit_code" in entry:
            exit_code = entry["exit_code"]
            break
        values = {**entry["metrics"], "trainer_step": entry["step"]}
        for name, table in entry.get("tables", {}).items():
            values[name] = wandb.Table(columns=table["columns"], data=table["rows"])
        # W&B drops a step below its last, which a restarted trainer or a slow evaluation would give.
        step = max(step, entry["step"])
        run.log(values, step=step)
    run.finish(exit_code=exit_code)


if __name__ == "__main__":
    main()
