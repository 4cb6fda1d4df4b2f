equivalence_llm_judge:
  resources_servers:
    equivalence_llm_judge:
      judge_model_server: { type: responses_api_models, name: policy_model }
      judge_responses_create_params: { input: [] }
      judge_prompt_template_fpath: prompt_templates/equivalence_llm_judge.txt
      judge_endpoint_max_concurrency: 64
      judge_equal_label: "[[A=B]]"
      judge_not_equal_label: "[[A!=B]]"
      check_twice_swap: false
      reward_if_swap_fails: 0.0
      use_per_record_regex: true
      extraction_length_threshold: null
      check_full_generation_on_fail: false
      reward_if_full_generation_succeeds: 0.0
      domain: knowledge

equivalence_llm_judge_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: equivalence_llm_judge }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/equivalence_llm_judge/data/example.jsonl
        - name: example_openqa
          type: example
          jsonl_fpath: resources_servers/equivalence_llm_judge/data/example_openqa.jsonl
        - name: train
          type: example
          license: Apache 2.0
          jsonl_fpath: resources_servers/equivalence_llm_judge/data/train.jsonl
          huggingface_identifier: { repo_id: nvidia/Nemotron-RL-knowledge-openQA }

equivalence_llm_judge_environment_server:
  environment_servers:
    legacy_agent:
      agent_server: { type: responses_api_agents, name: equivalence_llm_judge_simple_agent }
