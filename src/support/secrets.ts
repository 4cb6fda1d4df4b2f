import { unescape as decode } from 'node:querystring';
import { isObject } from '../contract/json.ts';

export const HIDDEN = '<hidden>';

const SECRET_KEY = /(?:^|[_-])(?:api[_-]?key|key|token|secret|password|auth|authorization|cookie|credentials?)$/i;
/** Names that end like a secret's and hold none. */
const HARMLESS_KEY = /(?:payload|cache|answer|delete|input|output|label|field|[be]os|pad|stop|unk)[_-](?:key|token)$/i;
/** A shorter key is a placeholder such as `none`, and hiding it would garble messages. */
const SHORTEST = 6;

/** Long, or shaped as keys are, so that no model writes it by chance. A bare number could be part of any JSON. */
const DISTINCTIVE = /^(?!\d+$)(?:.{16,}|sk-.{5,}|(?=.*\d)(?=.*[a-z]{2}).{10,})$/i;

const known = new Set<string>();

/** Whether a config key or a header, by its name, holds a secret. */
export const isSecretKey = (key: string): boolean => SECRET_KEY.test(key) && !HARMLESS_KEY.test(key);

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
  else if (isObject(value)) for (const [name, item] of Object.entries(value)) rememberSecrets(item, name);
  else if (typeof value !== 'string') return;
  else if (isSecretKey(key)) rememberSecret(value);
  else if (value.includes('://') && URL.canParse(value)) {
    const url = new URL(value);
    for (const form of [url.password, decode(url.password)]) rememberSecret(form);
    for (const [name, item] of url.searchParams) if (isSecretKey(name)) rememberSecret(item);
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
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withoutSecrets(item, name)]));
  }
  if (typeof value !== 'string') return value;
  if (isSecretKey(key)) return HIDDEN;
  // Other text stays whole, so that a placeholder key such as "policy" cannot rename a server.
  return known.has(value) && value.length >= 16 ? HIDDEN : value.includes('://') ? redact(value) : value;
}
