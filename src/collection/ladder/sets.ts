import { allClicks } from '../../../index/clicks.js';
import { TOP_CLICKS } from '../../text/passages.js';
import { type MeasuredSet, measured } from '../../training/measured.js';
import { sample } from '../../training/random.js';
import type { Candidate, RankingSet } from '../../training/ranking-batch.js';
import type { Clicks } from '../clicks.js';
import { clickPassage, passagesOf, type Reader } from '../passages.js';
import type { Corpus } from './corpus.js';
import { byDocument, type Judged } from './log.js';
import { Miner } from './mining.js';
import type { Space } from './space.js';

/** What a query draws when documents cost no more than a dot product. */
const AGAINST_VECTORS = { positives: 16, semantic: 24, keyword: 8 };
/** What it draws when they must be encoded: its negatives come from this deep in each leg. */
const AGAINST_TEXTS = { positives: 2, negatives: 1, depth: 30 };

/** Which of a document's own passages is nearest to a vector. One of learned clicks would give the query away. */
function passageFinder(corpus: Corpus, space: Space): (vector: Float32Array, doc: number) => number {
  const table = space.vectors.vectorTable();
  const { learned } = corpus.settings;
  const clicked = new Set<number>();
  for (const { doc, clicks } of learned?.documentTower
    ? allClicks<Clicks>(corpus.view.store, learned.generation)
    : []) {
    if (clicks.passage) clicked.add(doc);
  }
  return (vector, doc) => {
    const labels = table.labelsOf(doc).slice(0, clicked.has(doc) ? -1 : undefined);
    const scores = labels.map((label) => table.dot(vector, label));
    return scores.indexOf(scores.reduce((a, b) => Math.max(a, b)));
  };
}

/** Queries against the stored vectors, which stay as they are. */
export function againstVectors(corpus: Corpus, space: Space, lessons: Judged[]): Promise<MeasuredSet> {
  const miner = new Miner(corpus, space, lessons);
  const table = space.vectors.vectorTable();
  const nearestPassage = passageFinder(corpus, space);
  const { positives, semantic, keyword } = AGAINST_VECTORS;
  const draw: RankingSet['draw'] = async (example, random) => {
    const mined = await miner.draw(example, positives, random);
    const candidate = (doc: number): Candidate => {
      const label = table.firstLabel(doc) + nearestPassage(mined.vector, doc);
      return { group: corpus.group(doc), key: label, content: () => table.vector(label) };
    };
    const negatives = [...(await mined.semantic(semantic)), ...mined.keyword(keyword)];
    return { ...mined, positives: mined.positives.map(candidate), negatives: negatives.map(candidate) };
  };
  return measured({ size: miner.size, observe: miner.observe, draw }, positives + semantic + keyword);
}

/** Queries against passages that are encoded afresh. `withClicks` lets half of them be passages of clicked queries. */
export function againstTexts(
  corpus: Corpus,
  space: Space,
  lessons: Judged[],
  withClicks: boolean,
): Promise<MeasuredSet> {
  const miner = new Miner(corpus, space, lessons);
  const reader: Reader = { featurizer: space.tower.featurizer, statistics: corpus.statistics, schema: corpus.schema };
  const nearestPassage = passageFinder(corpus, space);
  const clicks = byDocument(withClicks ? lessons : []);
  const { positives, negatives, depth } = AGAINST_TEXTS;
  const draw: RankingSet['draw'] = async (example, random) => {
    const mined = await miner.draw(example, positives, random);
    const candidate = (doc: number): Candidate => {
      const group = corpus.group(doc);
      // A query is hidden from its own document's clicks, or matching it would teach nothing.
      const others = (clicks.get(doc)?.queries ?? [])
        .slice(0, TOP_CLICKS + 1)
        .map(([text]) => text)
        .filter((text) => text !== mined.text)
        .slice(0, TOP_CLICKS);
      if (others.length > 0 && random() < 0.5) {
        return {
          group,
          key: [group, ...others].join('\n'),
          content: () => clickPassage(reader, corpus.fields(doc), others),
        };
      }
      const passage = nearestPassage(mined.vector, doc);
      return {
        group,
        key: `${group} ${passage}`,
        content: () => passagesOf(reader, corpus.fields(doc), undefined, passage + 1)[passage],
      };
    };
    const pool = random() < 0.5 ? await mined.semantic(depth) : mined.keyword(depth);
    return {
      ...mined,
      positives: mined.positives.map(candidate),
      negatives: sample(pool, negatives, random).map(candidate),
    };
  };
  return measured({ size: miner.size, observe: miner.observe, draw }, positives + negatives);
}
