import { crc32 } from 'node:zlib';
import { z } from 'zod';
import type { DocumentRow } from '../../index/documents.js';
import { Staging } from '../../index/staging.js';
import { type AddOptions, type AddResult, addOptions, checkRemoval, planOf } from '../collection/add.js';
import { makeEntries } from '../collection/entries.js';
import { Schema } from '../collection/schema.js';
import { stage } from '../collection/stage.js';
import type { Many } from '../options.js';
import { counting, downloadOptions } from '../task.js';
import type { Operation } from './bulk.js';
import { found } from './found.js';
import type { Link } from './link.js';
import { fullRecordOf } from './records.js';

export interface ClusterAddOptions extends AddOptions {
  /** `[2, 8]` takes the second of eight parts of the input, chosen by id. Other machines take the others. */
  part?: [part: number, of: number];
}

const positive = z.int().positive();

export const clusterAddOptions = addOptions.extend({
  part: z
    .tuple([positive, positive])
    .refine(([part, of]) => part <= of, 'expected a part that is no more than the number of parts')
    .optional(),
});

/** Checks a whole input, then encodes its changed documents here and writes them straight to the cluster. */
export async function add(link: Link, documents: Many<unknown>, options: ClusterAddOptions): Promise<AddResult> {
  const { signal, onPlan, onBadRow, force, part: [part, parts] = [1, 1] } = options;
  const isOurs = (id: string) => crc32(id) % parts === part - 1;
  const existing = await link.attach({ fresh: true });
  const settings = existing?.remote.layout.settings ?? link.wanted;
  const staging = new Staging(isOurs);
  try {
    const survey = await stage(documents, settings, staging, options);
    onPlan?.(planOf(survey, settings, staging.size));
    if (!existing && staging.size === 0)
      return { added: 0, updated: 0, unchanged: 0, removed: 0, skipped: survey.skipped };
    const { remote, statistics } = existing ?? (await found(link, staging, survey, options));
    // Another machine may have made the index meanwhile, with settings of its own.
    if (!existing) link.checkSame(remote.layout.settings, settings);

    const hashesOf = async (ids: string[]) =>
      (await remote.stamps(ids)).map((stamp) => stamp && Buffer.from(stamp.hash ?? '', 'base64'));
    const counts = await staging.compare(hashesOf, signal);
    const missing: string[] = [];
    if (options.sync && survey.skipped === 0) {
      for await (const id of remote.ids()) if (isOurs(id) && !staging.has(id)) missing.push(id);
      checkRemoval(link.place, missing.length, missing.length + counts.updated + counts.unchanged, force);
    }

    const schema = new Schema(remote.layout.settings);
    schema.register(survey.searched, 'add');
    const encoder =
      statistics &&
      (async () => ({ tower: await link.towers.get(schema.settings, downloadOptions(options)), statistics }));
    async function* records(rows: Iterable<DocumentRow>): AsyncGenerator<Operation> {
      const encoding = { encoder, clicksOf: () => undefined, signal };
      for await (const entries of makeEntries(rows, schema, encoding)) {
        for (const entry of entries) yield { id: entry.id, record: fullRecordOf(entry, schema, remote.layout) };
      }
    }
    const onDone = counting('indexing', counts.added + counts.updated, options);
    await remote.notePaths(survey.paths);
    const refused = await remote.write(records(staging.changed()), { signal, onDone, onBadRow });
    for (const stamp of await remote.stamps(refused)) counts[stamp ? 'updated' : 'added']--;

    const removed = refused.length > 0 ? [] : missing;
    if (removed.length > 0)
      await remote.write(
        removed.map((id) => ({ id })),
        { signal },
      );
    return { ...counts, removed: removed.length, skipped: survey.skipped + refused.length };
  } finally {
    staging.close();
    link.forget();
  }
}
