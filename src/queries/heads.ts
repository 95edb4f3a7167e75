import { BisonError } from '../../index/errors.js';
import { Calls } from '../calls.js';
import type { Examples } from '../formats/examples.js';
import { openCheckpoint } from '../model/checkpoint.js';
import { checkQuery, type Many } from '../options.js';
import type { Dictionary } from '../text/spelling/word-list.js';
import type { Task } from '../text/tasks.js';
import type { Interpreter, Understanding } from './interpreter.js';
import { gatherExamples, respellLabels } from './labelled.js';
import type { Scores } from './scoring.js';
import { score } from './scoring.js';

/** What several heads make of one query. */
export async function understandWith(
  interpreters: Interpreter[],
  text: string,
  words?: Dictionary,
): Promise<Understanding> {
  const parts: Understanding[] = [];
  for (const interpreter of interpreters) parts.push(await interpreter.understand(text, words));
  return Object.fromEntries(parts.flatMap(Object.entries).filter(([, value]) => value !== undefined));
}

/** Fine-tuned models, for use without a collection. */
export class Heads {
  private readonly calls = new Calls('understand: this set of heads');

  private constructor(private readonly loaded: Interpreter[]) {}

  /** Loads what `finetune` saved: a folder, or one for each task. */
  static async open(models: string | string[]): Promise<Heads> {
    const { loadInterpreter } = await import('./interpreter.js');
    const loaded: Interpreter[] = [];
    for (const model of [models].flat()) {
      const interpreter = await loadInterpreter(await openCheckpoint(model));
      if (loaded.some(({ task }) => task === interpreter.task)) {
        throw new BisonError(
          'BAD_OPTION',
          `${model}: this is a second ${interpreter.task} head. Give one for each task.`,
        );
      }
      loaded.push(interpreter);
    }
    return new Heads(loaded);
  }

  understand(query: string): Promise<Understanding> {
    return this.calls.track(async () => understandWith(this.loaded, checkQuery('understand', query)));
  }

  /** How one of the heads does on labelled queries. */
  score<T extends Task>(task: T, examples: Many<Examples[T]>): Promise<Scores[T]> {
    return this.calls.track(async () => {
      const interpreter = this.loaded.find((loaded) => loaded.task === task);
      if (!interpreter)
        throw new BisonError('BAD_OPTION', `score: none of these models has a ${task} head. Open one that has.`);
      const checked = await gatherExamples(task, examples, 'score');
      respellLabels(checked, interpreter.labels);
      return score(task, checked, interpreter.understand);
    });
  }

  close(): Promise<void> {
    return this.calls.close(() => Promise.all(this.loaded.map((interpreter) => interpreter.close())));
  }
}
