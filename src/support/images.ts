/** How each format that endpoints take begins, in hex. */
const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^89504e47/, 'image/png'],
  [/^ffd8ff/, 'image/jpeg'],
  [/^474946383[79]61/, 'image/gif'],
  [/^52494646.{8}57454250/, 'image/webp'],
];

export const IMAGE_FORMATS = 'PNG, JPEG, GIF or WebP';

/** An image's bytes as a data URL. Undefined for bytes that are no image. */
export function imageUrlOf(image: Uint8Array): string | undefined {
  const bytes = Buffer.from(image.buffer, image.byteOffset, image.byteLength);
  const head = bytes.toString('hex', 0, 12);
  const [, type] = SIGNATURES.find(([signature]) => signature.test(head)) ?? [];
  return type && `data:${type};base64,${bytes.toString('base64')}`;
}
