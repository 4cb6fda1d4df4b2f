# The policy judges its own answers. Name another model server for an external judge.
jailbreak_detection:
  resources_servers:
    jailbreak_detection:
      judge_model_server: { type: responses_api_models, name: policy_model }
      policy_verifier_templates_path: configs/verifier_prompt_templates.yaml

jailbreak_detection_simple_agent:
  responses_api_agents:
    simple_agent:
      resources_server: { type: resources_servers, name: jailbreak_detection }
      model_server: { type: responses_api_models, name: policy_model }
      datasets:
        - name: example
          type: example
          jsonl_fpath: resources_servers/jailbreak_detection/data/sample.jsonl
