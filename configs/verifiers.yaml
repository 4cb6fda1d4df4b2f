# A Verifiers environment, hosted. As shipped it is a small one of our own. It needs uv on PATH.
#
#   ng run configs/verifiers.yaml --input dataset:example
#   ng run configs/verifiers.yaml vf_env_name=will/wordle vf_install=true --input dataset:eval --model-url URL --model NAME
config_paths:
  - agents/verifiers/configs/verifiers.yaml

default_policy: embedded
