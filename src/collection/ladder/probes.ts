import { PAPER_FIELDS, TITLE } from '../../text/fields.js';
import { randomFor, sample } from '../../training/random.js';
import type { Corpus } from './corpus.js';
import { byDocument, type Judged, type Log } from './log.js';

const PROBES = 300;
const NAME_WORDS = 8;

/** What someone who knows a document would type: the start of its title, or else of its text. */
function nameOf(corpus: Corpus, doc: number): string | undefined {
  const named = corpus
    .fields(doc)
    .find(({ field, tokens }) => (field === TITLE || field >= PAPER_FIELDS.length) && tokens.length > 0);
  return named?.text.slice(0, named.tokens.slice(0, NAME_WORDS).at(-1)?.end);
}

/**
 * Queries for documents that training learns nothing about, since they have no clicks or are newcomers: real ones that
 * want only such documents, and ones that name them. The second kind is there even if every document has clicks.
 */
export function probesFor(corpus: Corpus, log: Log): { unclicked: Judged[]; named: Judged[] } {
  const random = randomFor('probes');
  const taught = byDocument(log.lessons());
  const unclicked = [...log.slice('training'), ...log.slice('choosing')].filter(({ gains }) =>
    [...gains.keys()].every((doc) => !taught.has(doc)),
  );
  const untaught = corpus.documents().filter((doc) => !taught.has(doc));
  const named = sample(untaught, PROBES, random).flatMap((doc) => {
    const text = nameOf(corpus, doc);
    return text ? [{ text, gains: new Map([[doc, 1]]) }] : [];
  });
  return { unclicked: sample(unclicked, PROBES, random), named };
}
