import type { ConfigProblem } from '../../contract/define.ts';
import { messageOf } from '../../contract/failure.ts';
import { compileTemplate, type Template } from '../../support/template.ts';
import type { VerdictFormat } from './labels.ts';

/** What a judge is asked, and how it answers. */
export interface Question {
  readonly template: Template;
  /** The placeholder for the policy's text, from which any verdict is taken out. */
  readonly answer: string;
  readonly labels: VerdictFormat;
  /** In place of `judge_system_message`. */
  readonly system?: string | null;
  /** The first label means yes and the second no, so a bare yes or no counts too. */
  readonly yesOrNo?: boolean;
  /** The label that stands for no verdict under `on_no_verdict`. Without it, the ruling then has none. */
  readonly fallback?: number;
}

/** A template's placeholders. The first is the one for the policy's text. */
export type Placeholders = readonly [answer: string, ...others: string[]];

/** Throws if the text has an unknown placeholder, or would not show the judge the answer. */
export function templateFor(text: string, names: Placeholders): Pick<Question, 'template' | 'answer'> {
  const [template, [answer]] = [compileTemplate(text, names), names];
  if (!template.names.has(answer)) throw new Error(`has no {${answer}}, so the judge would not see the answer; add it`);
  return { template, answer };
}

/** What is wrong with the template at a key, if it is set. */
export function checkTemplate(key: string, text: string | null | undefined, names: Placeholders): ConfigProblem[] {
  try {
    if (text) templateFor(text, names);
    return [];
  } catch (error) {
    return [{ key, message: messageOf(error) }];
  }
}

/** A label as a template must write it. */
export const literal = (text: string): string => text.replace(/[{}]/g, '$&$&');
