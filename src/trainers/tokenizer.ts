import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Template } from '@huggingface/jinja';
import type { Tokenizer } from '@huggingface/tokenizers';
import { Failure, messageOf, UsageError } from '../contract/failure.ts';
import { isObject, parseOr } from '../contract/json.ts';
import type { ChatMessage, Fields } from '../contract/wire.ts';
import { hubFile } from '../support/hub/download.ts';
import { findFile } from '../support/paths.ts';
import { cacheWords } from './word-cache.ts';

const CACHED_CHARACTERS = 4_000_000;
const PROBE = 'ngprobe';

/** Reads the files of a tokenizer in a local folder, or on the hub as `OWNER/REPO` or `OWNER/REPO@REVISION`. */
async function filesOf(name: string): Promise<{ model: Fields; config: Fields; template: string }> {
  const found = findFile(name);
  const folder = found && statSync(found).isDirectory() ? found : undefined;
  if (!folder && /^[./~]/.test(name)) throw new Error('there is no such folder');
  const [repo = '', revision] = name.split('@');
  const read = async (file: string): Promise<string> =>
    readFileSync(folder ? join(folder, file) : await hubFile({ repo, file, kind: 'model', revision }), 'utf8');
  const config: Fields = JSON.parse(await read('tokenizer_config.json'));
  const model: Fields = JSON.parse(await read('tokenizer.json'));
  const listed = config.chat_template;
  const inline = Array.isArray(listed) ? listed.find((each) => each.name === 'default')?.template : listed;
  if (typeof inline === 'string' && !(folder && existsSync(join(folder, 'chat_template.jinja')))) {
    return { model, config, template: inline };
  }
  const template = await read('chat_template.jinja').catch(() => {
    throw new Error('it has no chat template');
  });
  return { model, config, template };
}

/** A Hugging Face tokenizer with its chat template. */
export class ChatTokenizer {
  /** What the template writes after a reply, such as `<|im_end|>\n`. */
  readonly closing: string;
  /** The start of `closing` that a model samples to end its turn, such as `<|im_end|>`. */
  readonly stop: string;
  /** Whether the template has a form for an assistant's tool calls. */
  readonly writesToolCalls: boolean;
  readonly #names: Fields;
  /** Matches before each control token. No token spans such a place, so the pieces can be encoded apart. */
  readonly #seams: RegExp;
  readonly #pieces = new Map<string, readonly number[]>();
  #cachedCharacters = 0;

  private constructor(
    readonly name: string,
    private readonly tokenizer: Tokenizer,
    private readonly template: Template,
    config: Fields,
  ) {
    cacheWords(tokenizer.pre_tokenizer);
    const named = Object.entries(config).filter(([key, value]) => key.endsWith('_token') && value);
    this.#names = Object.fromEntries(named.map(([key, value]) => [key, isObject(value) ? value.content : value]));
    const special = [...tokenizer.get_added_tokens_decoder().values()].filter((token) => token.special);
    const anyOf = (tokens: typeof special): string =>
      tokens.map(({ content }) => content.replace(/[^\w\s]/g, '\\$&')).join('|') || '(?!)';
    this.#seams = new RegExp(`(?=${anyOf(special.filter(({ lstrip, normalized }) => !lstrip && !normalized))})`);

    const asked: ChatMessage = { role: 'user', content: '?' };
    this.closing = this.render([asked, { role: 'assistant', content: PROBE }]).split(PROBE)[1] ?? '';
    this.stop = new RegExp(`^[^]*?(?:${anyOf(special)})`).exec(this.closing)?.[0] ?? '';
    const tool_calls = [{ id: 'call00001', type: 'function', function: { name: PROBE, arguments: '{}' } } as const];
    try {
      this.writesToolCalls = this.render([asked, { role: 'assistant', content: '', tool_calls }]).includes(PROBE);
    } catch {
      this.writesToolCalls = false;
    }
  }

  /**
   * Throws `UsageError` if the tokenizer cannot be had.
   * @example await ChatTokenizer.load('HuggingFaceTB/SmolLM2-135M-Instruct')
   */
  static async load(name: string): Promise<ChatTokenizer> {
    try {
      const { model, config, template } = await filesOf(name);
      const [{ Tokenizer }, { Template }] = await Promise.all([
        import('@huggingface/tokenizers'),
        import('@huggingface/jinja'),
      ]);
      return new ChatTokenizer(name, new Tokenizer(model, config), new Template(template), config);
    } catch (error) {
      const fix =
        'name a chat model on the hub (OWNER/REPO), or a folder with tokenizer.json and tokenizer_config.json';
      throw new UsageError(`the tokenizer "${name}" cannot be loaded (${messageOf(error)}); ${fix}`);
    }
  }

  /** The text of a chat. `variables` holds `tools`, `add_generation_prompt` and the template's own switches. */
  render(messages: readonly ChatMessage[], variables: Fields = {}): string {
    try {
      const context = { ...this.#names, add_generation_prompt: false, ...variables };
      return this.template.render({ ...context, messages: messages.map(withParsedArguments) });
    } catch (error) {
      throw new Failure('tokenizer_failed', `the chat template of ${this.name} refuses a chat: ${messageOf(error)}`);
    }
  }

  /** The ids of rendered text. A group's chats share most of their pieces, so each is encoded once. */
  encode(text: string): number[] {
    return ([] as number[]).concat(...text.split(this.#seams).map((piece) => this.#encodePiece(piece)));
  }

  decode(ids: readonly number[]): string {
    return ids.length > 0 ? this.tokenizer.decode([...ids], { clean_up_tokenization_spaces: false }) : '';
  }

  #encodePiece(piece: string): readonly number[] {
    const known = this.#pieces.get(piece);
    if (known) return known;
    const ids: number[] = piece ? this.tokenizer.encode(piece, { add_special_tokens: false }).ids : [];
    this.#cachedCharacters += piece.length;
    if (this.#cachedCharacters > CACHED_CHARACTERS) {
      this.#pieces.clear();
      this.#cachedCharacters = piece.length;
    }
    this.#pieces.set(piece, ids);
    return ids;
  }
}

/** A call's arguments as an object, which is how engines hand them to a template. Broken JSON stays text. */
export const parsedArguments = (text: string): unknown => parseOr(text, text);

function withParsedArguments(message: ChatMessage): Fields {
  if (!message.tool_calls) return message;
  const tool_calls = message.tool_calls.map((call) => ({
    ...call,
    function: { ...call.function, arguments: parsedArguments(call.function.arguments) },
  }));
  return { ...message, tool_calls };
}
