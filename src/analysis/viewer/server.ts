import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import express, { type ErrorRequestHandler, type Request, type Response, type Router } from 'express';
import { UsageError } from '../../contract/failure.ts';
import { stringifyJson } from '../../contract/json.ts';
import { guard } from '../../runtime/http/guard.ts';
import { type Listener, listen } from '../../support/http/listen.ts';
import { builtFile } from '../../support/paths.ts';
import { readRow } from '../run.ts';
import { board, compare } from './across-runs.ts';
import type { Pending } from './api.ts';
import type { FollowedRun } from './followed.ts';
import { type Job, Jobs } from './jobs.ts';
import { marksOf, saveLabel } from './marks.ts';
import { OpenRuns } from './open-runs.ts';
import { Refusal } from './refusal.ts';
import { rolloutView } from './rollout.ts';
import { type Source, tablePage } from './table.ts';

const HOST = '127.0.0.1';
/** The first that is free, so that links keep working from one start to the next. */
const USUAL_PORTS = [...Array.from({ length: 20 }, (_, at) => 11_500 + at), 0];
/** How long a request waits for reading to end, before it answers with what there is. */
const PATIENCE_MS = 50;
const PENDING: Pending = { pending: true };

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
    "require-trusted-types-for 'script'; trusted-types 'none'",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'cache-control': 'no-cache',
};

const briefly = (work: Promise<void>): Promise<void> => Promise.race([work, delay(PATIENCE_MS)]);
const queryOf = ({ url }: Request): URLSearchParams => new URL(url, `http://${HOST}`).searchParams;

const sourceOf = async ({ path, contents, partial }: FollowedRun): Promise<Source | undefined> =>
  contents && { contents, marks: await marksOf(path, contents), reading: partial };

async function answerWith(job: Readonly<Job<unknown>>, response: Response): Promise<void> {
  await briefly(job.finished);
  if (job.outcome instanceof Refusal) throw job.outcome;
  response.status(job.outcome ? 200 : 202).json(job.outcome ?? PENDING);
}

function api(openRuns: OpenRuns): Router {
  const router = express.Router();
  const [comparisons, boards] = [new Jobs(compare), new Jobs(board)];
  const known = (id: unknown): FollowedRun => {
    const run = openRuns.runs.find((each) => each.id === id);
    if (!run) throw new Refusal(404, 'this run is not among those that ng view was given');
    return run;
  };
  /** A route about one run, which is first brought up to date. Without an answer yet, it is pending. */
  const aboutRun = (
    method: 'get' | 'post',
    route: string,
    answer: (run: FollowedRun, request: Request) => unknown,
  ): void => {
    router[method](`/runs/:id${route}`, async (request, response) => {
      const run = known(request.params.id);
      const reading = run.refresh();
      if (!run.partial || !run.contents?.version) await briefly(reading);
      if (!run.contents && !run.partial) throw new Refusal(410, run.card().notices.join('; '));
      const body = await answer(run, request);
      if (body === undefined && !run.partial) throw new Refusal(404, `${run.name} has no such rollout`);
      response.status(body === undefined ? 202 : 200).json(body ?? PENDING);
    });
  };

  router.get('/runs', async (_request, response) => {
    await openRuns.discover();
    await briefly(openRuns.sweep());
    response.json(openRuns.runs.map((run) => run.card()).sort((a, b) => b.date - a.date));
  });
  aboutRun('get', '', (run) => run.view());
  aboutRun('get', '/rollouts', async (run, request) => {
    const source = await sourceOf(run);
    return source && tablePage(source, queryOf(request));
  });
  aboutRun('get', '/rollouts/:key', async (run, request) => {
    const source = await sourceOf(run);
    const entry = source?.contents.find(String(request.params.key));
    return source && entry && rolloutView(source, entry, queryOf(request));
  });
  aboutRun('get', '/rollouts/:key/row', ({ contents }, request) => {
    const entry = contents?.find(String(request.params.key));
    return entry && { text: stringifyJson(readRow(entry), 2) };
  });
  router.use(express.json({ limit: '4kb' }));
  aboutRun('post', '/rollouts/:key/labels', ({ contents, path }, request) => {
    const entry = contents?.find(String(request.params.key));
    if (!contents || !entry) throw new Refusal(404, 'the label was not saved, since this rollout is not in the run');
    saveLabel(path, contents, entry, request.body);
    return { saved: true };
  });
  router.get('/compare/:a/:b', ({ params }, response) =>
    answerWith(comparisons.of([known(params.a), known(params.b)]), response),
  );
  router.get('/board', async (_request, response) => {
    await openRuns.discover();
    await answerWith(boards.of(openRuns.runs.toSorted((a, b) => a.name.localeCompare(b.name))), response);
  });
  return router;
}

const refuse: ErrorRequestHandler = (
  { status = 500, message }: Error & { status?: number },
  _request,
  response,
  _next,
) => {
  response.status(status).json({ error: { message } });
};

/**
 * Serves the viewer on loopback for some runs, or folders of them. Throws `UsageError` for a path that is neither.
 * @example const { url, close } = await startViewer(['results']);
 */
export async function startViewer(
  paths: readonly string[],
  port?: number,
): Promise<Listener & { readonly runs: number }> {
  const page = builtFile('viewer');
  if (!existsSync(join(page, 'index.html'))) throw new UsageError(`${page} is missing; run \`npm run build\``);
  const openRuns = await OpenRuns.open(paths);
  const app = express()
    .disable('x-powered-by')
    .use((_request, response, next) => {
      response.set(HEADERS);
      next();
    })
    // With no token, whatever NG_AUTH_TOKEN says: a browser could not send it.
    .use(guard(HOST, { allowed_hosts: [] }, ''))
    .use('/api', api(openRuns))
    .use(express.static(page, { cacheControl: false }))
    .use(() => {
      throw new Refusal(404, 'there is no such page');
    })
    .use(refuse);
  return {
    ...(await listen(app, HOST, port === undefined ? USUAL_PORTS : [port], '--port')),
    runs: openRuns.runs.length,
  };
}
