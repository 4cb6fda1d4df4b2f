import type { Graph, ServerNode } from '../../config/graph.ts';
import type { AgentDefinition, ResourcesDefinition, RowContext } from '../../contract/define.ts';
import { BadRow, messageOf } from '../../contract/failure.ts';
import { deepFreeze, isObject } from '../../contract/json.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import type { Ref } from '../../contract/refs.ts';
import { unmarked } from '../../contract/rollout.ts';
import { ROW_SCHEMA } from '../../contract/schemas.ts';
import type { Fields, Row } from '../../contract/wire.ts';
import { checkSchema, demand } from '../../support/schema.ts';
import { staticContext } from '../context.ts';
import { toolSpecs, withTools } from '../tools.ts';
import { coerceToSchema } from './coerce.ts';
import { withRequest } from './request.ts';

const NO_PROMPT_HINT =
  ', or a prompt, question or messages column that is not empty (field_map and prompt_template read other columns)';

/** The server that a relay or an agent hands its rows on to. */
export function nextInLine(node: ServerNode): Ref | undefined {
  const key = { environment_servers: 'agent_server', responses_api_agents: 'resources_server' }[node.type as string];
  const ref = key && node.config[key];
  return isObject(ref) ? (ref as unknown as Ref) : undefined;
}

/**
 * Brings rows into the form that a server takes, and checks them. It needs no server to be running. A prepared row
 * is frozen and remembered, so that repeats and in-process links never check it again.
 */
export class RowPreparer {
  readonly #prepared = new Map<string, WeakSet<object>>();
  readonly #contexts = new Map<string, RowContext<never>>();

  constructor(private readonly graph: Graph) {
    for (const node of graph.servers.values()) {
      this.#prepared.set(node.name, new WeakSet());
      const prepareFor = (ref: Ref, row: Fields): Row => this.prepare(ref.name, row);
      this.#contexts.set(node.name, { ...staticContext(node, graph.log), prepareFor });
    }
  }

  /** Throws `BadRow`. With `promptless`, as for `/verify`, a row may lack a request to the model. */
  prepare(server: string, record: Fields, promptless = false): Row {
    const prepared = this.#prepared.get(server) as WeakSet<object>;
    if (prepared.has(record)) return record as Row;
    try {
      const row = deepFreeze(this.#shape(this.graph.servers.get(server) as ServerNode, unmarked(record), promptless));
      prepared.add(row);
      return row;
    } catch (error) {
      throw error instanceof BadRow ? error : new BadRow(`${server} could not read the row: ${messageOf(error)}`);
    }
  }

  #shape(node: ServerNode, record: Fields, promptless: boolean): Row {
    const definition = node.definition as ResourcesDefinition | AgentDefinition | undefined;
    const context = this.#contexts.get(node.name) as RowContext<never>;
    const next = nextInLine(node);
    let row = definition?.task ? coerceToSchema(record, definition.task) : record;
    row = definition?.prepare?.(row, context) ?? row;
    row = next ? this.prepare(next.name, row, promptless) : this.#withRequest(row, definition, promptless);
    if (definition?.task) demand(definition.task, row);
    definition?.checkTask?.(row as Row, context);
    return row as Row;
  }

  #withRequest(
    record: Fields,
    definition: ResourcesDefinition | AgentDefinition | undefined,
    promptless: boolean,
  ): Row {
    let row = withRequest(record) as Row;
    if (promptless && !row.responses_create_params) row = { ...row, responses_create_params: { input: [] } };
    const problems = checkSchema(ROW_SCHEMA, row);
    if (problems.length > 0) throw new Misshapen(problems, row.responses_create_params ? '' : NO_PROMPT_HINT);
    // A server that finds its tools offers them all when an episode begins.
    if (definition?.type !== 'resources_servers' || definition.findTools) return row;
    return row.responses_create_params.tools ? row : withTools(row, toolSpecs(definition.tools));
  }
}
