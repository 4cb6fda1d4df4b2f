// Has code_gen score a submission again and again, 256 at a time: `code-submissions.mjs SUBMISSION.json COUNT`.
// It prints the rewards. A submission with `codes` takes them in turn.
import { readFileSync } from 'node:fs';
import pLimit from 'p-limit';

const { open } = await import(new URL('../dist/src/run.js', import.meta.url).href);
const [file = '', count] = process.argv.slice(2);
const { code, codes = [code], unit_tests, overrides } = JSON.parse(readFileSync(file, 'utf8'));
const gym = await open({ configs: ['resources_servers/code_gen/configs/code_gen.yaml'], overrides });
const rewards = await pLimit(256).map(Array(Number(count)).keys(), async (at) => {
  const reply = `\`\`\`python\n${codes[at % codes.length]}\n\`\`\``;
  return (await gym.score({ verifier_metadata: { unit_tests } }, reply)).reward;
});
await gym.close();
console.log(JSON.stringify(rewards));
