# The policy talks with a simulated user. Name other model servers for the user and the judge when training.
default_policy: embedded

simulated_user:
  responses_api_agents:
    simulated_user:
      rounds: 3
      assistant:
        model_server: { type: responses_api_models, name: policy_model }
      user:
        model_server: { type: responses_api_models, name: policy_model }
      judge_model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: agents/simulated_user/data/example.jsonl
