/**
 * A text without what differs when two people type it: letter case, spacing and Unicode's variants.
 * @example spellingOf(' Linear  ALGEBRA') // 'linear algebra'
 */
export const spellingOf = (text: string): string => text.normalize('NFKC').trim().replace(/\s+/g, ' ').toLowerCase();
