import { readFileSync } from 'node:fs';
import { agentBlock } from './harness.ts';

/** The files of a user's own stateful server, to put beside a config. */
export const counterFiles = {
  'counter/app.ts': readFileSync(new URL('../fixtures/counter/app.ts', import.meta.url), 'utf8'),
};

export const counterConfig = (server = {}, agent = {}) => ({
  counter: { resources_servers: { counter: { entrypoint: 'app.ts', ...server } } },
  agent: agentBlock('counter', agent),
});

/** A task whose prompt is a script for `playScript`: one reply a turn. */
export const counterTask = (goal, ...replies) => ({ start: 0, goal, prompt: JSON.stringify(replies) });

export const calling = (name, args = {}) => ({ tool_calls: [{ name, arguments: args }] });

/** A policy that gives the replies which its prompt lists, then "done". */
export const playScript = ({ items, turn }) => JSON.parse(items[0].content)[turn - 1] ?? 'done';
