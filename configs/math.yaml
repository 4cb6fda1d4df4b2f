# Math problems, checked against a gold answer. Without a model it runs on the small embedded one.
#
#   ng run configs/math.yaml --input dataset:example --model-url URL --model NAME
config_paths:
  - resources_servers/math/configs/math.yaml

default_policy: embedded
