# The policy judges its own answers. Name another model server for an external judge.
abstention:
  resources_servers:
    abstention:
      domain: rlhf
      judge_model_server: { type: responses_api_models, name: policy_model }
      abstention_reward: 0.5
      abstention_token: "[IDK]"
      correct_reward: 1.0
      incorrect_reward: 0.0

abstention_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: abstention }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/abstention/data/sample.jsonl
        - name: nemotron_qa_abstention_train
          type: train
          jsonl_fpath: resources_servers/abstention/data/nemotron_qa_abstention_train.jsonl
          source:
            type: huggingface
            repo_id: nvidia/Nemotron-RL-QA-Abstention-v1
            artifact_fpath: data/train.jsonl
          license: Creative Commons Attribution 4.0 International

abstention_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: abstention_simple_agent }
