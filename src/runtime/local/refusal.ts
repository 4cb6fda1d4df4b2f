import { ToolError } from '../../contract/failure.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import type { Fields } from '../../contract/wire.ts';

/** The body with which a refused call is answered: the same text in-process and over HTTP. */
export function refusalBody(error: Misshapen | ToolError): Fields {
  if (error instanceof ToolError) return { error: error.message };
  return { detail: error.problems.map(({ type, loc, msg }) => ({ type, loc: ['body', ...loc], msg })) };
}

export const isRefusal = (error: unknown): error is Misshapen | ToolError =>
  error instanceof Misshapen || error instanceof ToolError;
