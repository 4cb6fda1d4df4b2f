example_session_state_mgmt_resources_server:
  resources_servers:
    example_session_state_mgmt:
      domain: agent

example_session_state_mgmt_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: example_session_state_mgmt_resources_server }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/example_session_state_mgmt/data/example.jsonl
