/** Carries a `Call` across HTTP. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Call } from '../../contract/links.ts';

const ID = 'x-ng-rollout-id';
const TIME_LEFT = 'x-ng-time-left-ms';
const PREFILL = 'x-ng-prefill';
const LABELS = 'x-ng-labels';
/** On a reply: the model calls that it took. */
export const USAGE_HEADER = 'x-ng-usage';

export function callHeaders({ id, deadline, labels, prefill }: Call): Record<string, string> {
  return {
    [ID]: id,
    ...(deadline && { [TIME_LEFT]: String(deadline - Date.now()) }),
    ...(prefill && { [PREFILL]: encodeURIComponent(prefill) }),
    ...(labels && { [LABELS]: labels.map(encodeURIComponent).join() }),
  };
}

export function callFields(
  headers: IncomingHttpHeaders,
): Partial<Pick<Call, 'id' | 'deadline' | 'labels' | 'prefill'>> {
  const [id, left, labels] = [headers[ID], Number(headers[TIME_LEFT]), headers[LABELS]];
  return {
    ...(id && { id: String(id) }),
    ...(left > 0 && { deadline: Date.now() + left }),
    ...(headers[PREFILL] && { prefill: decodeURIComponent(String(headers[PREFILL])) }),
    ...(labels && { labels: String(labels).split(',').map(decodeURIComponent) }),
  };
}
