# MultiChallenge, with the policy as its own judge. Without a model it runs on the small embedded one.
#
#   ng run configs/multichallenge.yaml --input dataset:example --model-url URL --model NAME
config_paths:
  - resources_servers/multichallenge/configs/multichallenge.yaml

default_policy: embedded
