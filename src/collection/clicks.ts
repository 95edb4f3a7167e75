import {
  allClicks,
  averageLengthOf,
  type ClickWords,
  clearClicks,
  indexClicks,
  readClicks,
} from '../../index/clicks.js';
import { overdue, pause } from '../../index/pace.js';
import type { Token } from '../../index/postings/tokens.js';
import type { Store } from '../../index/store.js';
import type { Transaction } from '../../index/transaction.js';
import { ITEM_SEPARATOR } from '../text/fields.js';
import { analyzerFor } from '../text/words.js';
import type { Schema } from './schema.js';
import type { Learned, Settings } from './settings.js';

/** What training has learned of one document. These are other people's words, and no call returns them. */
export interface Clicks {
  /** The queries that it is relevant to, each with its gain, best first. */
  queries: [text: string, gain: number][];
  /** Those that its tower reads, in a passage after the document's own. */
  passage?: string[];
}

/** A document's clicks in a new generation. `inherited` says that it had some in the one before. */
export interface ClickRow {
  id: string;
  clicks: Clicks;
  inherited: boolean;
}

/** A query counts in the clicks field once for each unit of gain, up to this. */
const MOST_REPEATS = 8;

export function clicksIn(store: Store, learned: Learned | undefined): (id: string) => Clicks | undefined {
  return (id) => {
    const clicks = learned && readClicks<Clicks>(store, learned.generation, id);
    // Only a tower that was trained on such passages reads them.
    return clicks && !learned?.documentTower ? { queries: clicks.queries } : clicks;
  };
}

/** The words of the clicks field. */
export function clickTokens({ queries }: Clicks, { settings }: Pick<Schema, 'settings'>): Token[] {
  const texts = queries.flatMap(([text, gain]) => Array(Math.min(MOST_REPEATS, Math.ceil(gain))).fill(text));
  return analyzerFor(settings.language).words(texts.join(ITEM_SEPARATOR));
}

/** Puts these settings' generation of clicks in force, and removes any that they could not return to. */
export async function useClicks(
  transaction: Transaction<Settings>,
  settings: Settings,
  signal?: AbortSignal,
): Promise<void> {
  const { store, manifest } = transaction;
  const { learned, previous } = settings;
  clearClicks(
    store,
    [learned, previous].flatMap((kept) => kept?.generation ?? []),
  );
  manifest.clicks = undefined;
  if (!learned) return;
  const words: ClickWords = [];
  for (const { doc, clicks } of allClicks<Clicks>(store, learned.generation)) {
    words[doc] = clickTokens(clicks, { settings });
    if (overdue()) await pause(signal);
  }
  manifest.clicks = { averageLength: averageLengthOf(words), segments: [] };
  await indexClicks(store, manifest.clicks, words, 0);
}
