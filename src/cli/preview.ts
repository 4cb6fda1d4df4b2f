/** A task's requests as text, for `ng validate --show`. */
import type { Preview, ShownRequest } from '../analysis/preview.ts';
import { inputItems, isMessage } from '../contract/items.ts';
import { stringifyJson } from '../contract/json.ts';
import type { ContentPart } from '../contract/wire.ts';
import { count } from './format.ts';

/** A row's text keeps its lines, and cannot steer the terminal. */
const harmless = (text: string): string =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

function partText(part: ContentPart): string {
  if (part.type !== 'input_image') return part.text ?? `(${part.type})`;
  const [, type, data] = /^data:([^;,]*)[^,]*,(.*)$/s.exec(String(part.image_url)) ?? [];
  return `(image: ${data ? `${type}, ${count(Buffer.byteLength(data, 'base64'))} bytes` : (part.image_url ?? part.file_id)})`;
}

function requestText({ to, model, request }: ShownRequest): string[] {
  const { input: _input, ...fields } = request;
  const items = inputItems(request).flatMap((item) => {
    if (!isMessage(item)) return [`[${item.type}]`, stringifyJson(item)];
    return [`[${item.role}]`, ...(typeof item.content === 'string' ? [item.content] : item.content.map(partText))];
  });
  const others = Object.entries(fields).filter(
    ([, value]) => value !== undefined && value !== null && stringifyJson(value) !== '[]',
  );
  return [`--- To the ${to} (${model})`, ...items, ...others.map(([key, value]) => `[${key}] ${stringifyJson(value)}`)];
}

export function previewText({ place, agent, requests, gold, note }: Preview): string {
  const closing = [...(gold === undefined ? [] : ['--- A right reply', gold]), ...(note ? [`--- ${note}`] : [])];
  return harmless([`=== ${place}, for ${agent}`, ...requests.flatMap(requestText), ...closing].join('\n'));
}
