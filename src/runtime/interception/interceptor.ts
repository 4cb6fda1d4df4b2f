/** Answers a harness's model calls as its seat would, and keeps them as traces. */
import { Failure } from '../../contract/failure.ts';
import { addUsage, isFunctionCall, isTruncated } from '../../contract/items.ts';
import type { Call, ModelLink } from '../../contract/links.ts';
import { type Conversation, reachedCap, type SeatConfig, type SeatHandle } from '../../contract/seats.ts';
import type { ModelResponse, ResponseParams, Usage } from '../../contract/wire.ts';
import { withoutTokenIds } from '../../models/dialects/fields.ts';
import type { Asked } from './dialects.ts';
import { type Thread, Threads } from './threads.ts';

export interface Seating {
  readonly config: SeatConfig;
  readonly model: ModelLink;
  readonly handle: SeatHandle;
  /** The task's request, whose sampling lies beneath the seat's. */
  readonly request: ResponseParams;
}

/** How a harness's run ended, as far as its calls do not say. */
export interface HarnessEnd {
  readonly instruction: string;
  /** Whether a reply is one on which the harness is meant to stop, although it calls a tool. */
  submits?(reply: ModelResponse): boolean;
  readonly stopCondition?: string;
  /** What it last wrote. */
  readonly output: string;
}

export class Interceptor {
  /** The cap that ended the run. Caps count all of its calls, or a new conversation would reset them. */
  cap: string | null = null;
  readonly #threads = new Threads();
  #turns = 0;
  #replies = 0;
  #usage: Usage | null = null;
  /** The latest call that got no reply through no fault of the policy's, and the replies before it. */
  #unanswered: { readonly why: string; readonly after: number } | undefined;

  constructor(private readonly seating: Seating) {}

  /** Undefined at a cap. Throws the endpoint's `Failure`; the harness may recover from a `context_overflow`. */
  async reply(asked: Asked, call: Call): Promise<ModelResponse | undefined> {
    const { config, model, request } = this.seating;
    this.cap ??= reachedCap(config, this.#turns, this.#usage);
    if (this.cap) return undefined;
    const { input, thread, record } = this.#threads.place(asked);
    const { input: _input, instructions, tools, tool_choice, parallel_tool_calls, text, ...sampling } = request;
    const metadata = { ...asked.metadata, ...request.metadata };
    const params = { ...sampling, ...asked, ...(Object.keys(metadata).length > 0 && { metadata }), input };
    this.#turns++;
    const reply = await model.respond({ ...params, ...config.sampling }, call).catch((error: Failure) => {
      this.#turns--;
      if (error.kind === 'context_overflow' && thread) thread.stopCondition = error.kind;
      else this.noteUnanswered(error.message);
      throw error;
    });
    if (reply.incomplete_details?.reason === 'content_filter') {
      throw new Failure('content_filter', `the content filter of ${model.name} blocked the reply`);
    }
    record(params, reply);
    this.#replies++;
    this.#usage = addUsage(this.#usage, reply.usage);
    return { ...reply, output: withoutTokenIds(reply.output) };
  }

  noteUnanswered(why: string): void {
    this.#unanswered = { why, after: this.#replies };
  }

  /** Starts a trace for each conversation, the main one first. Throws if the harness could not do its work. */
  traces(end: HarnessEnd): [Conversation, ...Conversation[]] {
    const main = this.#threads.main(end.instruction);
    const said = `${this.#unanswered ? `; a call failed: ${this.#unanswered.why}` : ''}; it wrote: ${end.output.trim() || 'nothing'}`;
    if (!main) throw new Failure('agent_run_error', `the harness got no reply from the model${said}`);
    const stop = this.cap ?? end.stopCondition ?? stopOf(main, end);
    if (stop === 'harness_exited' && this.#unanswered && this.#unanswered.after >= main.latest) {
      throw new Failure('agent_run_error', `the harness gave up${said}`);
    }
    const traceOf = (thread: Thread): Conversation => {
      const conversation = this.seating.handle.start(thread.params);
      for (const { added, reply } of thread.steps) {
        conversation.add(...added);
        conversation.accept(reply);
      }
      const own = thread === main ? stop : thread.stopCondition;
      if (own) conversation.stop(own);
      conversation.annotate({
        conversation: thread === main ? 'main' : thread.agent === main.agent ? 'earlier' : 'side',
      });
      return conversation;
    };
    return [traceOf(main), ...this.#threads.all.filter((thread) => thread !== main).map(traceOf)];
  }
}

/** An exit status says nothing: some harnesses give 0 after an error, and some give 1 for a cut-off reply. */
function stopOf({ steps, stopCondition }: Thread, { submits }: HarnessEnd): string | undefined {
  const { reply } = steps.at(-1) as Thread['steps'][number];
  if (stopCondition || isTruncated(reply)) return stopCondition ?? 'truncated';
  return reply.output.some(isFunctionCall) && !submits?.(reply) ? 'harness_exited' : undefined;
}
