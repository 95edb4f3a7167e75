import { pretrainModel } from '../../dist/src/index.js';
import { folderOf, freshPath } from './helpers.js';
import { seeded } from './random.js';
import { tinyModelFiles } from './tiny-model.js';

/* Queries from a grammar, so that each one's entities, intent and spelling are known. */
export const BRANDS = ['fellside', 'north peak', 'rainford', 'kestrel', 'blue heron'];
export const COLOURS = ['green', 'yellow', 'purple', 'orange'];
export const THINGS = ['hammock', 'lantern', 'blanket', 'backpack', 'compass', 'sleeping bag', 'paddle', 'kettle'];
const OPENINGS = { buy: ['', 'cheap', 'order'], help: ['how to repair', 'return my'] };

export function shopQueries(count: number, seed = 1) {
  const random = seeded(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  return Array.from({ length: count }, () => {
    const intent = random() < 0.15 ? 'help' : 'buy';
    let text = pick(OPENINGS[intent]);
    const entities = [];
    for (const [type, values, chance] of [
      ['brand', BRANDS, 0.7],
      ['colour', COLOURS, 0.6],
      ['thing', THINGS, 1],
    ] as any) {
      if (random() >= chance) continue;
      const value = pick(values);
      text = `${text} ${value}`.trim();
      entities.push({ type, start: text.length - value.length, end: text.length });
    }
    return { text, intent, entities };
  });
}

export const PRODUCTS = BRANDS.flatMap((brand) =>
  THINGS.map((thing, i) => ({
    id: `${thing} by ${brand}`,
    title: thing,
    maker: brand.toUpperCase().replace(' ', '-'),
    colour: COLOURS[i % 3],
  })),
);

/** What a tiny model needs to learn a head in a second or two. */
export const BRISK = { learningRate: 0.003, threads: 1, dropout: 0 };

/** A tiny model from scratch, whose pieces are letters and parts of the grammar's words. */
export async function shopModel(options = {}) {
  const out = freshPath();
  const queries = shopQueries(600).map(({ text }) => text);
  const shape = { model: folderOf(tinyModelFiles()), fromScratch: true, vocabulary: 150 };
  const result = await pretrainModel({
    queries,
    out,
    objective: 'mlm',
    ...shape,
    ...BRISK,
    batchSize: 32,
    steps: 40,
    ...options,
  });
  return { out, result };
}
