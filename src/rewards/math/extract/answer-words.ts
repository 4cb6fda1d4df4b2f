/** The word "answer" in the languages of NeMo RL's multilingual verifier. */
const TRANSLATIONS = [
  'الإجابة|الجواب|إجابة|الإجابة النهائية|الإجابة الصحيحة|الإجابة الصحيحة هي|الإجابة هي|الجواب النهائي',
  'উত্তর',
  '答案|答|答复|答曰',
  'Réponse|Antwort|उत्तर',
  'Jawaban|Risposta',
  '答え|回答|解答',
  '답변|정답|답',
  'Resposta|Respuesta|Jibu',
  'Idahun|Ìdáhùn|Idáhùn|Àmọ̀nà|Àdáhùn|Ànúgọ|Àṣàyàn',
]
  .flatMap((words) => words.split('|'))
  .flatMap((word) => [word.normalize('NFC'), word.normalize('NFD')]);

const words = (latin: boolean): string =>
  [...new Set(TRANSLATIONS)].filter((word) => /^[A-Za-zÀ-ÿ]/.test(word) === latin).join('|');

/**
 * A pattern for a translated answer word with its colon. A Latin word may not be the tail of another word, and the
 * Bengali visarga does the work of a colon.
 */
export const TRANSLATED_MARKER = `(?:(?<![A-Za-zÀ-ÿ])(?:${words(true)})|${words(false)})[*_ \\t\\u00a0]{0,20}[:：]|উত্তরঃ`;
