/** The jobs that the suites run: their tasks, their endpoint, and the check that they were really done. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Fields } from '../src/contract/wire.ts';
import { readRecords } from '../src/runs/datasets/read.ts';
import { readLines } from '../src/runs/store/journal.ts';
import { PACKAGE_ROOT } from '../src/support/paths.ts';
import { seededRandom } from '../src/support/random.ts';
import { Watched } from './measure.ts';

export const REPEATS = 10;
export const IN_FLIGHT = 256;
/** The stand-in's judge says NO to the last of the three rubric items. */
export const MULTICHALLENGE_REWARD = 2 / 3;

interface Conversation {
  readonly messages: readonly { readonly role: string; readonly content: string }[];
  readonly question: string;
}

/** As in the benchmark: 273 conversations of about 7,600 characters, in 9 messages, a fifth of them not plain ASCII. */
function generated(): Conversation[] {
  const random = seededRandom(1);
  const words =
    'the a plan trip recipe earlier list "note" keep change because would should garden budget week\n'.split(' ');
  const text = (length: number): string => {
    let made = '';
    while (made.length < length) made += `${words[Math.floor(random() * words.length)]} `;
    return made;
  };
  return Array.from({ length: 273 }, (_, index) => ({
    messages: Array.from({ length: 9 }, (_, turn) => ({
      role: turn % 2 === 0 ? 'user' : 'assistant',
      content: text((turn % 2 === 0 ? 240 : 1600) * (0.5 + random())) + (turn === 0 && index % 5 === 0 ? '’' : ''),
    })),
    question: `Does the reply keep to request ${index}?`,
  }));
}

async function conversationsIn(path: string): Promise<Conversation[]> {
  const conversations: Conversation[] = [];
  for await (const entry of readRecords(path)) {
    const { CONVERSATION, TARGET_QUESTION } = 'record' in entry ? entry.record : ({} as Fields);
    if (!Array.isArray(CONVERSATION))
      throw new Error(`${entry.place} has no CONVERSATION; give MultiChallenge's benchmark_questions.jsonl`);
    conversations.push({ messages: CONVERSATION, question: String(TARGET_QUESTION) });
  }
  return conversations;
}

/** MultiChallenge tasks in NeMo Gym's format, with three rubric items each. */
export async function multichallengeTasks(data: string | undefined): Promise<Fields[]> {
  if (!data) console.error('No data file was given, so the conversations are generated, at the size of the real ones.');
  return (data ? await conversationsIn(data) : generated()).map(({ messages, question }) => ({
    responses_create_params: { input: messages },
    context: messages.map(({ role, content }) => `[${role.toUpperCase()}]: ${content}`).join('\n\n'),
    rubric: [question, 'Does the reply answer the last message?', 'Is the reply under fifty words?'].map((each) => ({
      question: each,
      pass_criteria: 'YES',
    })),
  }));
}

export function writeTasks(path: string, tasks: readonly Fields[]): string {
  writeFileSync(path, tasks.map((task) => `${JSON.stringify(task)}\n`).join(''));
  return path;
}

/** Starts the stand-in endpoint, and gives its base URL. It is stopped when the suite ends. */
export async function startStandIn(latencyMs = 0): Promise<string> {
  const standIn = new Watched([process.execPath, join(PACKAGE_ROOT, 'bench/stand-in.mjs'), String(latencyMs)]);
  return (await standIn.firstLine<{ url: string }>()).url;
}

export const policyFlags = (url: string): string[] => [
  '--model-url',
  url,
  '--model',
  'stand-in',
  '--model-api-key',
  'dummy',
];

/** Throws unless a file holds that many rollouts, each with that reward. A run that skipped work must not look fast. */
export async function expectRewards(path: string, rollouts: number, reward: number): Promise<void> {
  let right = 0;
  let other = '';
  for await (const { row } of readLines(path)) {
    if (Math.abs(Number(row?.reward) - reward) < 1e-9) right++;
    else other ||= `; one has ${JSON.stringify({ ...row, response: undefined, responses_create_params: undefined })}`;
  }
  if (right !== rollouts)
    throw new Error(`${path} has ${right} rollouts with the reward ${reward}, not ${rollouts}${other.slice(0, 1000)}`);
}
