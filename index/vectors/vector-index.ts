import { setTimeout } from 'node:timers/promises';
import type { GraphCheckpoint } from '../manifest.js';
import { overdue, pause } from '../pace.js';
import type { Scope, Scored, TieBreak } from '../ranking.js';
import { Hnsw } from './hnsw.js';
import { hnswlib } from './hnswlib.js';
import { eligibleFrom, nearestAmong, searchGraph } from './neighbours.js';
import type { VectorTable } from './table.js';
import { Twins } from './twins.js';

/** Up to this many vectors outside the graph are simply scanned. A collection this small has no graph at all. */
export const SCANNED_TAIL = 2048;

/** Whether an index of so many vectors has a graph. */
export const hasGraph = (labels: number) => labels > SCANNED_TAIL && hnswlib() !== false;

/** Nearest-neighbour search: the graph for the vectors that it holds, and an exact scan for the newer ones. */
export class VectorIndex {
  /** The file that the graph was last loaded from or saved to, and whether that worked. */
  checkpoint?: { file: string; usable: boolean };
  /** There is none without hnswlib-node, and every vector is then scanned. */
  private graph?: Hnsw;
  private readonly twins: Twins;
  private saving?: Promise<unknown>;
  private replaying = false;
  private closed = false;

  constructor(private readonly table: VectorTable) {
    this.twins = new Twins(table);
    this.graph = Hnsw.empty(table.dimension);
  }

  /** Switches to a checkpoint that is well ahead of the graph in memory. */
  async adopt(folder: string, checkpoint: GraphCheckpoint | undefined): Promise<void> {
    if (!this.graph || !checkpoint || checkpoint.file === this.checkpoint?.file) return;
    if (checkpoint.labels - this.graph.labels <= SCANNED_TAIL) return;
    const loaded = await Hnsw.load(folder, checkpoint, this.table.dimension);
    this.checkpoint = { file: checkpoint.file, usable: loaded !== undefined };
    if (!loaded) return;
    await this.saving;
    this.graph.clear();
    this.graph = loaded;
  }

  /** Adds the vectors that the graph lacks, in slices. */
  async extend(rest: () => Promise<void>): Promise<void> {
    while (this.graph && !this.closed && this.graph.labels < this.table.labels) {
      if (this.saving) {
        await this.saving;
        continue;
      }
      const label = this.graph.labels;
      this.twins.catchUp();
      if (this.twins.leads(label)) this.graph.add(this.table.vector(label), label);
      this.graph.labels++;
      if (overdue()) await rest();
    }
  }

  /** Extends a graph that has fallen behind, without keeping the process alive. Searches are exact meanwhile. */
  replayInBackground(): void {
    if (!this.graph || this.replaying || this.table.labels - this.graph.labels <= SCANNED_TAIL) return;
    this.replaying = true;
    const rest = () => setTimeout(0, undefined, { ref: false }).then(() => pause());
    // If the graph cannot grow, the scan still gives right answers, so a failure only ends the replays.
    rest()
      .then(() => this.extend(rest))
      .then(
        () => {
          this.replaying = false;
        },
        () => {},
      );
  }

  async save(folder: string): Promise<GraphCheckpoint> {
    const saved = (this.graph as Hnsw).save(folder);
    this.saving = Promise.allSettled([saved]).then(() => {
      this.saving = undefined;
    });
    const checkpoint = await saved;
    this.checkpoint = { file: checkpoint.file, usable: true };
    return checkpoint;
  }

  /** The n documents whose best passages are nearest to the query. */
  top(query: Float32Array, n: number, scope: Scope, tieBreak: TieBreak): Scored[] {
    const { graph, table, twins } = this;
    if (graph) twins.catchUp();
    const found = graph?.size ? searchGraph({ graph, table, twins }, query, n, scope) : undefined;
    const unreached = !(graph && found) ? 0 : graph.labels < table.labels ? table.docOf(graph.labels) : table.docs;
    const docs = eligibleFrom(unreached, scope);
    for (const doc of found ?? []) if (doc < unreached) docs.push(doc);
    return nearestAmong(table, docs, query, n, tieBreak);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.saving;
    this.graph?.clear();
  }
}
