/** Puts a row's images into its request, in the one form that every endpoint takes: a URL. */
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BadRow } from '../../contract/failure.ts';
import { inputItems, isMessage } from '../../contract/items.ts';
import { isObject } from '../../contract/json.ts';
import { imagePart } from '../../contract/tool-output.ts';
import type { ContentPart, Fields, Item, Row } from '../../contract/wire.ts';
import { IMAGE_FORMATS, imageUrlOf } from '../../support/images.ts';
import { LIMITS } from '../../support/limits.ts';
import { isFile } from '../../support/paths.ts';

const IMAGE_COLUMN = /^(?:decoded_image|(?:image|img)s?(?:[ _-]?(?:\d+|urls?|paths?|files?))?)$/i;
const URL_LIKE = /^(?:data:|(?!file:)[a-z][a-z\d+]+:\/\/)/i;
const FILE_LIKE = /\.(?:png|jpe?g|gif|webp|bmp|tiff?|svg|heic|avif)$/i;
const BASE64 = /^[A-Za-z\d+/\s]{32,}={0,2}$/;
/** Where verl's and LLaVA's rows want an image. */
const MARK = '<image>';

export const isImageColumn = (name: string): boolean => IMAGE_COLUMN.test(name);

/** A URL or a path, from any of the ways in which an image is written: `{bytes, path}`, `{url}`, base64 and so on. */
function sourceOf(value: unknown): string | undefined {
  if (isObject(value)) return sourceOf(value.bytes || value.image_url || value.image || value.url || value.path);
  const text = typeof value === 'string' ? value.trim() : '';
  return (BASE64.test(text) && imageUrlOf(Buffer.from(text, 'base64'))) || text || undefined;
}

function sourcesIn(row: Fields, column: string, certain: boolean, folder?: string): string[] {
  const sources = [row[column]].flat().flatMap((value) => sourceOf(value) ?? []);
  // A column named `image` may as well name a container's.
  const isPicture = (source: string): boolean =>
    /^(?:data:image|https?:)/i.test(source) ||
    FILE_LIKE.test(source) ||
    (folder !== undefined && source.length < 256 && isFile(resolve(folder, source)));
  return certain ? sources : sources.filter(isPicture);
}

/** The columns that hold a row's images: the `chosen` ones, or else those that are named so. */
export function imageColumnsOf(row: Fields, chosen?: readonly string[] | null, folder?: string): string[] {
  const named = (chosen ?? Object.keys(row).filter(isImageColumn)).filter(
    (column) => sourcesIn(row, column, Boolean(chosen), folder).length > 0,
  );
  // MathVista has each image twice.
  return !chosen && named.includes('decoded_image') ? ['decoded_image'] : named;
}

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A URL stays as it is, for the endpoint to fetch. A path is read, if it lies within the folder. */
function urlOf(source: string, folder: string | undefined): string {
  if (URL_LIKE.test(source)) return source;
  const bad = (problem: string): BadRow => new BadRow(`the image ${JSON.stringify(source.slice(0, 200))} ${problem}`);
  if (folder === undefined) throw bad('is a path, which only a row of a file may give; give a URL or a data URL');
  const path = resolve(folder, /^file:/i.test(source) ? fileURLToPath(source) : source.replaceAll('\\', '/'));
  const outside = bad(`lies outside the folder of the tasks; move it into ${folder}`);
  if (!isWithin(folder, path)) throw outside;
  if (!isFile(path)) throw bad(`is not in ${folder}; a path starts at the folder of the tasks`);
  if (!isWithin(realpathSync(folder), realpathSync(path))) throw outside;
  if (statSync(path).size > LIMITS.imageBytes)
    throw bad(`is above the limit of ${LIMITS.imageBytes / 2 ** 20} MiB; scale it down`);
  const url = imageUrlOf(readFileSync(path));
  if (!url) throw bad(`is not ${IMAGE_FORMATS}; convert it`);
  return url;
}

