nvarc:
  resources_servers:
    nvarc:
      agent_mode: transductive

nvarc_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: nvarc }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/nvarc/data/sample.jsonl
