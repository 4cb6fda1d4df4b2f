# The Rubik's cube, as a plain tool loop. Tasks: dataset:example, dataset:train or dataset:eval.
config_paths:
  - resources_servers/rubiks_cube/configs/rubiks_cube.yaml

default_policy: embedded

rubiks_cube_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: rubiks_cube }
      model_server: { type: responses_api_models, name: policy_model }
      max_steps: 21
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/rubiks_cube/data/example.jsonl
