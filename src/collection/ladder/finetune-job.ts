import { BASE_MODEL, openCheckpoint } from '../../model/checkpoint.js';
import { type FinetuneResult, type Finetuning, finetune } from '../../queries/finetuning.js';
import type { Progress } from '../../task.js';
import type { Channel } from '../../training/process.js';
import { dictionaryOf } from '../vocabulary.js';
import { Log } from './log.js';
import { type Findings, onCopy, type Study, stage } from './site.js';

/** Trains a head for a collection. */
export default function finetuneHead(
  job: Finetuning & Study,
  channel: Channel<Progress>,
): Promise<Findings<FinetuneResult>> {
  return onCopy(job, async (corpus, towers) => {
    const { settings, view } = corpus;
    const own = job.model === undefined && settings.model !== 'none';
    const start = own ? (await towers.forQueries(settings)).checkpoint : await openCheckpoint(job.model ?? BASE_MODEL);
    let result!: FinetuneResult;
    const { fingerprint } = await stage(job.folder, async (out) => {
      result = await finetune(
        job,
        { start, out, words: job.task === 'spelling' ? dictionaryOf(view) : undefined },
        channel,
      );
    });
    const learned = { ...settings.learned, heads: { ...settings.learned?.heads, [job.task]: fingerprint } };
    return { result, adoption: { learned, clicks: Log.stored(corpus).rows() } };
  });
}
