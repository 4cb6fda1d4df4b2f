# Terminal tasks in Harbor's format. The policy gets one tool, bash, in a sandbox.
#
#   ng run configs/terminal.yaml --input dataset:example --model-url URL --model NAME
#   ng run configs/terminal.yaml --input path/to/tasks --model-url URL --model NAME
config_paths:
  - resources_servers/harbor/configs/harbor.yaml

default_policy: embedded
