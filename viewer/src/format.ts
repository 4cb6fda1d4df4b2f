import type { Estimate } from '../../src/analysis/viewer/api.ts';

const NONE = '–';
const minus = (text: string): string => text.replace(/^-(?=.*[1-9])/, '−').replace(/^-/, '');

export const count: (value: number) => string = new Intl.NumberFormat('en-US').format;
export const compact: (value: number) => string = new Intl.NumberFormat('en-US', { notation: 'compact' }).format;
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

/** Only all is 100%, and only none is 0%. */
export function percent(share: number): string {
  const whole = Math.round(share * 100);
  return share > 0 && whole === 0 ? '<1%' : share < 1 && whole === 100 ? '>99%' : `${whole}%`;
}

export const fixed = (value: number | null | undefined, digits = 3): string =>
  value === null || value === undefined ? NONE : minus(value.toFixed(digits));

/** Short, but a reward that is not 0 or 1 never reads as either. */
export function short(value: number): string {
  const rounded = Number(value.toFixed(2));
  if (rounded === value || !Number.isInteger(rounded)) return minus(String(rounded));
  return minus(String(Number(value.toPrecision(rounded === 0 ? 2 : 7))));
}

export const signed = (value: number): string => (value > 0 ? `+${fixed(value)}` : fixed(value));

export const interval = (ci95: Estimate['ci95'], show: (value: number) => string = fixed): string =>
  ci95 ? `${show(ci95[0])} to ${show(ci95[1])}` : 'no interval';

export const when = (time: number): string =>
  time ? new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }) : NONE;

export const toneOf = (reward: number): string => (reward >= 1 ? 'good' : reward <= 0 ? 'bad' : 'part');
