import { BisonError } from '../../index/errors.js';
import { parseOptions } from '../options.js';
import {
  type PretrainModelResult,
  type PretrainOptions,
  preparePretraining,
  pretrainOptions,
} from '../queries/pretrain.js';
import type { Progress } from '../task.js';
import type { Change } from '../training/held-out.js';
import { type Evidence, evidenceOptions, isOneKind, readEvidence } from './ladder/intake.js';
import { study } from './study.js';
import type { Workspace } from './workspace.js';

export interface PretrainTowerOptions extends PretrainOptions {
  /** What to judge the new tower by, besides whatever the collection has been trained on. It learns from none of it. */
  judgments?: Evidence;
}

export interface PretrainResult extends PretrainModelResult {
  /** Only `adopted` changes the collection. */
  outcome: 'adopted' | 'worse' | 'too different' | 'too little data';
  /** The mean share of each held-out query's top 10 that both towers find, in each mode. */
  overlap?: { queries: number; hybrid: number; semantic: number };
  /** How much of what was learned the new tower keeps: less than 1 if all of it changed the top 10 too much. */
  share?: number;
  /** On held-out judgments, if there are enough. */
  ndcg?: { hybrid: Change; semantic: Change };
}

const towerOptions = pretrainOptions.extend({ judgments: evidenceOptions.optional() });

/** Pre-trains the query tower on a log, and switches to it if it is no worse. */
export async function pretrain(workspace: Workspace, given: PretrainTowerOptions): Promise<PretrainResult> {
  const { signal, layers, objective, generator } = parseOptions('pretrain', towerOptions, given);
  if (layers && (objective || generator)) {
    throw new BisonError(
      'BAD_OPTION',
      'pretrain: layers distils the tower, with no objective or generator. Run the two in turn.',
    );
  }
  if (given.judgments && !isOneKind(given.judgments)) {
    throw new BisonError('BAD_OPTION', 'pretrain: judgments are either clicks, or both queries and qrels.');
  }
  const emit = (progress: Progress) => given.onProgress?.(progress);
  return study(workspace, new URL('./ladder/pretrain-job.js', import.meta.url), { signal, emit }, async () => ({
    ...(await preparePretraining(given)),
    entries: (await readEvidence(given.judgments ?? {}, workspace.folder, given)).entries,
  }));
}
