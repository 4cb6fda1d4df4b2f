const names = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** The top-level keys that NeMo Gym keeps for itself. None of them is ever a server. */
export const RESERVED_KEYS = names(`
  config_paths entrypoint default_host head_server disallowed_ports head_server_deps python_version
  pip_install_verbose use_absolute_ip uv_pip_set_python skip_venv_if_present hf_token ray_head_node_address
  port_range_low port_range_high dry_run server_spinup_timeout_seconds model_endpoint_readiness_timeout_seconds
  allow_openai_version_skew uv_cache_dir uv_lock_timeout_seconds uv_venv_dir results_dir cache_dir _inherit_from _copy
  nemo_gym_log_dir verbose json query observability_enabled model_call_capture_dir token_id_capture component_name
  skip_verification skip_verification_reward telemetry allow_unsupported_pairing environment_server_name
  environment_server_routes environment_routing_mode
`);

export const POLICY_KEYS = ['policy_base_url', 'policy_api_key', 'policy_model_name'] as const;

/** Further top-level keys of NeMo Gym's launcher and collector, which change no result here. */
export const HARMLESS_KEYS = names(`
  error_on_almost_servers error_on_agent_without_environment_server uvicorn_timeout_worker_healthcheck
  route_failures_to_sidecar require_complete max_resident_rollout_tasks retain_results_in_memory disable_aggregation
  disable_health_check health_check_workers health_check_ignored_checks reuse_existing_data_preparation
  interleave_repeats dispatch_longest_first drain_margin_s retry_terminal_timeouts retry_invalid_judge_responses
  upload_rollouts wandb_name wandb_api_key mlflow_tracking_token mlflow_experiment_name mlflow_run_name
`);

/** NeMo Gym's top-level keys that would change a run's results there, and are not acted on here. */
export const IGNORED_KEYS: ReadonlyMap<string, string> = new Map([
  ['count_failure_classes_as_zero', 'a failure is never a score'],
  ['count_missing_rollouts_as_zero', 'a failure is never a score'],
  ['rollout_collection_driver', 'the built-in collector runs'],
  ['skills', 'no skills are offered to the agent'],
  ['dispatch_budget_s', 'stop the run with a signal, and go on with --resume'],
  ['environment_server_name', 'rows go to their agent'],
  ['environment_server_routes', 'rows go to their agent'],
  ['use_absolute_ip', 'set default_host'],
  ['dry_run', 'use ng validate to check a config without running it'],
  ['token_id_capture', 'set return_token_id_information on the model server'],
  ['wandb_project', 'nothing is uploaded'],
  ['mlflow_tracking_uri', 'nothing is uploaded'],
]);

/** Keys that any server's block may have. */
export const COMMON_KEYS = names(`
  entrypoint host port num_workers datasets runtime url auth_token max_sessions num_rollouts_per_prompt rescore
  domain verified verified_url description value license
  name allowed_agents allowed_model_types skip_verification skip_verification_reward
  expose_tools_over_mcp session_close_retry_window_seconds token_id_capture tool_accesses
  token_id_capture_non_generating_requests num_groups_nemo_rl
`);
