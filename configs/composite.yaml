# A reward from YAML alone: a right answer, a box around it, and a penalty for length.
#
#   ng run configs/composite.yaml --input dataset:example --model-url URL --model NAME
config_paths:
  - resources_servers/composite/configs/composite.yaml

default_policy: embedded
