import { Failure } from '../contract/failure.ts';
import { isObject, parseOr } from '../contract/json.ts';
import type { Fields, ResponseParams } from '../contract/wire.ts';

export interface Overlays {
  readonly model: string;
  /** Under the request's own fields. */
  readonly extraBody?: Fields | null;
  readonly chatTemplateKwargs?: Fields | null;
  /** Over everything. */
  readonly samplingOverrides?: Fields | null;
}

function fromMetadata(key: string, text: unknown): Fields | undefined {
  if (text === undefined) return undefined;
  const value = parseOr(String(text));
  if (isObject(value)) return value;
  throw new Failure('bad_row', `metadata.${key} must be a JSON object written as a string`, { status: 400 });
}

/** A field in a request's extra body that only Chat Completions is sure to heed, if it has any. */
export function chatOnlyExtra({ metadata }: ResponseParams): string | undefined {
  const extra = metadata?.extra_body && parseOr(metadata.extra_body);
  return isObject(extra) ? ['stop', 'top_k'].find((key) => key in extra) : undefined;
}

/** The body to send: the config's additions, then those in the request's `metadata`, the request, and the overrides. */
export function withOverlays(request: object, overlays: Overlays): Record<string, unknown> {
  const { metadata, stream, stream_options, ...own } = request as Fields;
  const { extra_body, chat_template_kwargs, keep_think_tags, ...labels } = (metadata ?? {}) as Fields;
  const body = { ...overlays.extraBody, ...fromMetadata('extra_body', extra_body), ...own } as Record<string, unknown>;
  const kwargs = fromMetadata('chat_template_kwargs', chat_template_kwargs);
  if (kwargs || overlays.chatTemplateKwargs) {
    body.chat_template_kwargs = { ...overlays.chatTemplateKwargs, ...(body.chat_template_kwargs as Fields), ...kwargs };
  }
  if (metadata && Object.keys(labels).length > 0) body.metadata = labels;
  return Object.assign(body, overlays.samplingOverrides, { model: overlays.model });
}
