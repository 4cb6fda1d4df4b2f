example_single_tool_call:
  resources_servers:
    example_single_tool_call:
      domain: agent

example_single_tool_call_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: example_single_tool_call }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/example_single_tool_call/data/example.jsonl

example_single_tool_call_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: example_single_tool_call_simple_agent }
