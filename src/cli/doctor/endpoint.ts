import { type Api, hintsAtOtherApi } from '../../models/api.ts';
import { type Fault, NO_ROUTE } from '../../models/faults.ts';
import { PROVIDERS, providerAt } from '../../models/providers.ts';
import { BaseUrl } from '../../support/http/url.ts';
import { suggest } from '../../support/nearest.ts';
import { Features } from './features.ts';
import { absent, type Check, type Diagnosis, failed, passed, warned } from './finding.ts';
import { Prober, type Target } from './prober.ts';

const NAMES = { responses: 'Responses', chat: 'Chat' } as const;
const LISTING_WAIT_S = 7;
const MOST_NAMES = 10;

const refusesKey = ({ message }: Fault): boolean =>
  message.includes('The key was refused') || /^answered 40[13]/.test(message);

function fixFor(fault: Fault, url: BaseUrl): string {
  if (fault.kind === NO_ROUTE)
    return `check the base URL${/\/v\d/.test(url.prefix) ? '' : `; did you mean ${url.show('v1')}?`}`;
  if (fault.kind === 'provider_quota_exhausted') return 'add credit, or wait for the quota';
  if (fault.kind === 'transport_unreachable') return "check the endpoint's load and log, or raise timeout_s";
  return fault.retry ? "try again, and read the endpoint's log" : "check the model's name, and any extra_body";
}

function listing(model: string, listed: readonly string[] | undefined, works: boolean): Check {
  if (!listed) return absent('model', `${model}; the endpoint has no list of models`);
  if (listed.includes(model)) {
    const others = listed.filter((name) => name !== model);
    const shown = [...others.slice(0, MOST_NAMES), ...(others.length > MOST_NAMES ? ['…'] : [])].join(', ');
    return passed('model', `${model} is listed, ${shown ? `beside ${shown}` : 'and no other'}`);
  }
  const detail = `${model} is not listed${works ? ', though requests for it are answered' : ''}`;
  return warned('model', detail, suggest(model, listed));
}

async function probe(prober: Prober): Promise<Check[]> {
  const { url, target } = prober;
  const list = await prober.ask(
    async (client) => (await client.models.list()).data.map(({ id }) => id),
    target.probe_timeout_s ?? LISTING_WAIT_S,
  );
  if (list.fault?.kind === 'transport_unreachable') {
    return [failed('reachable', list.fault.message, 'start the endpoint, or check its host, its port and any proxy')];
  }
  const checks = [passed('reachable', 'it answers')];
  const refused = (fault: Fault): Check[] => [
    ...checks,
    failed('key', fault.message, 'give a key with access to this model (for the policy: --model-api-key)'),
  ];
  const model = target.model ?? list.value?.[0];
  if (!model) {
    if (list.fault && refusesKey(list.fault)) return refused(list.fault);
    const fix = `name one with --model${list.fault ? `, or ${fixFor(list.fault, url)}` : ''}`;
    return [...checks, failed('model', 'the endpoint lists none', fix)];
  }

  const features = new Features(prober, model);
  const outcomes = { responses: await features.generate('responses'), chat: await features.generate('chat') };
  const { api: chosen = 'auto' } = target;
  const provider = target.provider ?? providerAt(url.hostname) ?? prober.provider;
  if (provider) checks.push(passed('provider', provider));
  const prefer = provider && PROVIDERS[provider].prefersChat ? 'chat' : (target.prefer ?? 'responses');
  const other: Api = prefer === 'chat' ? 'responses' : 'chat';
  // As in a run, `auto` moves on only from an API that is absent, and not from one that fails.
  const { fault: first } = outcomes[prefer];
  const lacking = first?.kind === NO_ROUTE || (first && !outcomes[other].fault && hintsAtOtherApi(prefer, first));
  const used = chosen !== 'auto' ? chosen : lacking ? other : prefer;
  const outcome = outcomes[used];
  if (outcome.fault && refusesKey(outcome.fault)) return refused(outcome.fault);
  const working = (['responses', 'chat'] as const).find((api) => !outcomes[api].fault);
  if (working) checks.push(passed('key', target.apiKey ? 'accepted' : 'none is needed'));
  checks.push(listing(model, list.value, working !== undefined));
  for (const api of ['responses', 'chat'] as const) {
    const { fault } = outcomes[api];
    if (!fault) checks.push(passed(NAMES[api], api === used ? 'works, and a run would use it' : 'works'));
    else if (api !== used) checks.push(absent(NAMES[api], fault.message));
    else
      checks.push(
        failed(NAMES[api], fault.message, working ? `set api: ${working} on the model server` : fixFor(fault, url)),
      );
  }
  if (outcome.fault) return checks;
  return [
    ...checks,
    ...(await features.describe(used)),
    passed('latency', `${Math.round(outcome.ms)} ms for a short reply`),
  ];
}

/** Probes one base URL of a model server. */
export async function diagnoseEndpoint(server: string, base: string, target: Target): Promise<Diagnosis> {
  const prober = new Prober(new BaseUrl(base, target.query), target);
  try {
    return { server, target: prober.url.show(), checks: await probe(prober) };
  } finally {
    await prober.close();
  }
}
