import type { Episode } from './episode.ts';
import type { Ref, ServerType } from './refs.ts';
import type { ToolResult } from './tool-output.ts';
import type { AggregateMetrics, ContentPart, Fields, ModelResponse, ResponseParams, Row, Verdict } from './wire.ts';

/** Calls and tokens by model server, added up over one rollout. */
export type UsageByModel = Record<string, { calls: number; input_tokens: number; output_tokens: number }>;

/** A rollout's place among those that `verifyGroup` scores together. */
export interface GroupPlace {
  readonly id: string;
  readonly size: number;
  /** Without one, it takes the next free place. */
  readonly index?: number;
  /** Set by the link that is asked to verify it. */
  answer?: ModelResponse;
}

/** What every call made for one rollout shares. Pass it on, so that the call ends when the rollout does. */
export interface Call {
  /** The rollout's id: in every log line, and the key that keeps a rollout on one base URL. */
  readonly id: string;
  readonly signal: AbortSignal;
  /** When the rollout must be over, in `Date.now()` terms. A retry that would wait past it fails at once. */
  readonly deadline?: number;
  readonly usage?: UsageByModel;
  /** The rollout's place in a run. */
  readonly taskIndex?: number;
  readonly rolloutIndex?: number;
  readonly group?: GroupPlace;
  /** The reply should end in one of these. A model server that can enforce that does; others ignore it. */
  readonly labels?: readonly string[];
  /** The reply should begin with this, such as `<think>`. A model server that can prefill it does. */
  readonly prefill?: string;
  /** Those of the task's prompt, while it is verified. `askJudge` shows them to the judge. */
  readonly images?: readonly ContentPart[];
  /** The Cookie header of the HTTP request that began this call. */
  readonly cookies?: string;
  /** A trainer's say in how trainable seats sample: given a seat's model, the one to ask. It stays in this process. */
  readonly policy?: (model: ModelLink) => ModelLink;
}

/** Keeps one judge's replies. */
export interface JudgeCache {
  /** What `read` makes of the reply that is kept for a question; or else the result of `ask`, kept if it can be read. */
  through<T extends { readonly response: ModelResponse }>(
    question: unknown,
    read: (response: ModelResponse) => T | undefined,
    ask: () => Promise<T>,
  ): Promise<T>;
}

/** @deprecated Use `JudgeCache`. */
export type VerdictCache = JudgeCache;

export interface ModelLink {
  readonly name: string;
  /** The implementation's name in the config, such as `vllm_model`. */
  readonly impl?: string;
  /** Set under `judge_cache`. Only `askJudge` uses it, so a policy's replies are never reused. */
  verdicts?: JudgeCache;
  /** One reply. Retries are done by now: a rejection is a `Failure`, and final. */
  respond(params: ResponseParams, call: Call): Promise<ModelResponse>;
}

/** One rollout's state on a resources server. */
export interface Session {
  /** The server's reply to seeding, such as a first observation. */
  readonly seeded: Fields;
  /** It is on one of NeMo Gym's gymnasium servers, which pay by the step and verify nothing. */
  readonly stepsOnly?: boolean;
  /** Runs a tool for the policy, and gives the text that it sees. A bad call gives an error text, and does not throw. */
  callTool(name: string, args: unknown, call: Call): Promise<string>;
  /** As `callTool`, for a tool that may give images. `toolResult` is the easier way to call it. */
  useTool?(name: string, args: unknown, call: Call): Promise<ToolResult>;
  /** Calls one of the server's `routes` for the agent. Any refusal throws. */
  request(route: string, body: unknown, call: Call): Promise<unknown>;
  verify(response: ModelResponse, call: Call): Promise<Verdict>;
  /** An independent copy of the state as it is now. Close it too. */
  fork(call: Call): Promise<Session>;
  /** Frees the state. Never rejects. */
  close(): Promise<void>;
}

export interface ResourcesLink {
  readonly name: string;
  /** The row with the tools that the server found when it started, unless the row lists its own. */
  offerTools?(row: Row, call: Call): Promise<Row>;
  /** Starts a session for a row, once the server has room for one. It ends with the call at the latest. */
  open(row: Row, call: Call): Promise<Session>;
  /** The session that `call.cookies` names, which an outside caller seeded and will verify. */
  attach(row: Row, call: Call): Session;
  /**
   * Scores an answer that was made earlier, replaying its tool calls if the verifier needs a session.
   * Undefined if that cannot be done faithfully: the rollout has to be run afresh.
   */
  score(row: Row, response: ModelResponse, call: Call): Promise<Verdict | undefined>;
  aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics>;
}

export interface AgentLink {
  readonly name: string;
  /** Whether its resources server scores whole groups. An episode with no `call.group` is then a group of one. */
  readonly scoresGroups?: boolean;
  /** The rollouts that have stalled a process of ours since a time of `performance.now()`, and so failed others. */
  stalledBy?(since: number): Promise<readonly string[]>;
  /** Runs one episode. Never rejects: a failure is an episode that is not ok. */
  episode(row: Row, call: Call): Promise<Episode>;
  /** Scores a stored answer with no policy call, or gives undefined if this agent cannot. */
  rescore(row: Row, response: ModelResponse, call: Call): Promise<Episode | undefined>;
  aggregate(rollouts: readonly Fields[], call: Call): Promise<AggregateMetrics>;
}

export interface LinkTypes {
  resources_servers: ResourcesLink;
  responses_api_agents: AgentLink;
  responses_api_models: ModelLink;
  environment_servers: AgentLink;
}

/** Gives the link to the server that a `{type, name}` reference names, wherever that server runs. */
export type Linker = <T extends ServerType>(ref: Ref<T>) => LinkTypes[T];

export interface Log {
  debug(message: string, fields?: Fields): void;
  info(message: string, fields?: Fields): void;
  warn(message: string, fields?: Fields): void;
  error(message: string, fields?: Fields): void;
  /** Warns the first time that this message is given. */
  warnOnce(message: string): void;
}

/** Counts a runtime's work, for `/metrics`. */
export interface Observer {
  attempt(server: string, outcome: string, seconds: number): void;
  tokens(server: string, input: number, output: number): void;
  episode(agent: string, outcome: string, seconds: number, reward: number | null): void;
}

/** The runtime that a server runs in. Read its fields when they are needed, since they change. */
export interface Host {
  /** How many queue workers keep to each configured limit together. */
  readonly sharers: number;
  /** Absent unless the runtime is served. */
  readonly observer?: Observer;
}
