evalplus:
  resources_servers:
    evalplus:
      domain: coding
      # As in NeMo Gym, whose code demands them under runtime: python. Raise the first on a larger machine.
      num_processes: 8
      dataset: humaneval

evalplus_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: evalplus }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/evalplus/data/sample.jsonl
