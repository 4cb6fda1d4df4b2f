math_with_judge:
  resources_servers:
    math_with_judge:
      judge_model_server: { type: responses_api_models, name: policy_model }
      judge_responses_create_params: { input: [] }
      should_use_judge: false
      domain: math

math_with_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: math_with_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/math_with_judge/data/example.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/math_with_judge/data/OpenMathReasoning_train.jsonl
          huggingface_identifier: { repo_id: nvidia/Nemotron-RL-math-OpenMathReasoning, artifact_fpath: train.jsonl }
          license: Creative Commons Attribution 4.0 International
        - name: validation
          type: validation
          jsonl_fpath: resources_servers/math_with_judge/data/OpenMathReasoning_aime24_validation.jsonl
          huggingface_identifier:
            repo_id: nvidia/Nemotron-RL-math-OpenMathReasoning
            artifact_fpath: validation.jsonl
          license: Apache 2.0

math_with_judge_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: math_with_judge_simple_agent }
