import type { Range } from './int8-operations.js';
import type { Batch, Session } from './session.js';

/** Texts whose activations set the int8 scales: short and long, prose, figures, code and several scripts. */
export const CALIBRATION_TEXTS = [
  'chair',
  'red wool socks',
  'How long does it take to boil an egg at high altitude?',
  'Stainless Steel 12 oz. Travel Mug with Lid (2-Pack), Model TM-4500X',
  'The committee met on Tuesday to discuss the budget. After three hours, its members agreed that the bridge should ' +
    'be repaired before winter, although nobody could say who would pay for it. Residents have complained since 2019.',
  'We measured insulin sensitivity in 214 patients (mean age 57.3 years) and found no association with vitamin D ' +
    'intake (p = 0.41; 95% CI 0.8-1.2).',
  'const total = items.map((item) => item.price * 1.2); // see https://example.org/docs?id=7',
  'Der Zug nach München fährt um acht Uhr ab. ¿Dónde está la estación? Поезд опаздывает. 今天的天气很好。',
];

/** Runs a graph whose outputs are activations, and records the range of each of their columns. */
export async function measureRanges(session: Session, batches: Batch[]): Promise<Record<string, Range>> {
  const ranges: Record<string, Range> = {};
  for (const batch of batches) {
    for (const [name, { data }] of Object.entries(await session.outputs(batch))) {
      const width = data.length / batch.ids.length;
      ranges[name] ??= { low: new Float32Array(width), high: new Float32Array(width) };
      const { low, high } = ranges[name];
      for (let i = 0; i < data.length; i++) {
        low[i % width] = Math.min(low[i % width], data[i]);
        high[i % width] = Math.max(high[i % width], data[i]);
      }
    }
  }
  return ranges;
}
