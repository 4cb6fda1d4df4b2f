# The Rubik's cube, one reply a turn. Tasks: dataset:example, dataset:train or dataset:eval.
config_paths:
  - resources_servers/rubiks_cube/configs/rubiks_cube.yaml

default_policy: embedded

rubiks_cube_step_agent:
  responses_api_agents:
    step_agent:
      resources_server: { type: resources_servers, name: rubiks_cube }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/rubiks_cube/data/example.jsonl
