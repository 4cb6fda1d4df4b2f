import { parse as parseCsv } from 'csv-parse/sync';
import { SaxesParser } from 'saxes';
import { parse as parseToml } from 'smol-toml';
import { parseDocument, type Tags } from 'yaml';

/** YAML 1.1 as PyYAML reads it: `y` and `n` are text, and so are `1e3`, `.` and `089`. */
function pythonTags(tags: Tags): Tags {
  const narrowings: Readonly<Record<string, string>> = {
    bool: '(?!.$)',
    int: '(?![-+]?0[\\d_]*[89:])',
    float: '(?=[-+]?\\d.*\\.|\\.\\d|[-+]?\\.[a-zA-Z]{3}$)(?!.*[eE]\\d)',
    timestamp: '(?=\\d{4}-\\d\\d-\\d\\d$|.*:)',
  };
  return tags.map((tag) => {
    if (typeof tag === 'string' || !('test' in tag) || !tag.test) return tag;
    const narrowing = narrowings[tag.tag.split(':').at(-1) ?? ''];
    return narrowing ? { ...tag, test: new RegExp(`^${narrowing}(?:${tag.test.source})`) } : tag;
  });
}

function yaml(text: string): unknown {
  const options = {
    version: '1.1',
    customTags: pythonTags,
    uniqueKeys: false,
    logLevel: 'error',
    prettyErrors: false,
  } as const;
  const document = parseDocument(text, options);
  const [problem] = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  if (problem) throw problem;
  return document.toJS();
}

interface Element {
  readonly fields: Map<string, unknown[]>;
  text: string;
}

function contentOf({ fields, text }: Element): unknown {
  if (fields.size === 0) return text.trim() || null;
  if (text.trim()) fields.set('#text', [text.trim()]);
  return Object.fromEntries([...fields].map(([name, values]) => [name, values.length > 1 ? values : values[0]]));
}

/** XML in the shape that xmltodict gives: attributes as `@name`, repeated elements as a list, and an empty one as null. */
function xml(text: string): unknown {
  const open: Element[] = [{ fields: new Map(), text: '' }];
  const top = (): Element => open.at(-1) as Element;
  const append = (more: string): void => {
    top().text += more;
  };
  const parser = new SaxesParser();
  parser.on('text', append);
  parser.on('cdata', append);
  parser.on('opentag', ({ attributes }) => {
    open.push({ fields: new Map(Object.entries(attributes).map(([name, value]) => [`@${name}`, [value]])), text: '' });
  });
  parser.on('closetag', ({ name }) => {
    const content = contentOf(open.pop() as Element);
    const { fields } = top();
    (fields.get(name) ?? fields.set(name, []).get(name))?.push(content);
  });
  parser.write(text).close();
  return contentOf(top());
}

function csv(text: string): unknown {
  const lenient = { relax_quotes: true, relax_column_count: true, skip_empty_lines: true };
  const [names = [], ...rows] = parseCsv(text, { ...lenient, record_delimiter: ['\r\n', '\n'] });
  // Otherwise any one line of prose would pass as an empty table.
  if (rows.length === 0) throw new Error('there is no row below the header');
  if (rows.some(({ length }) => length > names.length)) throw new Error('a row has more cells than the header');
  return rows.map((cells) => Object.fromEntries(names.map((name, column) => [name, cells[column] ?? null])));
}

/** A reader for each `schema_type`. Each throws if the text is not in its format. */
export const READERS = {
  json: (text: string): unknown => JSON.parse(text),
  yaml,
  xml,
  toml: (text: string): unknown => structuredClone(parseToml(text)),
  csv,
};
