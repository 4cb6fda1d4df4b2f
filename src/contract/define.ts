import type { Static, TObject, TSchema } from 'typebox';
import type { Call, Host, Linker, Log } from './links.ts';
import type { Ref } from './refs.ts';
import type { SeatConfig, SeatHandle } from './seats.ts';
import type { Shape } from './shape.ts';
import type { ChatCompletion, ChatParams, Fields, ModelResponse, ResponseParams, Row, Verdict } from './wire.ts';

type Awaitable<T> = T | Promise<T>;
type NoKeys = TObject<Record<never, never>>;

/** What is known of a server before anything starts. */
export interface StaticContext<Config> {
  /** The instance's name in the config. */
  readonly name: string;
  readonly config: Config;
  readonly log: Log;
  /** Finds a file that the config names: in the working folder, the config's, the server's own, then the package. */
  resolvePath(path: string): string;
}

export interface RowContext<Config> extends StaticContext<Config> {
  /** Prepares and checks a row as another server would. Throws `BadRow`. */
  prepareFor(ref: Ref, row: Fields): Row;
}

export interface SetupContext<Config> extends StaticContext<Config> {
  readonly link: Linker;
  readonly host?: Host;
}

export interface CallContext<Config, State> extends SetupContext<Config> {
  /** What `setup` returned. */
  readonly state: State;
  readonly call: Call;
}

/** A fault in a server's settings that its schema cannot express. */
export interface ConfigProblem {
  /** The dotted key within the server's block. */
  readonly key: string;
  readonly message: string;
}

/** Another server of the config, before anything starts. */
export interface Neighbour {
  /** Absent for Python code, and for a server at a URL whose code we lack. */
  readonly definition?: Definition;
  /** The servers that it names in its turn. */
  readonly refs: readonly Ref[];
}

/** Figures over a run beyond the general ones. Those named in `key` lead the report. */
export interface ExtraMetrics {
  readonly metrics: Readonly<Record<string, number>>;
  readonly key?: readonly string[];
}

interface Common<C extends TSchema, State> {
  /** One line, for `ng list`. */
  readonly description?: string;
  /** The keys that the server takes. Defaults are filled in, so a key with one needs no `Type.Optional`. */
  readonly config?: C;
  /** Keys that are refused, each with a message that says where it goes now. */
  readonly misplacedKeys?: Readonly<Record<string, string>>;
  checkConfig?(context: StaticContext<Static<C>>): readonly ConfigProblem[];
  /** Checks the servers that the config names, once every block has loaded. */
  checkRefs?(config: Static<C>, lookUp: (ref: Ref) => Neighbour, name: string): readonly ConfigProblem[];
  /** Runs once, before the first call. It may take links, but must not call them yet. */
  setup?(context: SetupContext<Static<C>>): Awaitable<State>;
  teardown?(state: State): Awaitable<void>;
  /** True if it keeps a limit that copies would multiply. All workers then share one copy. */
  oneCopy?(config: Static<C>): boolean;
}

interface TakesRows<C extends TSchema, T extends TSchema> {
  /** The fields that a row needs. Others pass through. */
  readonly task?: T;
  /** The layouts of columns that it takes. A row is read by the first that fits it, before `prepare`. */
  readonly shapes?: readonly Shape<RowContext<Static<C>>>[];
  /** Turns other row formats into this server's, before `task` is checked. Preparing twice must change nothing. */
  prepare?(row: Fields, context: RowContext<Static<C>>): Fields;
  /** Throws `BadRow` for a row that fits `task` and still cannot be scored. */
  checkTask?(task: Task<T>, context: RowContext<Static<C>>): void;
  /** Datasets that are made, not read: `--input dataset:NAME` takes one. Each must give the same rows every time. */
  readonly generate?: Readonly<
    Record<string, (config: Static<C>, context: StaticContext<Static<C>>) => Iterable<Fields> | AsyncIterable<Fields>>
  >;
  /** The rows in a folder that is given as the input. Throws `UsageError` if it holds none. */
  readFolder?(folder: string, context: StaticContext<Static<C>>): Iterable<Fields> | AsyncIterable<Fields>;
  /** Takes the rollouts of each task. It may be called again once it has read a list, an object or a long text. */
  metrics?(tasks: readonly (readonly Fields[])[], config: Static<C>): ExtraMetrics;
}

export type Task<T extends TSchema> = Row & Readonly<Static<T>>;

/** A function with the schema of its one argument. Make it with `tool`. */
export type Tool<Session, Context> = {
  (args: never, session: Session, context: Context): unknown;
  readonly parameters: TSchema;
  readonly description?: string;
};

