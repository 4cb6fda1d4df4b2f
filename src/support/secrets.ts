import { unescape as decode } from 'node:querystring';
import { isObject } from '../contract/json.ts';

export const HIDDEN = '<hidden>';

const SECRET_ENDING =
  /(?:^|_)(?:key|token|secrets?|pass(?:words?|wd|phrase)|pwd|auth|authorization|cookie|credentials?)$/;
/** Names of which the last word alone could be anything, such as `stop_tokens` or `first_pass`. */
const SECRET_PAIR =
  /(?:^|_)(?:(?:access|api|auth|bearer|hf|private|refresh|secret)_?(?:key|token)s?|clientsecret|(?:db|proxy|queue|redis|smtp|valkey)_pass(?:word)?)$/;
/** `api_key` anywhere in a name, unless what follows says that the value only points to one. */
const API_KEY = /api_?keys?(?:$|_(?!(?:env|var|name|file|f?path|header|param|prefix|required)))/;
/** What tells one of several secrets from another. */
const QUALIFIERS = /(?:_?\d|_(?:[a-z]|backup|fallback|primary|secondary|old|new|dev|prod|staging))+$/;
/** Mappings of which every value is a secret. */
const SECRET_MAP = /(?:api[_-]?keys|credentials|^secrets|^passwords)$/i;
/** Names that end like a secret's and hold none. */
const HARMLESS_KEY = /(?:payload|cache|answer|delete|input|output|label|field|[be]os|pad|stop|unk)_(?:key|token)$/;
/** A shorter key is a placeholder such as `none`, and hiding it would garble messages. */
const SHORTEST = 6;
const LONGEST_NAME = 200;

/** Long, or shaped as keys are, so that no model writes it by chance. A bare number could be part of any JSON. */
const DISTINCTIVE = /^(?!\d+$)(?:.{16,}|sk-.{5,}|(?=.*\d)(?=.*[a-z]{2}).{10,})$/i;

const known = new Set<string>();

/** Whether a config key or a header, by its name, holds a secret. */
export function isSecretKey(key: string): boolean {
  const words = key
    .slice(Math.max(key.lastIndexOf('.') + 1, key.length - LONGEST_NAME))
    .replace(/(?<=[a-z\d])(?=[A-Z])|-/g, '_')
    .toLowerCase();
  const name = words.replace(QUALIFIERS, '');
  return API_KEY.test(words) || SECRET_PAIR.test(name) || (SECRET_ENDING.test(name) && !HARMLESS_KEY.test(name));
}

/** The name by which to judge a value within a mapping. */
const nameWithin = (key: string, name: string, value: unknown): string =>
  SECRET_MAP.test(key) && typeof value === 'string' && !/^(?:type|user|username)$/.test(name) ? key : name;

/** The password as it was typed. Unless it is percent-encoded, one with a `/`, `?` or `#` is lost on a URL parser. */
function passwordIn(url: string): string | undefined {
  // In a sound http URL, an `@` past the host is part of the path or the query.
  const sound = /^https?:/i.test(url) && URL.canParse(url);
  return (sound ? /^\s*\w+:\/\/[^:/?#]*:([^/?#]+)@/ : /^\s*[\w+.-]+:\/\/[^:/\s]*:(.+)@/).exec(url)?.[1];
}

/** From now on, `redact` hides this value. */
export function rememberSecret(value: string): void {
  const bare = value.replace(/^(?:Bearer|Basic) /i, '').trim();
  // An interpolation that could not be resolved is no secret, and its error must name it.
  if (bare.length < SHORTEST || /^\$\{[\w.]+\}$/.test(bare)) return;
  known.add(bare).add(encodeURIComponent(bare)).add(JSON.stringify(bare).slice(1, -1));
}

/** Remembers every secret in a config: values under secret keys, and credentials within URLs. */
export function rememberSecrets(value: unknown, key = ''): void {
  if (Array.isArray(value)) for (const item of value) rememberSecrets(item, key);
  else if (isObject(value))
    for (const [name, item] of Object.entries(value)) rememberSecrets(item, nameWithin(key, name, item));
  else if (typeof value !== 'string') return;
  else if (isSecretKey(key)) rememberSecret(value);
  else if (value.includes('://')) {
    const [typed, url] = [passwordIn(value) ?? '', URL.canParse(value) ? new URL(value) : undefined];
    for (const form of [typed, decode(typed), url?.password ?? '']) rememberSecret(form);
    for (const [name, item] of url?.searchParams ?? []) if (isSecretKey(name)) rememberSecret(item);
  }
}

function hide(secrets: Iterable<string>, text: string): string {
  let clean = text;
  for (const secret of secrets) if (clean.includes(secret)) clean = clean.replaceAll(secret, HIDDEN);
  return clean;
}

/** Hides every remembered secret in a text. */
export const redact = (text: string): string => hide(known, text);

/**
 * Hides, in the JSON of a model's reply, the secrets that are among what it was sent. A key such as "secret" stays,
 * since hiding it could change a reward.
 */
export function echoRedactor(sent: readonly string[]): (json: string) => string {
  const secrets = [...known].filter((secret) => DISTINCTIVE.test(secret) && sent.some((text) => text.includes(secret)));
  return (json) => hide(secrets, json);
}

/** A copy of a config with placeholders for its secrets. */
export function withoutSecrets(value: unknown, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutSecrets(item, key));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, withoutSecrets(item, nameWithin(key, name, item))]),
    );
  }
  // YAML reads a password of digits as a number. A short number is more likely a token's id.
  if (typeof value !== 'string') return isSecretKey(key) && /^\d{8,}$/.test(String(value)) ? HIDDEN : value;
  if (isSecretKey(key)) return HIDDEN;
  // Other text stays whole, so that a placeholder key such as "policy" cannot rename a server.
  if (known.has(value) && value.length >= 16) return HIDDEN;
  if (!value.includes('://')) return value;
  const password = passwordIn(value);
  return redact(password ? value.replace(`:${password}@`, `:${HIDDEN}@`) : value);
}
