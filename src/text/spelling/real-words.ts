let english: Promise<(word: string) => boolean> | undefined;

async function load(): Promise<(word: string) => boolean> {
  const [{ default: nspell }, { default: files }] = await Promise.all([import('nspell'), import('dictionary-en')]);
  const checker = nspell(Buffer.from(files.aff), Buffer.from(files.dic));
  // In capitals, a word matches names and acronyms as well as common words.
  return (word) => checker.correct(word.toUpperCase());
}

/** Whether a folded word is an English word or name. The list is read when it is first needed. */
export async function isEnglish(word: string): Promise<boolean> {
  english ??= load();
  return (await english)(word);
}
