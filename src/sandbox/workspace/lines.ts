import { StringDecoder } from 'node:string_decoder';
import { isObject, parseOr } from '../../contract/json.ts';
import type { Fields } from '../../contract/wire.ts';
import { LIMITS } from '../../support/limits.ts';
import { shellLine, type Variables, type Workspace } from './workspace.ts';

/** A program of a workspace that takes and gives a JSON object a line. */
export interface JsonProgram {
  send(message: object): void;
  /** With the end of its standard error. Rejects if the workspace is lost under it. */
  readonly ended: Promise<{ readonly exitCode: number; readonly stderr: string }>;
}

export interface JsonLaunch {
  readonly command: readonly string[];
  readonly env?: Variables;
  /** A folder that goes last on its PATH. */
  readonly alsoOnPath?: string;
}

/** Any other line is passed over, as is one past the limit on a request's size. */
export function startJsonProgram(
  workspace: Workspace,
  { command, env = {}, alsoOnPath }: JsonLaunch,
  onMessage: (message: Fields) => void,
): JsonProgram {
  const errors = `/logs/agent/${crypto.randomUUID()}.stderr`;
  const words = shellLine([...Object.entries(env).map(([name, value]) => `${name}=${value}`), ...command]);
  const line = `${alsoOnPath ? `PATH="$PATH":${shellLine([alsoOnPath])}; ` : ''}exec env ${words} 2> ${errors}`;
  const decoder = new StringDecoder();
  let unread = '';
  const attached = workspace.attach(line, (bytes) => {
    const parts = decoder.write(bytes).split('\n');
    for (const [index, part] of parts.entries()) {
      if (unread.length <= 2 * LIMITS.bodyBytes) unread += part;
      if (index === parts.length - 1) return;
      const message = parseOr(unread);
      unread = '';
      if (isObject(message)) onMessage(message);
    }
  });
  const ended = attached.ended.then(async (exitCode) => {
    const said = exitCode === 0 ? undefined : await workspace.run(`tail -c 1500 ${errors}`, { timeoutS: 10 });
    return { exitCode, stderr: said?.output.trim() ?? '' };
  });
  ended.catch(() => {});
  return { ended, send: (message) => attached.write(`${JSON.stringify(message)}\n`) };
}
