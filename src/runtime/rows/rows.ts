import type { Graph, ServerNode } from '../../config/graph.ts';
import type { AgentDefinition, ResourcesDefinition, RowContext } from '../../contract/define.ts';
import { BadRow, messageOf } from '../../contract/failure.ts';
import { deepFreeze, isObject } from '../../contract/json.ts';
import { Misshapen } from '../../contract/misshapen.ts';
import type { Ref } from '../../contract/refs.ts';
import { unmarked } from '../../contract/rollout.ts';
import { ROW_SCHEMA } from '../../contract/schemas.ts';
import type { Columns, Shape } from '../../contract/shape.ts';
import type { Fields, Row } from '../../contract/wire.ts';
import { checkSchema, demand } from '../../support/schema.ts';
import { staticContext } from '../context.ts';
import { toolSpecs, withTools } from '../tools.ts';
import { coerceToSchema } from './coerce.ts';
import { withImages } from './images.ts';
import { withRequest } from './request.ts';

const NO_PROMPT_HINT =
  ', or a prompt, question or messages column that is not empty (field_map and prompt_template read other columns)';

/** The server that a relay or an agent hands its rows on to. */
export function nextInLine(node: ServerNode): Ref | undefined {
  const key = { environment_servers: 'agent_server', responses_api_agents: 'resources_server' }[node.type as string];
  const ref = key && node.config[key];
  return isObject(ref) ? (ref as unknown as Ref) : undefined;
}

/** The shape that a row has for a server. */
export interface Fit {
  readonly shape: Shape<RowContext<never>>;
  readonly columns: Columns;
  readonly context: RowContext<never>;
}

/** Where a row is from, if that is a file. */
export interface Origin {
  /** Where the paths of its images start. */
  readonly folder?: string;
  /** Its request was made of its columns, as by a template. */
  readonly built?: boolean;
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
  prepare(server: string, record: Fields, promptless = false, origin: Origin = {}): Row {
    const prepared = this.#prepared.get(server) as WeakSet<object>;
    if (prepared.has(record)) return record as Row;
    try {
      const node = this.graph.servers.get(server) as ServerNode;
      const row = deepFreeze(this.#shape(node, unmarked(record), promptless, origin));
      prepared.add(row);
      return row;
    } catch (error) {
      throw error instanceof BadRow ? error : new BadRow(`${server} could not read the row: ${messageOf(error)}`);
    }
  }

  /** The first shape that fits a row, among a server's own and then those of the servers that it hands its rows to. */
  fitOf(server: string, row: Fields): Fit | undefined {
    const node = this.graph.servers.get(server) as ServerNode;
    const next = nextInLine(node);
    return this.#ownFit(node, row) ?? (next && this.fitOf(next.name, row));
  }

  #ownFit({ name, definition }: ServerNode, row: Fields): Fit | undefined {
    for (const shape of (definition as ResourcesDefinition | undefined)?.shapes ?? []) {
      const columns = shape.columns(row);
      if (columns) return { shape, columns, context: this.#contexts.get(name) as RowContext<never> };
    }
    return undefined;
  }

  #shape(node: ServerNode, record: Fields, promptless: boolean, origin: Origin): Row {
    const definition = node.definition as ResourcesDefinition | AgentDefinition | undefined;
    const context = this.#contexts.get(node.name) as RowContext<never>;
    const next = nextInLine(node);
    const fit = this.#ownFit(node, record);
    let row = fit?.shape.read?.(record, fit.columns, context) ?? record;
    row = definition?.task ? coerceToSchema(row, definition.task) : row;
    row = definition?.prepare?.(row, context) ?? row;
    const built = origin.built || !record.responses_create_params;
    if (next) row = this.prepare(next.name, row, promptless, { ...origin, built });
    else
      row = this.#checked(this.#withImages(withRequest(row), { ...origin, built }, promptless), definition, promptless);
    if (definition?.task) demand(definition.task, row);
    definition?.checkTask?.(row as Row, context);
    return row as Row;
  }

  #withImages(row: Fields, { built = false, folder }: Origin, promptless: boolean): Fields {
    try {
      return withImages(row, { built, folder, columns: this.graph.settings.image_columns });
    } catch (error) {
      // The answer was made elsewhere, and most verifiers need no image.
      if (!promptless || !(error instanceof BadRow)) throw error;
      this.graph.log.warnOnce('a row that is only scored has an image that is no URL, so no judge can be shown it');
      return row;
    }
  }

  #checked(record: Fields, definition: ResourcesDefinition | AgentDefinition | undefined, promptless: boolean): Row {
    let row = record as Row;
    if (promptless && !row.responses_create_params) row = { ...row, responses_create_params: { input: [] } };
    const problems = checkSchema(ROW_SCHEMA, row);
    if (problems.length > 0) throw new Misshapen(problems, row.responses_create_params ? '' : NO_PROMPT_HINT);
    // A server that finds its tools offers them all when an episode begins.
    if (definition?.type !== 'resources_servers' || definition.findTools) return row;
    return row.responses_create_params.tools ? row : withTools(row, toolSpecs(definition.tools));
  }
}
