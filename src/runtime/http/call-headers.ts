/** Carries a `Call` across HTTP. */
import type { IncomingHttpHeaders } from 'node:http';
import type { Call } from '../../contract/links.ts';

export const ID_HEADER = 'x-ng-rollout-id';
const TIME_LEFT = 'x-ng-time-left-ms';
const PREFILL = 'x-ng-prefill';
const LABELS = 'x-ng-labels';
const GROUP = 'x-ng-group';
/**
 * On our servers' replies to seeding: `open` if there is a session to close, else `none`. Upstream's have neither.
 * On a request: `open`, from a caller that will close its session itself.
 */
export const SESSION_HEADER = 'x-ng-session';
/** On a tool's reply: `text` or `parts`, where the body is not a JSON result. */
export const OUTPUT_HEADER = 'x-ng-tool-output';
/** On a reply: the model calls that it took. */
export const USAGE_HEADER = 'x-ng-usage';
/** On a reply: the failure that it stands for. A Python server's client notes it, whatever becomes of the body. */
export const FAILURE_HEADER = 'x-ng-failure';

export function callHeaders({ id, deadline, labels, prefill, group }: Call): Record<string, string> {
  return {
    [ID_HEADER]: id,
    ...(deadline && { [TIME_LEFT]: String(deadline - Date.now()) }),
    ...(prefill && { [PREFILL]: encodeURIComponent(prefill) }),
    ...(group && { [GROUP]: `${group.id} ${group.index}/${group.size}` }),
    ...(labels && { [LABELS]: labels.map(encodeURIComponent).join() }),
  };
}

export function callFields(
  headers: IncomingHttpHeaders,
): Partial<Pick<Call, 'id' | 'deadline' | 'labels' | 'prefill' | 'group'>> {
  const [id, left, labels] = [headers[ID_HEADER], Number(headers[TIME_LEFT]), headers[LABELS]];
  const [, group, index, size] = /^(\S+) (\d{1,6})\/(\d{1,6})$/.exec(String(headers[GROUP])) ?? [];
  return {
    ...(group && Number(index) < Number(size) && { group: { id: group, index: Number(index), size: Number(size) } }),
    ...(id && { id: String(id) }),
    ...(left > 0 && { deadline: Date.now() + left }),
    ...(headers[PREFILL] && { prefill: decodeURIComponent(String(headers[PREFILL])) }),
    ...(labels && { labels: String(labels).split(',').map(decodeURIComponent) }),
  };
}
