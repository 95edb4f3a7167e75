import { LRUCache } from 'lru-cache';
import { combine } from '../../../index/vectors/arithmetic.js';
import type { Anchor } from '../../queries/objectives.js';
import type { Tower } from '../../runtime/tower.js';
import { embeddedBackend } from '../../search/embedded.js';
import { DEPTH, type Mode, rank } from '../../search/fusion.js';
import { wordClauses } from '../../search/query.js';
import { fieldWeights } from '../settings.js';
import type { Corpus } from './corpus.js';
import { JUDGED_DEPTH } from './ranker.js';

const REMEMBERED = 100_000;
/** How far an anchor moves from what the tower finds by itself towards what the hybrid search finds. */
const PULL = 1.5;

function remembered(anchor: Anchor): Anchor {
  const vectors = new LRUCache<string, Float32Array>({ max: REMEMBERED, fetchMethod: anchor });
  return (text) => vectors.forceFetch(text);
}

/** A tower's own vectors, as a search makes them. */
export function teacherAnchor(corpus: Corpus, tower: Tower): Anchor {
  return remembered(async (text) => combine(await tower.encode(corpus.queryFeatures(tower.featurizer, text))));
}

/**
 * A tower's vectors, bettered by what the keyword leg knows, which takes no labels: typos are mended first, and the
 * vector then moves towards the hits that only the hybrid search has, and away from those that it drops (Rocchio, 1971).
 */
export function guidedAnchor(corpus: Corpus, tower: Tower): Anchor {
  const { view, settings } = corpus;
  const { featurizer } = tower;
  const keyword = view.keywordIndex(fieldWeights(settings));
  return remembered(async (text) => {
    const query = await corpus.mended(text);
    const { ids } = featurizer.tokenizer.pieces(query.mended?.text ?? text);
    const [vector] = await tower.encode([featurizer.neutral(ids.slice(0, featurizer.frame.room))]);
    const backend = embeddedBackend(view, wordClauses(query, keyword), view.live);
    const nearest = backend.vectorTop(vector, DEPTH);
    backend.vectorTop = () => nearest;
    const top = async (mode: Mode) =>
      backend.vectors(
        (await rank(backend, mode, vector, JUDGED_DEPTH, settings.learned?.fusion)).map(({ doc }) => doc),
        vector,
      );
    const [wanted, found] = [await top('hybrid'), await top('semantic')];
    const pull = PULL / JUDGED_DEPTH;
    return combine([vector, ...wanted, ...found], [1, ...wanted.map(() => pull), ...found.map(() => -pull)]);
  });
}
