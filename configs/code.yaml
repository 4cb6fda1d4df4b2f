# Code, scored by tests in a sandbox. It takes HumanEval's, EvalPlus's and MBPP's files as they are.
# Without a model it runs on the small embedded one.
#
#   ng run configs/code.yaml --input dataset:example --model-url URL --model NAME
config_paths:
  - resources_servers/code_tests/configs/code_tests.yaml

default_policy: embedded