/**
 * A tool, or a route. Its arguments are checked before it runs, and its result is sent as JSON, unless
 * it comes from `toolText` or `toolContent`.
 * Annotate the `session` parameter to have it type-checked against the server's.
 * @example tool(Type.Object({ count: Type.Integer() }), ({ count }, session) => ({ total: session.total += count }))
 */
// biome-ignore lint/suspicious/noExplicitAny: TypeScript cannot infer it from a sibling `session: (task) => …`.
export function tool<A extends TSchema, Context = unknown, Session = any>(
  parameters: A,
  run: (args: Static<A>, session: Session, context: Context) => unknown,
  description?: string,
): Tool<Session, NoInfer<Context>> {
  const call = (args: Static<A>, session: Session, context: Context): unknown => run(args, session, context);
  return Object.assign(call, { parameters, description });
}

export interface VerifyContext<Config, State, T, Session> extends CallContext<Config, State> {
  readonly task: T;
  readonly session: Session;
  readonly response: ModelResponse;
  /** The text of the policy's last message, without its thinking. */
  readonly answer: string;
}

export interface ResourcesSpec<C extends TSchema, T extends TSchema, State, Session>
  extends Common<C, State>,
    TakesRows<C, T> {
  /** Makes one rollout's state. It is copied, with its classes, unless the server has `closeSession`. */
  session?(task: Task<T>, context: CallContext<Static<C>, State>): Awaitable<Session>;
  /** Runs once for every session and fork, however it ends. With it, a session may hold anything live. */
  closeSession?(session: NoInfer<Session>, context: CallContext<Static<C>, State>): unknown;
  /** Copies a session, for an agent that tries several replies on one state. */
  forkSession?(session: NoInfer<Session>, context: CallContext<Static<C>, State>): Awaitable<NoInfer<Session>>;
  /** The most sessions that may be open; further rollouts wait. The key `max_sessions` in its block overrides it. */
  maxSessions?(config: Static<C>): number;
  /** The reply to `/seed_session`. */
  seeded?(session: Session, context: CallContext<Static<C>, State>): Fields;
  /** What the policy may call. A row without `tools` is offered all of them. */
  readonly tools?: Readonly<Record<string, Tool<NoInfer<Session>, NoInfer<CallContext<Static<C>, State>>>>>;
  /** Further tools, known only once `setup` has run. */
  findTools?(
    context: CallContext<Static<C>, State>,
  ): Awaitable<Readonly<Record<string, Tool<NoInfer<Session>, NoInfer<CallContext<Static<C>, State>>>>>>;
  /** Further POST routes, for agents and trainers. The policy cannot call them. */
  readonly routes?: Readonly<Record<string, Tool<NoInfer<Session>, NoInfer<CallContext<Static<C>, State>>>>>;
  /**
   * As `checkTask`, for what only a running server can tell, such as that a task's reference fails its tests. It is
   * called before a run begins, and again for each rollout, so it should remember what was costly.
   */
  tryTask?(task: Task<T>, context: CallContext<Static<C>, State>): Awaitable<void>;
  /** Scores an answer. The policy's faults get a reward; for anything else, throw. */
  verify(context: VerifyContext<Static<C>, State, Task<T>, Session>): Awaitable<Verdict>;
  /**
   * How a stored answer is scored again: `stateless` if `verify` ignores the session, `replay` by running its tool
   * calls on a new session, or `never`. The default is `replay` with a `session`, else `stateless`.
   */
  readonly rescore?: 'stateless' | 'replay' | 'never';
  /** A reply that should earn full marks, where the row implies one. `ng check` and `ng audit` use it. */
  goldAnswer?(task: Task<T>, config: Static<C>): string | undefined;
  /**
   * For a reward that comes from what is done: solves the task afresh by its own solution, and scores that. Undefined
   * if it has none. `ng check` demands 1 of it, and 0 of doing nothing.
   */
  oracle?(task: Task<T>, context: CallContext<Static<C>, State>): Promise<Verdict | undefined>;
}

/** One rollout of a group. */
export interface GroupMember<Session> {
  readonly response: ModelResponse;
  /** The text of the policy's last message, without its thinking. */
  readonly answer: string;
  readonly session: Session;
}

export interface GroupContext<Config, State, T, Session> extends CallContext<Config, State> {
  readonly task: T;
  readonly members: readonly GroupMember<Session>[];
}

/** A resources server that scores a task's rollouts against each other. */
export interface GroupResourcesSpec<C extends TSchema, T extends TSchema, State, Session>
  extends Omit<ResourcesSpec<C, T, State, Session>, 'verify'> {
  readonly verify?: undefined;
  /** A run whose groups are all smaller is refused. */
  readonly smallestGroup?: number;
  /** Gives one verdict a member, in order. If it throws, the whole group fails. */
  verifyGroup(context: GroupContext<Static<C>, State, Task<T>, Session>): Awaitable<readonly Verdict[]>;
}

