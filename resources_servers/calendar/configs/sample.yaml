calendar:
  resources_servers:
    calendar:
      domain: agent

calendar_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: calendar }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/calendar/data/sample.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/calendar/data/train.jsonl
          huggingface_identifier:
            repo_id: nvidia/Nemotron-RL-agent-calendar_scheduling
            artifact_fpath: train.jsonl
          license: Apache 2.0
        - name: validation
          type: validation
          jsonl_fpath: resources_servers/calendar/data/validation.jsonl
          huggingface_identifier:
            repo_id: nvidia/Nemotron-RL-agent-calendar_scheduling
            artifact_fpath: validation.jsonl
          license: Apache 2.0

calendar_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: calendar_simple_agent }
