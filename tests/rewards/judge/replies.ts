import { readFileSync } from 'node:fs';
import { Labels, type VerdictRule } from '../../../src/rewards/judge/labels.ts';

const YES_OR_NO = new Labels(['[[YES]]', '[[NO]]']);
const EQUAL_OR_NOT = new Labels(['[[A=B]]', '[[A!=B]]']);
const WORDS = new Labels(['CORRECT', 'INCORRECT']);

export interface ReadReply {
  readonly text: string;
  /** YES, NO, or - for no verdict. */
  readonly expected: string;
  readonly read: string;
}

/** Each reply of a file in fixtures/judge-replies, with the verdict that a rule reads in it. */
export function readReplies(name: string, rule: VerdictRule): ReadReply[] {
  const file = readFileSync(new URL(`../../fixtures/judge-replies/${name}.txt`, import.meta.url), 'utf8');
  return [...file.matchAll(/^(YES|NO|-) (words: )?(.*)$/gm)].map(([, expected = '', words, written = '']) => {
    const text = written.replaceAll('\\n', '\n').replaceAll('\\r', '\r');
    const labels = words ? WORDS : text.includes('=B]]') ? EQUAL_OR_NOT : YES_OR_NO;
    return { text, expected, read: ['YES', 'NO'][labels.read(text, labels === YES_OR_NO, rule) ?? 2] ?? '-' };
  });
}
