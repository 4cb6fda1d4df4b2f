# One model invents problems and solves them.
default_policy: embedded

proposer_solver:
  responses_api_agents:
    proposer_solver:
      n: 4
      proposer:
        model_server: { type: responses_api_models, name: policy_model }
        trainable: true
      solver:
        model_server: { type: responses_api_models, name: policy_model }
        trainable: true
      datasets:
        - name: example
          type: example
          jsonl_fpath: agents/proposer_solver/data/example.jsonl
