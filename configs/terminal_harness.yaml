# Terminal tasks, with an outside harness as the policy's loop.
#
#   ng run configs/terminal_harness.yaml harness=codex --input dataset:example --model-url URL --model NAME
harness: mini-swe-agent

harbor:
  resources_servers:
    harbor:
      domain: agent
      # A harness takes 150 to 550 MB.
      max_workspaces: 16

harbor_command_agent:
  responses_api_agents:
    command_agent:
      resources_server: { type: resources_servers, name: harbor }
      model_server: { type: responses_api_models, name: policy_model }
      harness: ${harness}
      max_turns: 100
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/harbor/tasks
