mcqa:
  resources_servers:
    mcqa:
      domain: knowledge

mcqa_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: mcqa }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/mcqa/data/example.jsonl
        - name: train
          type: train
          jsonl_fpath: resources_servers/mcqa/data/train.jsonl
          gitlab_identifier:
            dataset_name: syn_gpqa_v1.1
            version: 1.1.2
            artifact_fpath: filtered_decontaminated.jsonl
          huggingface_identifier: { repo_id: nvidia/Nemotron-RL-knowledge-mcqa }
          license: Apache 2.0
        - name: validation
          type: validation
          jsonl_fpath: resources_servers/mcqa/data/validation.jsonl
          source: { type: huggingface, repo_id: nvidia/Nemotron-RL-knowledge-mcqa }
          license: Apache 2.0
        - name: example_with_template_metadata
          type: example
          jsonl_fpath: resources_servers/mcqa/data/example_with_template_metadata.jsonl

mcqa_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: mcqa_simple_agent }
