evalplus:
  resources_servers:
    evalplus:
      domain: coding
      dataset: humaneval
      # Raise this on a larger machine.
      num_processes: 8
      min_time_limit: 1.0
      gt_time_limit_factor: 4.0
      evalplus_version: default

evalplus_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: evalplus }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/evalplus/data/sample.jsonl

evalplus_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: evalplus_simple_agent }
