# One run on a queue: Valkey, a coordinator and workers. The current folder is their working folder, so put the
# policy_* values in its env.yaml. `--exit-code-from run` ends them all when the run does.
#
#   NG_USER="$(id -u):$(id -g)" docker compose up --build --scale worker=4 --exit-code-from run
x-ng: &ng
  build: .
  user: ${NG_USER:-node}
  # Only the user `node` has a home in the image, so the caches go where any user can write.
  environment: { NG_CACHE_DIR: /tmp/ng-gym, npm_config_cache: /tmp/npm }
  volumes: [".:/work"]
  depends_on:
    valkey: { condition: service_healthy }

services:
  valkey:
    image: valkey/valkey:8
    healthcheck: { test: [CMD, valkey-cli, ping], interval: 1s }

  run:
    <<: *ng
    command: >-
      run ${NG_CONFIG:-configs/multichallenge.yaml} --input ${NG_INPUT:-dataset:example}
      --output ${NG_OUTPUT:-results/compose.jsonl} --resume --queue redis://valkey:6379

  worker:
    <<: *ng
    restart: on-failure:3
    command: worker ${NG_CONFIG:-configs/multichallenge.yaml} --queue redis://valkey:6379
