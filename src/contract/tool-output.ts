/** What a tool may give in place of JSON. */
import type { ContentPart } from './wire.ts';

/** What the policy sees of a tool's work. */
export type ToolResult = string | readonly ContentPart[];

/** A result that reaches the policy as it is. Make it with `toolText` or `toolContent`. */
export class ToolOutput {
  constructor(readonly result: ToolResult) {}
}

/**
 * Plain text, with no quotes or escapes.
 * @example tool(Type.Object({}), () => toolText('total 0\n'))
 */
export const toolText = (text: string): ToolOutput => new ToolOutput(text.toWellFormed());

/**
 * Texts and images, in order.
 * @example toolContent('The screen:', imagePart(png))
 */
export function toolContent(...parts: readonly (string | ContentPart)[]): ToolOutput {
  return new ToolOutput(parts.map((part) => (typeof part === 'string' ? { type: 'input_text', text: part } : part)));
}

/** An image, from its bytes or its URL. */
export function imagePart(image: Uint8Array | string, mediaType = 'image/png'): ContentPart {
  const image_url =
    typeof image === 'string' ? image : `data:${mediaType};base64,${Buffer.from(image).toString('base64')}`;
  return { type: 'input_image', image_url, detail: 'auto' };
}