const isImage = ({ type }: ContentPart): boolean => type === 'input_image' || type === 'image';
const partsOf = (item: Item): readonly ContentPart[] =>
  isMessage(item) && Array.isArray(item.content) ? item.content : [];
const isEmptyImage = (part: ContentPart): boolean => isImage(part) && !part.file_id && !sourceOf(part);
const textPart = (text: string): ContentPart[] => (text.trim() === '' ? [] : [{ type: 'input_text', text }]);

/** Gives each image a place: at its mark in a user's text, or else before the text of the last user message. */
function withPlaces(input: readonly Item[], images: number): readonly Item[] {
  const last = input.findLastIndex((item) => isMessage(item) && item.role === 'user');
  const marked = input.some((item) => item.role === 'user' && JSON.stringify(item.content).includes(MARK));
  const place: ContentPart = { type: 'image' };
  const split = (part: ContentPart): ContentPart[] =>
    part.text?.split(MARK).flatMap((text, at) => [...(at > 0 ? [place] : []), ...textPart(text)]) ?? [part];
  return input.map((item, at) => {
    if (!isMessage(item) || item.role !== 'user' || (!marked && at !== last)) return item;
    const parts = typeof item.content === 'string' ? textPart(item.content) : item.content;
    return { ...item, content: marked ? parts.flatMap(split) : [...Array(images).fill(place), ...parts] };
  });
}

export interface ImageOptions {
  /** The request was made of the row's columns, so its image columns belong in it too. */
  readonly built: boolean;
  readonly columns?: readonly string[] | null;
  /** That of the file that the row is from. */
  readonly folder?: string;
}

/** The row with every image in its request, as a URL. The same object if nothing changes. Throws `BadRow`. */
export function withImages(row: Fields, { built, columns, folder }: ImageOptions): Fields {
  const params = (row as Row).responses_create_params;
  if (!Array.isArray(params?.input) || !params.input.every(isObject)) return row;
  let input = inputItems(params);
  const own = input.flatMap(partsOf).filter((part) => isObject(part) && isImage(part));
  const fromColumns = own.length === 0 ? built : own.some(isEmptyImage);
  const spare = (fromColumns ? imageColumnsOf(row, columns, folder) : []).flatMap((column) =>
    sourcesIn(row, column, Boolean(columns), folder),
  );
  // A caller's own request may name a file on the endpoint's machine.
  const resolved = (source: string): string => (built || folder ? urlOf(source, folder) : source);
  const isReady = ({ type, file_id, image_url }: ContentPart): boolean =>
    type === 'input_image' && Boolean(file_id || (typeof image_url === 'string' && URL_LIKE.test(image_url)));
  if (spare.length === 0 && own.every(isReady)) return row;

  if (own.length === 0) input = withPlaces(input, spare.length);
  const places = input.flatMap(partsOf).filter(isEmptyImage).length;
  if (places !== spare.length) {
    throw new BadRow(
      `the prompt has places for ${places} image(s), and the row gives ${spare.length}; list them in a column "images", or name theirs in image_columns`,
    );
  }
  const filled = (part: ContentPart): ContentPart =>
    !isImage(part) || isReady(part)
      ? part
      : { ...imagePart(resolved(sourceOf(part) ?? (spare.shift() as string))), detail: part.detail ?? 'auto' };
  input = input.map((item) =>
    partsOf(item).some(isImage) ? { ...item, content: partsOf(item).map(filled) } : item,
  ) as Item[];
  return { ...row, responses_create_params: { ...params, input } };
}

/** The images in a prepared row's request that an endpoint can take. Undefined if there are none. */
export function imagesIn({ responses_create_params: { input } }: Row): ContentPart[] | undefined {
  if (typeof input === 'string' || input.every(({ content }) => typeof content === 'string')) return undefined;
  const images = input
    .flatMap(partsOf)
    .filter(({ type, image_url, file_id }) => type === 'input_image' && (file_id || /^\w+:/.test(String(image_url))));
  return images.length > 0 ? images : undefined;
}
