# These three are top-level keys so that overriding them is short: vf_env_name=will/wordle vf_install=true
vf_env_name: agents/verifiers/example/letter_count
vf_install: false
env_args: {}

verifiers_agent:
  responses_api_agents:
    verifiers:
      model_server: { type: responses_api_models, name: policy_model }
      vf_env_name: ${vf_env_name}
      install: ${vf_install}
      env_args: ${env_args}
      normalize_weights: true
