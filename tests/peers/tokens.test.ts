import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { hubFile } from '../../src/support/hub/download.ts';
import { folder, mock, ng } from '../helpers/harness.ts';
import { anyMove } from '../trainers/support.ts';
import { askPython, atroposPython, TOKENIZER } from './support/atropos.ts';

const SCRIPT = `
import itertools, json, sys
from transformers import AutoTokenizer
folder, chats = json.load(sys.stdin)
tokenizer = AutoTokenizer.from_pretrained(folder)
def check(messages, mask):
    runs = [list(ids) for kept, ids in itertools.groupby(mask, lambda id: id != -100) if kept]
    tokens = tokenizer.apply_chat_template(messages, tokenize=True, return_dict=True)["input_ids"]
    return {"tokens": tokens, "trained": [tokenizer.decode(ids, clean_up_tokenization_spaces=False) for ids in runs]}
print(json.dumps([check(*chat) for chat in chats]))
`;

const REPLIES = [
  'So 12345 + 0.5 = \\boxed{\\frac{24691}{2}}.',
  ' A leading space, and trailing ones.  ',
  "Ünï çödé: 数学 🧮👩‍🔬, it's DON'T\r\n\ttabs\n\n\nlines\n",
  '<think>\nHm.\n</think>\n\ndef f(x):\n    return x  # ½ ٣',
];

test("our tokens are those of transformers, and the masks are the policy's replies", async () => {
  const model = await mock((request, count) => {
    if (request.text.includes('[[YES]]')) return '[[YES]]';
    return request.text.includes("Rubik's") ? anyMove(request, count) : REPLIES[count % REPLIES.length];
  });
  const files = folder();
  const runs = {
    math: [],
    multichallenge: [],
    rubiks_cube: ['--env.max_steps', '3'],
    simulated_user: [],
  };
  const chats = [];
  for (const [name, flags] of Object.entries(runs)) {
    const common = `--env.tokenizer_name ${TOKENIZER} --env.total_steps 4 --env.group_size 4 --env.data_path_to_save_groups ${name}.jsonl`;
    const args = ['atropos', 'process', `configs/${name}.yaml`, ...model.flags, ...common.split(' '), ...flags];
    expect(await ng(args, { cwd: files.path() })).toMatchObject({ code: 0 });
    for (const { tokens, masks, messages } of files.rows(`${name}.jsonl`)) {
      chats.push(...tokens.map((ids, at) => ({ name, ids, mask: masks[at], messages: messages[at] })));
    }
  }
  const path = dirname(await hubFile({ repo: TOKENIZER, file: 'tokenizer.json', kind: 'model' }));
  const theirs = await askPython(await atroposPython(), SCRIPT, [path, chats.map((c) => [c.messages, c.mask])]);
  expect(theirs).toHaveLength(64);
  for (const [at, { name, ids, messages }] of chats.entries()) {
    const said = messages.filter(({ role }) => role === 'assistant').map(({ content }) => `${content}<|im_end|>`);
    // Elsewhere the earlier assistant turns belong to the prompt.
    const trained = name === 'simulated_user' ? said : said.slice(-1);
    expect(theirs[at]).toEqual({ tokens: ids, trained });
  }
  expect(theirs.some(({ trained }) => trained.length > 1)).toBe(true);
});