export interface EpisodeContext<Config, State, T, SeatName extends string> extends CallContext<Config, State> {
  readonly task: T;
  readonly seats: Readonly<Record<SeatName, SeatHandle>>;
}

export interface AgentSpec<C extends TSchema, T extends TSchema, State, SeatName extends string>
  extends Common<C, State>,
    TakesRows<C, T> {
  /** The roles in an episode, by name. */
  seats(config: Static<C>): Readonly<Record<SeatName, SeatConfig>>;
  /** It forks the sessions of its `resources_server`, which must then be able to copy them. */
  readonly forks?: boolean;
  /** Plays one episode: starts traces on the seats, and scores them. If it throws, the episode fails. */
  run(context: EpisodeContext<Static<C>, State, Task<T>, NoInfer<SeatName>>): Promise<void>;
  /** Serves `/v1/responses`: the loop without seeding or scoring. */
  respond?(context: EpisodeContext<Static<C>, State, Row, NoInfer<SeatName>>): Promise<ModelResponse>;
  /** Scores a stored answer with no policy call. Undefined if it cannot. */
  rescore?(
    task: Task<T>,
    response: ModelResponse,
    context: CallContext<Static<C>, State>,
  ): Promise<Verdict | undefined>;
}

export interface ModelSpec<C extends TSchema, State> extends Common<C, State> {
  /** The model's name and its endpoints, for manifests, reports and `/v1/models`. */
  identify?(config: Static<C>): { readonly model: string; readonly urls?: readonly string[] };
  /** One reply. Throws a `Failure` once its own retries are spent. */
  respond(params: ResponseParams, context: CallContext<Static<C>, State>): Promise<ModelResponse>;
  /** Serves Chat Completions directly. Without it, they are converted to and from `respond`. */
  chat?(params: ChatParams, context: CallContext<Static<C>, State>): Promise<ChatCompletion>;
}

/** The runtime's view of each kind of server, with the author's own types erased. */
export type ResourcesDefinition = ResourcesSpec<TObject, NoKeys, unknown, unknown> & {
  readonly type: 'resources_servers';
  readonly verifyGroup?: GroupResourcesSpec<TObject, NoKeys, unknown, unknown>['verifyGroup'];
  readonly smallestGroup?: number;
};
export type AgentDefinition = AgentSpec<TObject, NoKeys, unknown, string> & { readonly type: 'responses_api_agents' };
export type ModelDefinition = ModelSpec<TObject, unknown> & { readonly type: 'responses_api_models' };
export type Definition = ResourcesDefinition | AgentDefinition | ModelDefinition;

/**
 * A resources server: tools, and a reward.
 * @example
 * export default defineResourcesServer({
 *   task: Type.Object({ expected_answer: Type.String() }),
 *   verify: ({ task, answer }) => ({ reward: Number(answer === task.expected_answer) }),
 * });
 */
export function defineResourcesServer<
  C extends TSchema = NoKeys,
  T extends TSchema = NoKeys,
  State = undefined,
  Session = undefined,
>(spec: ResourcesSpec<C, T, State, Session> | GroupResourcesSpec<C, T, State, Session>): ResourcesDefinition {
  return { ...spec, type: 'resources_servers' } as unknown as ResourcesDefinition;
}

/**
 * An agent: one async function over named seats. Its rows are checked by its `resources_server`, if it has that key.
 * @example
 * export default defineAgent({
 *   config: Type.Object({ writer: Seat() }),
 *   seats: ({ writer }) => ({ writer }),
 *   async run({ task, seats }) {
 *     const draft = seats.writer.start(task.responses_create_params);
 *     await draft.reply();
 *     draft.score(Number(answerOf(draft.response).length < 280));
 *   },
 * });
 */
export function defineAgent<
  SeatName extends string,
  C extends TSchema = NoKeys,
  T extends TSchema = NoKeys,
  State = undefined,
>(spec: AgentSpec<C, T, State, SeatName>): AgentDefinition {
  return { ...spec, type: 'responses_api_agents' } as unknown as AgentDefinition;
}

/**
 * A model server: a policy or a judge.
 * @example
 * export default defineModelServer({
 *   respond: async (params) => responseOf('echo', [assistantMessage(JSON.stringify(params.input))]),
 * });
 */
export function defineModelServer<C extends TSchema = NoKeys, State = undefined>(
  spec: ModelSpec<C, State>,
): ModelDefinition {
  return { ...spec, type: 'responses_api_models' } as unknown as ModelDefinition;
}
