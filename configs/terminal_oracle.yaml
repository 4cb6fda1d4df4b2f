# Runs each terminal task's own solution, with no model. Every task should earn 1.
#
#   ng run configs/terminal_oracle.yaml --input dataset:example
default_policy: none

harbor:
  resources_servers:
    harbor:
      allow_oracle: true

oracle:
  responses_api_agents:
    oracle_agent:
      resources_server: { type: resources_servers, name: harbor }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/harbor/tasks
