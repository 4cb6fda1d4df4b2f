/** A policy may write tool arguments that are no JSON object. That is its own fault, and must end in a score. */
import { isObject, parseOr } from '../contract/json.ts';
import type { Fields } from '../contract/wire.ts';
import { isTooDeep } from '../support/limits.ts';

const isSound = (value: unknown): value is Fields => isObject(value) && !isTooDeep(value);

/** A call's arguments as an object. Broken ones are kept within it as text, so that no tool takes them. */
export function argumentsObject(text: string): Fields {
  const value = parseOr(text.trim() || '{}');
  return isSound(value) ? value : { _raw_arguments: text };
}

const isBroken = (call: Fields | undefined): boolean =>
  typeof call?.arguments === 'string' && !isSound(parseOr(call.arguments));

const mended = (call: Fields): Fields =>
  isBroken(call) ? { ...call, arguments: JSON.stringify(argumentsObject(call.arguments as string)) } : call;

/**
 * A Chat or Responses request in which every earlier call's arguments are an object; the request itself if they are
 * already. Token ids stay as they were sampled.
 */
export function withObjectArguments(body: Record<string, unknown>): Record<string, unknown> {
  if (Array.isArray(body.input)) return body.input.some(isBroken) ? { ...body, input: body.input.map(mended) } : body;
  const messages: Fields[] = Array.isArray(body.messages) ? body.messages : [];
  const callsOf = ({ tool_calls }: Fields): { function: Fields }[] => (Array.isArray(tool_calls) ? tool_calls : []);
  const hasBroken = (message: Fields): boolean => callsOf(message).some((call) => isBroken(call?.function));
  if (!messages.some(hasBroken)) return body;
  const mend = (message: Fields): Fields => ({
    ...message,
    tool_calls: callsOf(message).map((call) => ({ ...call, function: mended(call.function) })),
  });
  return { ...body, messages: messages.map((message) => (hasBroken(message) ? mend(message) : message)) };
}
