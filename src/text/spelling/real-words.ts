let english: Promise<(word: string) => boolean> | undefined;

async function load(): Promise<(word: string) => boolean> {
  const [{ default: nspell }, { default: files }] = await Promise.all([import('nspell'), import('dictionary-en')]);
  const dic = Buffer.from(files.dic);
  const checker = nspell(Buffer.from(files.aff), dic);
  // In capitals, a word matches names and acronyms as well as common words, but not names such as iPhone.
  const mixed = new Set(
    dic
      .toString()
      .match(/^[A-Za-z]*[a-z][A-Z][A-Za-z]*/gm)
      ?.map((name) => name.toLowerCase()),
  );
  return (word) => mixed.has(word) || checker.correct(word.toUpperCase());
}

/** Whether a folded word is an English word or name. The list is read when it is first needed. */
export async function isEnglish(word: string): Promise<boolean> {
  english ??= load();
  return (await english)(word);
}
