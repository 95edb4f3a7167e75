const PLAIN = /^[\x20-\x7e]*$/;
/** Marks that are accents. In other scripts, and on Cyrillic и, a mark makes a different letter. */
const ACCENTS =
  /(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Arabic}\p{sc=Hebrew}е])\p{Mn}+|[\p{Default_Ignorable_Code_Point}\u0640]/gu;
/** Letters that Unicode does not decompose, as people type them without the key. */
const SPELLINGS: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
  ς: 'σ',
};
const RESPELT = new RegExp(`[${Object.keys(SPELLINGS).join('')}]`, 'g');

/** The form in which text is compared: without case, accents or compatibility variants. */
export function fold(text: string): string {
  if (PLAIN.test(text)) return text.toLowerCase();
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(ACCENTS, '')
    .replace(RESPELT, (letter) => SPELLINGS[letter])
    .normalize('NFC');
}
