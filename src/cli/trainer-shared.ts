/** The flags that the trainer commands have in common. */
import type { Command } from 'commander';

export interface TrainerFlags {
  readonly retokenize?: boolean;
  readonly metricsFile?: string;
  readonly wandb?: boolean;
  readonly mlflow?: string;
}

export function withTrainerFlags(command: Command): Command {
  return command
    .option('--retokenize', 'let a live trainer have tokens made here, without logprobs, when the model gives no ids')
    .option('--metrics-file <file>', 'metrics, as JSON Lines (default: a new file under results/)')
    .option('--wandb', 'also send metrics to Weights & Biases')
    .option('--mlflow <url>', 'also send metrics to this MLflow tracking server');
}
