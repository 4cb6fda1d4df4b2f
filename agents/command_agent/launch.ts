/** What is started in the workspace, for one rollout. */
import { BadRow, inputItems, isMessage, type Log, newId, type ResponseParams, textOf } from 'ng-gym';
import {
  ASK_PYTHON,
  type HarnessLaunch,
  type HarnessRun,
  installFromNpm,
  installFromPypi,
  shareNode,
} from 'ng-gym/workspace';
import { type Config, PRESETS } from './config.ts';
import type { Preset } from './preset.ts';

/** Linux takes no longer variable. */
const INSTRUCTION_BYTES = 120_000;

export const presetOf = ({ harness }: Config): Preset | undefined => (harness ? PRESETS[harness] : undefined);

const packageOf = (preset: Preset, config: Config): string => preset.package(config.harness_version ?? preset.version);

/** A harness takes one text. Throws `BadRow`. */
export function instructionOf(params: ResponseParams): string {
  const items = inputItems(params);
  const isDialogue = items.some(({ role }) => role === 'assistant');
  const texts = items.map((item) => {
    if (!isMessage(item) || (Array.isArray(item.content) && item.content.some((part) => part.text === undefined))) {
      throw new BadRow('a harness takes its task as text, and this prompt has images or tool calls; use simple_agent');
    }
    return `${isDialogue ? `${item.role}: ` : ''}${textOf(item.content)}`;
  });
  const instruction = [params.instructions, ...texts].filter(Boolean).join('\n\n');
  if (Buffer.byteLength(instruction) > INSTRUCTION_BYTES || instruction.includes('\0')) {
    throw new BadRow(
      `a harness takes at most ${INSTRUCTION_BYTES} bytes of task, with no NUL; move the rest into a file`,
    );
  }
  return instruction;
}

/** Installs a preset's package unless it is there, and gives its folder. Python's depends on the workspace's version. */
export async function install(preset: Preset, config: Config, door: HarnessRun['door'], log: Log): Promise<string> {
  const wanted = packageOf(preset, config);
  if (preset.registry === 'npm') return (await installFromNpm(wanted, log)).folder;
  const [{ exit } = {}] = await door({ probe: ASK_PYTHON });
  return installFromPypi([wanted], exit?.output ?? '', log);
}

export async function launchOf(
  config: Config,
  instruction: string,
  key: string,
  folder: string,
  hasTools: boolean,
): Promise<HarnessLaunch> {
  const address = newId('door');
  const url = `http://${address}`;
  const mcpUrl = hasTools ? `${url}/mcp` : undefined;
  const setting = {
    instruction,
    url,
    key,
    model: config.model_name,
    folder,
    mcpUrl,
    home: '/logs/agent/harness',
    node: `${await shareNode()}/node`,
  };
  const {
    command,
    env,
    files = {},
    stdin = '',
  } = presetOf(config)?.launch(setting) ?? { command: config.command ?? [] };
  const given = {
    NG_INSTRUCTION: instruction,
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: key,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: key,
    ...(mcpUrl && { NG_MCP_URL: mcpUrl }),
  };
  return { command: [...command, ...config.args], env: { ...env, ...config.env, ...given }, files, stdin, address };
}
