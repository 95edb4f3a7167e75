import { crc32 } from 'node:zlib';
import { storedDocuments } from './documents.js';
import { damaged } from './errors.js';
import { overdue, pause } from './pace.js';
import { PositionsCursor } from './postings/codec.js';
import { type LengthTotals, lengthsOf, tally } from './postings/lengths.js';
import { allLists } from './postings/segments.js';
import { lengthOf } from './postings/tokens.js';
import { extendChecksum, snapshotFrequencies } from './snapshot.js';
import type { Entry } from './transaction.js';
import type { IndexView } from './view.js';

/** Derives from a stored document what the index should hold for it. */
export type Derive = (id: string, body: string) => Pick<Entry, 'fields' | 'identifiers' | 'clicks'>;

/** A hash of one occurrence of a term. Sums of these are equal if, in whatever order, the occurrences are. */
function mix(...parts: number[]): number {
  return parts.reduce((hash, part) => Math.imul(hash ^ (hash >>> 15) ^ part, 0x2c1b3c6d), 0);
}

/** Verifies one commit: SQLite's structure, every checksum, and that the postings are those of the stored documents. */
export async function checkCommit(view: IndexView<unknown>, derive: Derive, signal?: AbortSignal): Promise<void> {
  const { store, manifest, live } = view;
  const expect = (holds: boolean, fault: string) => {
    if (!holds) throw damaged(store.folder, fault);
  };
  const verdict = store.db.pragma('integrity_check(1)', { simple: true });
  expect(verdict === 'ok', String(verdict));

  const table = manifest.dimension > 0 ? view.vectorTable() : undefined;
  const lengths: LengthTotals = manifest.lengths.map(() => ({ total: 0, documents: 0 }));
  const totals = { documents: 0, passages: 0, occurrences: 0 };
  const checkedWords = new WeakSet();
  for (const { key: doc, id, body } of storedDocuments(store)) {
    expect(live.mask[doc] === 1, 'a stored document is marked as deleted');
    const { fields, identifiers, clicks = [] } = derive(id, body);
    const noted = store.sql('SELECT lengths, passages FROM documents WHERE doc = ?').raw().get(doc);
    const own = lengthsOf(fields);
    const passages = table?.labelsOf(doc).length ?? 0;
    expect(String(noted) === `${JSON.stringify(own)},${passages}`, "a document's lengths are wrong");
    expect(
      own.every(([field]) => field < lengths.length),
      'a field is not indexed',
    );
    tally(lengths, own);
    for (const [i, { tokens }] of fields.entries()) {
      const [field, length] = own[i];
      for (const { word, position } of tokens) {
        totals.occurrences = (totals.occurrences + mix(crc32(word.term), doc, field, length, position)) | 0;
        if (checkedWords.has(word)) continue;
        checkedWords.add(word);
        expect(
          store.sql('SELECT term FROM words WHERE word = ?').pluck().get(word.text) === word.term,
          'a word is missing',
        );
      }
    }
    const clicked = lengthOf(clicks);
    for (const { word, position } of clicks) {
      totals.occurrences = (totals.occurrences + mix(crc32(word.term), doc, 0, clicked, position)) | 0;
    }
    for (const value of identifiers) {
      expect(
        store.sql('SELECT 1 FROM identifiers WHERE value = ? AND doc = ?').get(value, doc) !== undefined,
        'an identifier is missing',
      );
    }
    totals.documents++;
    totals.passages += passages;
    if (overdue()) await pause(signal);
  }
  expect(totals.documents === manifest.documents, 'documents are missing');
  expect(totals.passages === manifest.passages, 'the vectors do not match the documents');
  expect(JSON.stringify(lengths) === JSON.stringify(manifest.lengths), 'the field lengths do not match the documents');

  for (const list of allLists(store, [...manifest.segments, ...(manifest.clicks?.segments ?? [])])) {
    const term = crc32(list.term);
    for (const cursor = new PositionsCursor(list); cursor.next();) {
      const { doc, field, length, count, positions } = cursor;
      for (let i = 0; i < count && live.mask[doc] === 1; i++) {
        totals.occurrences = (totals.occurrences - mix(term, doc, field, length, positions[i])) | 0;
      }
    }
    if (overdue()) await pause(signal);
  }
  expect(totals.occurrences === 0, 'the postings do not match the documents');

  let checksum = 0;
  for (const frequency of snapshotFrequencies(store)) checksum = extendChecksum(checksum, frequency);
  expect(checksum === manifest.snapshotChecksum, 'the statistics snapshot does not match its checksum');
}
