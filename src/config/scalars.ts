import { type Leaf, leaf, type Node, type Place } from './tree.ts';

const NULL = /^(?:~|null|Null|NULL|)$/;
const TRUE = /^(?:yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(?:no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^[-+]?(?:0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FLOAT =
  /^(?:[-+]?\d[\d_]*(?:\.[\d_]*(?:[eE][-+]?\d+)?|[eE][-+]?\d+|(?::[0-5]?\d)+\.[\d_]*)|\.\d[\d_]*(?:[eE][-+]\d+)?)$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;

const WORD_INTEGER = /^[-+]?(?:0|[1-9](?:_?\d)*)$/;
const WORD_FLOAT = /^[-+]?(?:(?:0|[1-9](?:_?\d)*)(?:\.(?:\d(?:_?\d)*)?)?|\.\d(?:_?\d)*)(?:[eE][-+]?\d(?:_?\d)*)?$/;

const unsigned = (text: string): string => text.replace(/^[-+]|_/g, '');

function integer(text: string, place: Place): Leaf {
  const parts = unsigned(text)
    .replace(/^0(?=\d)/, '0o')
    .split(':');
  const exact = parts.reduce((sum, part) => sum * 60n + BigInt(part), 0n) * (text[0] === '-' ? -1n : 1n);
  return { ...leaf(Number.isSafeInteger(Number(exact)) ? Number(exact) : exact, place), text };
}

function float(text: string, place: Place): Leaf {
  const parts = /inf/i.test(text) ? ['Infinity'] : unsigned(text).split(':');
  const size = parts.reduce((sum, part) => sum * 60 + Number(part), 0);
  return { ...leaf(text[0] === '-' ? -size : size, place), text, float: true };
}

/** An unquoted scalar in a file, as OmegaConf reads it: YAML 1.1, but `1e-6` is a number and a date is text. */
export function yamlScalar(text: string, place: Place): Leaf {
  if (NULL.test(text)) return leaf(null, place);
  if (TRUE.test(text) || FALSE.test(text)) return { ...leaf(TRUE.test(text), place), text };
  if (INTEGER.test(text)) return integer(text, place);
  return FLOAT.test(text) || NOT_FINITE.test(text) ? float(text, place) : leaf(text, place);
}

/** An unquoted word in an override or a resolver's arguments, as Hydra reads it: `no` and `010` are text. */
export function wordScalar(text: string, place: Place): Leaf {
  if (/^null$/i.test(text)) return leaf(null, place);
  if (/^(?:true|false)$/i.test(text)) return { ...leaf(/^t/i.test(text), place), text };
  if (WORD_INTEGER.test(text)) return integer(text, place);
  return WORD_FLOAT.test(text) || /^[-+]?(?:inf|nan)$/i.test(text) ? float(text, place) : leaf(text, place);
}

function pythonFloat(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace('Infinity', 'inf').toLowerCase();
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/(?<=e[-+])\d$/, '0$&');
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

/** A value as Python prints it, which is how it appears inside a longer string. */
export function pythonText(node: Node, quoted = false): string {
  if (node.kind === 'list') return `[${node.items.map((item) => pythonText(item, true)).join(', ')}]`;
  if (node.kind === 'map') {
    return `{${[...node.entries].map(([key, child]) => `'${key}': ${pythonText(child, true)}`).join(', ')}}`;
  }
  const { value } = node;
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'string') return quoted ? `'${value}'` : value;
  return node.float ? pythonFloat(Number(value)) : String(value);
}
