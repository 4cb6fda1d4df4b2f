# Any chat model compares every two rollouts of a task, in both orders. Here it is the policy: name another model
# server for an external judge.
genrm_compare:
  resources_servers:
    genrm_compare:
      genrm_model_server: { type: responses_api_models, name: policy_model }
      comparison_strategy: all_pairs
      ask_both_orders: true
      use_principle: true
      default_principle: The better answer is right, does what was asked, and says it without padding.

genrm_compare_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: genrm_compare }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/genrm_compare/data/sample.jsonl

num_repeats: 4
