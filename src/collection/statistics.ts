import type { Connection } from '../../index/connection.js';
import type { DocumentRow } from '../../index/documents.js';
import { overdue, pause } from '../../index/pace.js';
import { SnapshotBuilder, snapshotFrequency } from '../../index/snapshot.js';
import { memoize } from '../text/memoize.js';
import type { Statistics } from '../text/weights.js';
import type { Schema } from './schema.js';
import { type Encoding, fieldWeights } from './settings.js';

/** The snapshot that `connection` holds, as word weights need it. */
export function statisticsOf({ documents, fields }: Encoding, connection: Connection): Statistics {
  return { documents, fields, documentFrequency: memoize((term) => snapshotFrequency(connection, term)) };
}

/** Takes a new snapshot of `rows`, and notes it and the model in the schema's settings. The caller closes it. */
export async function takeSnapshot(
  rows: Iterable<Pick<DocumentRow, 'body'>>,
  schema: Schema,
  { fingerprint, revision }: Pick<Encoding, 'fingerprint' | 'revision'>,
  signal?: AbortSignal,
): Promise<SnapshotBuilder> {
  const snapshot = new SnapshotBuilder();
  try {
    for (const { body } of rows) {
      await snapshot.add(schema.analyze(JSON.parse(body)));
      if (overdue()) await pause(signal);
    }
    await snapshot.flush();
  } catch (error) {
    snapshot.close();
    throw error;
  }
  // Weights that were fitted for keyword search are not the ones that a tower has learned to read.
  const fields = fieldWeights({ ...schema.settings, learned: undefined }).map((weight, field) => ({
    weight,
    averageLength: snapshot.averageLength(field),
  }));
  schema.settings.encoding = { fingerprint, revision, documents: snapshot.documents, fields };
  return snapshot;
}
