harbor:
  resources_servers:
    harbor:
      domain: agent

harbor_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: harbor }
      model_server: { type: responses_api_models, name: policy_model }
      max_steps: 100
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/harbor/tasks
