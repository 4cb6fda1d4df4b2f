import type { ServerType } from '../../contract/refs.ts';

const names = (text: string): readonly string[] => text.trim().split(/\s+/);

/** The servers that nemo-gym 0.7.0 ships. With these, a misspelt name is caught before a gigabyte is installed. */
export const UPSTREAM_SERVERS: Readonly<Record<ServerType, readonly string[]>> = {
  resources_servers: names(`
    aalcr abstention aegis_v4_safety agentif arc_agi arena arena_judge asr_with_pc assaybench aviary bbq bigcodebench
    bird_sql blackjack browsecomp_advanced_harness bunsenbench_chemistry_mcq calendar circle_click circle_count
    citation_if code_fim code_gen competitive_coding_challenges conversational_tool_use_simulation critpt cvdp
    deepsearchqa deepswe denovo_swe equivalence_llm_judge equivalence_rule ether0 evalplus example_mcp_weather
    example_multi_step example_multi_turn_gymnasium example_session_state_mgmt example_single_tool_call
    example_tool_call_multireward false_statement_judge finance_agent_v2 finance_sec_search format_verification
    frontierscience_judge fukuyamabench gdp_pdf gdpval generative_reward_model genrm_compare google_search
    gpqa_diamond graphwalks grl_sokoban grl_tetris gui_coordinate gymnasium hotpotqa_qa ifbench iheval image_tools
    imo_gradingbench imo_proofbench_judge indian_banking indirect_prompt_injection instruction_following
    interactive_browser inverse_if jailbreak_detection job_bench labbench2_vlm lc_niah legal_agent_bench litmus_agent
    longmemeval longmt_eval math_advanced_calculations math_formal_lean math_proof_judgement math_with_autograder
    math_with_code math_with_judge mcqa moldetox mrcr multichallenge nemo_user_sim newton_bench ns_tools nvarc
    omniscience openair_congestion openenv osworld over_refusal_detection physics_judge polymath proof_genselect
    proof_judge proof_verification ragtruth reasoning_gym rolemrc ruler ruler2 scale_swe scicode scicodepile
    sec_local_index simpleqa single_step_tool_use_with_argument_comparison spartqa speed_bench spider2_lite
    string_match structeval structured_outputs swe_next swe_pivot swe_rebench swebench swebench_pro swemer_oml
    swemer_v1 swemer_v2 swerl_gen swerl_llm_judge tales tavily_search terminal_bench_2_1 terminal_bench_4
    terminal_multi_harness terminus_judge text_to_sql toolsandbox ugphysics_judge verifif vibench vlm_eval_kit
    widesearch wmt_translation wordle workplace_assistant workspace_bench xlam_fc xstest
  `),
  responses_api_agents: names(`
    anyswe_agent anyterminal_agent aviary_agent browsecomp_agent claude_code_agent cline_agent codex_agent
    conversational_tool_use critpt_agent cvdp_agent finance_agent gdp_pdf_agent gymnasium_agent harbor_agent
    harbor_agent_general harness_agent harness_exa_search haystack_agent hermes_agent hermes_sandboxed_agent
    image_tools_agent kilocode_agent labbench2_vlm_agent langchain_deepagents_agent langgraph_agent mini_swe_agent
    mini_swe_agent_2 miniswe_sandboxed_agent nemo_fabric_agent non_executing_simple_agent nooa_agent openclaw_agent
    opencode_agent opencode_sandboxed_agent osworld_agent pi_agent pi_sandboxed_agent pinchbench prime_agent
    proof_refinement_agent remote_agent scicode_agent simple_agent simple_agent_with_compaction simple_strands_agent
    speed_bench_agent stirrup_agent swe_agents tau2 terminus_2_agent terminus_2_sandboxed_agent tool_simulation_agent
    toolsandbox_agent vcqa_agent verifiers_agent vibench_agent
  `),
  responses_api_models: names(`
    azure_openai_model genrm_model inference_provider litellm_model local_vllm_model local_vllm_model_proxy
    openai_model switchyard_model vllm_model vllm_model_with_compaction
  `),
  environment_servers: names(`
    legacy_agent nemo_user_sim single_agent_turn single_agent_turn_legacy
  `),
};
