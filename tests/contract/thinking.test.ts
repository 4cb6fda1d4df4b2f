import { expect, test } from 'vitest';
import { splitThinking } from '../../src/contract/thinking.ts';

const FINAL = '<|end|><|start|>assistant<|channel|>final<|message|>';
const THOUGHT = 'So the answer is 41.';

test.each([
  ['<think>', '</think>', ''],
  ['<THINKING>', '</THINKING>', ''],
  ['<seed:think>', '</seed:think>', ''],
  ['<|channel|>analysis<|message|>', FINAL, '<|return|>'],
  ['<|start|>assistant<|channel|>analysis<|message|>', FINAL, '<|end|>'],
  ['analysis<|message|>', FINAL, ''],
  ['<|channel|>commentary to=functions.f <|constrain|>json<|message|>', FINAL, ''],
  ['<|channel|>analysis<|message|>', '<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>', ''],
  ['analysis', 'assistantfinal', ''],
  ['[THINK]', '[/THINK]', ''],
  ['◁think▷', '◁/think▷', ''],
  ['<|START_THINKING|>', '<|END_THINKING|><|START_RESPONSE|>', '<|END_RESPONSE|>'],
  ['<|channel>thought\n', '<channel|>', ''],
  ['<|begin_of_thought|>', '<|end_of_thought|><|begin_of_solution|>', '<|end_of_solution|>'],
  ['<thought>', '</thought>', ''],
])('after %s comes thinking, and the answer only after %s', (open, close, end) => {
  expect(splitThinking(`${open}${THOUGHT}${close}42${end}`)).toEqual({ thinking: THOUGHT, answer: '42' });
  expect(splitThinking(`${open}${THOUGHT}`)).toEqual({ thinking: THOUGHT, answer: '' });
});

test.each([
  [`${THOUGHT}</think>42`, '42'],
  [`${THOUGHT}[/THINK]42`, '42'],
  [`${THOUGHT}${FINAL}42`, '42'],
  ['<|channel|>final<|message|>42', '42'],
  [`<|channel|>analysis<|message|>${THOUGHT}<|end|><|start|>assistant<|channel|>fin`, ''],
  [`<|channel|>analysis<|message|>Close with </think> 41${FINAL}42`, '42'],
  ['<think>Close with [/THINK] 41', ''],
  ['<think>hmm</think>Mistral writes [THINK] first', 'Mistral writes [THINK] first'],
])('the answer in %j is %j', (text, answer) => expect(splitThinking(text).answer).toBe(answer));

test.each(['1 < 2', '[think] again', '<note><thought>x</thought></note>', 'analysis shows 42', 'analysisResult = 42'])(
  '%j is all answer',
  (text) => expect(splitThinking(text)).toEqual({ thinking: '', answer: text }),
);
