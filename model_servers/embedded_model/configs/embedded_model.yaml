# A small model that runs in this process, with no key and no endpoint. Set `model` for a better one.
policy_model:
  responses_api_models:
    embedded_model: {}
