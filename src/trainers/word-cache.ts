/** Spares a byte-level tokenizer its largest cost: spelling out the bytes of words that it has seen before. */

/** As much of a pre-tokenizer of `@huggingface/tokenizers` as is used here. */
interface Stage {
  readonly tokenizers?: readonly (Stage | null)[];
  readonly byte_encoder?: unknown;
  readonly add_prefix_space?: boolean;
  readonly use_regex?: boolean;
  readonly pattern?: RegExp;
  pre_tokenize?(text: string | readonly string[], options?: object): string[];
  pre_tokenize_text?(text: string, options?: object): string[];
}

const MOST_WORDS = 100_000;
const LONGEST_WORD = 64;

/** The library joins a stage's words with Array.flat, which costs more than finding them. */
function joinQuickly(stage: Stage): void {
  const split = stage.pre_tokenize_text?.bind(stage);
  if (!split) return;
  stage.pre_tokenize = (texts, options) => {
    if (typeof texts === 'string') return split(texts, options);
    const all: string[] = [];
    for (const text of texts) for (const word of split(text, options)) all.push(word);
    return all;
  };
}

/** Each new word is still spelt by the library. A stage of any other shape is left as it is. */
function cacheSpellings(stage: Stage): void {
  const { pattern, use_regex, byte_encoder, add_prefix_space } = stage;
  const spell = stage.pre_tokenize_text?.bind(stage);
  if (!spell || !byte_encoder || !pattern?.global || add_prefix_space !== false) return;
  const words = new Map<string, string>();
  const spelt = (word: string): string => {
    let bytes = words.get(word);
    if (bytes !== undefined) return bytes;
    bytes = spell(word).join('');
    if (words.size >= MOST_WORDS) words.clear();
    if (word.length <= LONGEST_WORD) words.set(word, bytes);
    return bytes;
  };
  stage.pre_tokenize_text = (text) => (use_regex ? (text.match(pattern) ?? []) : [text]).map(spelt);
}

export function cacheWords(preTokenizer: unknown): void {
  const stage = (preTokenizer ?? {}) as Stage;
  for (const inner of stage.tokenizers ?? []) cacheWords(inner);
  cacheSpellings(stage);
  joinQuickly(stage);
}
