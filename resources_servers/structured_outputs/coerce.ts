/** XML and CSV hold only text, so values take the types that the schema asks for. One that cannot stays as it is. */
import { type Fields, isObject } from 'ng-gym';

const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {});

function scalar(value: unknown, type: unknown): unknown {
  if (Array.isArray(type)) {
    if ((value === null || value === '') && type.includes('null')) return null;
    const fitting = type.find((each) => each === 'string' || scalar(value, each) !== value);
    return scalar(value, fitting);
  }
  if (typeof value !== 'string') return value;
  const text = value.trim();
  if (type === 'integer' && /^[+-]?\d+$/.test(text)) return Number(text);
  if (type === 'number' && /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) return Number(text);
  if (type === 'boolean' && /^(?:true|false|1|0)$/i.test(value)) return /^[t1]/i.test(value);
  return value;
}

function eachField(data: Fields, schema: Fields, convert: (value: unknown, schema: Fields) => unknown): Fields {
  const properties = fieldsOf(schema.properties);
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [key, convert(value, fieldsOf(properties[key]))]),
  );
}

export function typedXml(data: unknown, schema: Fields): unknown {
  if (schema.type === 'object' && isObject(data)) return eachField(data, schema, typedXml);
  if (schema.type === 'array') {
    // In <tags><tag>a</tag><tag>b</tag></tags> the inner name is only a wrapper.
    const children = Object.values(fieldsOf(data));
    const items = children.length === 1 ? children[0] : data;
    return [items ?? []].flat().map((item) => typedXml(item, fieldsOf(schema.items)));
  }
  return data === null && schema.type === 'string' ? '' : scalar(data, schema.type);
}

/** A cell can hold a list or an object only as JSON. */
function cell(value: unknown, { type }: Fields): unknown {
  if (typeof value !== 'string' || (type !== 'array' && type !== 'object')) return scalar(value, type);
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

/** A schema for one object is met by a table of one row. */
export function typedCsv(rows: readonly Fields[], schema: Fields): unknown {
  const typed = rows.map((row) => eachField(row, fieldsOf(schema.items ?? schema), cell));
  return schema.type === 'object' && typed.length === 1 ? typed[0] : typed;
}
