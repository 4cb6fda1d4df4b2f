import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { agentBlock } from './harness.ts';

const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}/app.ts`, import.meta.url));

/** A server whose sessions are live, and write their lives to the `ledger` file. */
export const liveConfig = (ledger, server = {}, agent = {}) => ({
  live: { resources_servers: { live: { entrypoint: fixture('live'), ledger, coins: { dime: 10 }, ...server } } },
  live_agent: agentBlock('live', agent),
});

/** Its prompt is a script for `playScript`. The label finds its sessions in the ledger. */
export const liveTask = (label, goal, ...replies) => ({ label, goal, prompt: JSON.stringify(replies) });

export function eventsIn(ledger, label) {
  const lines = existsSync(ledger) ? readFileSync(ledger, 'utf8').split('\n').filter(Boolean) : [];
  return lines.map((line) => JSON.parse(line)).filter((entry) => label === undefined || entry.label === label);
}

/** The events of each session, such as `open,close`. */
export function livesIn(ledger, label) {
  const lives = new Map();
  for (const { id, event } of eventsIn(ledger, label)) lives.set(id, [...(lives.get(id) ?? []), event]);
  return [...lives.values()].map(String);
}

export function mostOpenAtOnce(ledger, label) {
  let open = 0;
  return Math.max(...eventsIn(ledger, label).map(({ event }) => (open += event === 'open' ? 1 : -1)));
}

/** A server that scores whole groups. */
export const rankedConfig = (server = {}, agent = {}) => ({
  ranked: { resources_servers: { ranked: { entrypoint: fixture('ranked'), ...server } } },
  ranked_agent: agentBlock('ranked', agent),
});

/** Each of these verdicts was given against exactly these members. */
export function expectOneGroup(verdicts, size) {
  const worths = verdicts.map(({ worth }) => worth).sort((a, b) => a - b);
  expect(worths).toHaveLength(size);
  const mean = worths.reduce((sum, worth) => sum + worth) / size;
  for (const { reward, worth, rivals } of verdicts) {
    expect(rivals).toEqual(worths);
    expect(reward).toBeCloseTo(worth - mean, 9);
  }
}

export function expectWholeGroups(rows, tasks, size) {
  expect(rows).toHaveLength(tasks * size);
  for (let task = 0; task < tasks; task++) {
    const members = rows.filter((row) => row._ng_task_index === task);
    expectOneGroup(members, size);
  }
}

export const verdictsOf = (episodes) => episodes.map(({ traces: [{ reward, result }] }) => ({ reward, ...result }));
