single_step_tool_use_with_argument_comparison_resources_server:
  resources_servers:
    single_step_tool_use_with_argument_comparison:
      allowed_agents: [tool_simulation_agent]
      domain: agent
      tool_call_comparator_config: { word_count_similarity_threshold: 0.1 }

single_step_tool_use_with_argument_comparison_agent:
  responses_api_agents:
    tool_simulation_agent:
      resources_server:
        type: resources_servers
        name: single_step_tool_use_with_argument_comparison_resources_server
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/single_step_tool_use_with_argument_comparison/data/sample.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/single_step_tool_use_with_argument_comparison/data/Nemotron-RL-Agentic-Conversational-Tool-Use-Pivot-v1_train.jsonl
          huggingface_identifier:
            repo_id: nvidia/Nemotron-RL-Agentic-Conversational-Tool-Use-Pivot-v1
            artifact_fpath: train.jsonl
          license: Creative Commons Attribution 4.0 International
        - name: validation
          type: validation
          jsonl_fpath: resources_servers/single_step_tool_use_with_argument_comparison/data/validation.jsonl
          gitlab_identifier:
            dataset_name: single_step_tool_use_with_argument_comparison
            version: 0.0.1
            artifact_fpath: validation.jsonl

single_step_tool_use_with_argument_comparison_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: single_step_tool_use_with_argument_comparison_agent }
