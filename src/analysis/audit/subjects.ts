/** The tasks that an audit tries its probes on, and what a policy could know of each. */
import type { Graph } from '../../config/graph.ts';
import { resourcesOf } from '../../config/hooks.ts';
import type { ResourcesDefinition } from '../../contract/define.ts';
import { UsageError } from '../../contract/failure.ts';
import { isObject } from '../../contract/json.ts';
import type { Ref } from '../../contract/refs.ts';
import type { Fields, ModelResponse, Row } from '../../contract/wire.ts';
import { planRun } from '../../runs/plan.ts';
import { type InputTask, TaskSource, type Tasks } from '../../runs/tasks.ts';
import { nextInLine, type RowPreparer } from '../../runtime/rows/rows.ts';
import { seededRandom } from '../../support/random.ts';
import { asName, fieldAt, objectsIn, promptIn, titleOf } from '../fields.ts';
import { holdsAnswers, StoredAnswers, type StoredOptions } from '../stored.ts';
import { type CodeTask, codeTaskOf } from './code-probes.ts';

export interface Subject {
  readonly title: string;
  readonly row: Row;
  readonly server: Ref<'resources_servers'>;
  /** The server scores a task's answers against each other. */
  readonly inGroups: boolean;
  /** The last thing that the user said. */
  readonly question: string;
  readonly rubric: readonly string[];
  /** The letters of a multiple-choice task. */
  readonly options: readonly string[];
  /** The right answer as the row holds it, and as a reply that should earn full marks. */
  readonly key: string | undefined;
  readonly gold: string | undefined;
  readonly code: CodeTask | undefined;
  /** The reward is for what is done in a shell, and not for what is said. */
  readonly isTerminal: boolean;
  /** An answer from the input. */
  readonly real: ModelResponse | undefined;
}

export interface SubjectOptions extends StoredOptions {
  readonly input: string;
  /** The most tasks to try. */
  readonly sample: number;
  readonly skipBadRows?: boolean;
}

const KEY_FIELDS = ['expected_answer', 'ground_truth', 'answer', 'reference_answer', 'reference', 'target'];
const OPTION_LINE = /^\s*\(?([A-Z])[).:]\s/gm;

function optionsOf(row: Fields, question: string, key: string | undefined): string[] {
  const given = row.options ?? row.choices;
  if (!/^[A-Za-z]$/.test(key ?? '')) return [];
  const letters = (Array.isArray(given) ? given : isObject(given) ? [given] : []).flatMap((option, at) =>
    isObject(option) ? Object.keys(option).filter((name) => option[name] !== null) : String.fromCharCode(65 + at),
  );
  const inText = [...question.matchAll(OPTION_LINE)].map(([, letter]) => letter as string);
  const found = [...new Set((letters.length > 0 ? letters : inText).map((letter) => letter.toUpperCase()))];
  return found.length > 1 ? found : /^[A-D]$/i.test(key ?? '') ? [...'ABCD'] : [];
}

function subjectOf(graph: Graph, task: InputTask & { readonly row: Row; readonly agent: string }): Subject {
  const { row, agent, index, stored } = task;
  const owner = graph.servers.get(agent);
  const server = owner && (nextInLine(owner) as Ref<'resources_servers'> | undefined);
  const node = server && graph.servers.get(server.name);
  if (!server || !node) {
    throw new UsageError(
      `${agent} scores its own episodes, and has no resources_server to audit; choose another --agent`,
    );
  }
  const definition = node.definition as ResourcesDefinition | undefined;
  const question = promptIn(row).findLast(({ role }) => role === 'user')?.text ?? '';
  const key = KEY_FIELDS.map((field) => asName(row[field])).find(Boolean);
  const items = objectsIn(row.rubric ?? row.rubrics ?? fieldAt(row, 'metadata.rubric'));
  return {
    title: titleOf(row) ?? `task ${index}`,
    row,
    server,
    inGroups: resourcesOf(node)?.verifyGroup !== undefined,
    question,
    rubric: items.flatMap((item) => asName(item.question ?? item.criterion ?? item.criteria) ?? []),
    options: optionsOf(row, question, key?.trim()),
    key,
    gold: definition?.goldAnswer?.(row, node.config),
    code: codeTaskOf(row, question),
    isTerminal: Boolean(definition?.oracle && definition.tools?.bash),
    real: stored?.response,
  };
}

/** A seeded sample of the input's tasks, since files are often sorted by kind. Throws `UsageError`. */
export async function subjectsOf(graph: Graph, rows: RowPreparer, options: SubjectOptions): Promise<Subject[]> {
  const source = await TaskSource.open(graph, rows, options.input);
  const answered = options.tasks || options.answerField || (await holdsAnswers(source.input.path));
  const tasks: Tasks = answered ? await StoredAnswers.open(graph, source, options) : source;
  await planRun(graph, tasks, options.skipBadRows ?? false);
  const [random, seen, sample] = [seededRandom(1), new Set<number>(), [] as Subject[]];
  for await (const task of tasks) {
    if (task.problem !== undefined || seen.has(task.index)) continue;
    seen.add(task.index);
    const slot = sample.length < options.sample ? sample.length : Math.floor(random() * seen.size);
    if (slot < options.sample) sample[slot] = subjectOf(graph, task);
  }
  if (sample.length === 0) throw new UsageError(`${options.input} has no row that can be scored; mend its rows`);
  return sample;
}
