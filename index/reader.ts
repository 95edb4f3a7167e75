import pLimit from 'p-limit';
import { Store } from './store.js';
import { IndexView } from './view.js';

/** Reads whole commits, whoever wrote them: a writer in this process has a connection of its own, like any other. */
export class IndexReader<Settings> {
  private readonly store: Store;
  private readonly turn = pLimit(1);
  private view?: IndexView<Settings>;
  private seen?: string;

  constructor(folder: string) {
    this.store = new Store(folder);
  }

  /** Reads one commit on a connection of its own, which has nothing cached and holds up no search. */
  static async once<Settings, T>(folder: string, use: (view: IndexView<Settings>) => T | Promise<T>): Promise<T> {
    const reader = new IndexReader<Settings>(folder);
    return reader.read(use).finally(() => reader.close());
  }

  /** Runs `use` on the latest commit, which stays the same until it ends. */
  read<T>(use: (view: IndexView<Settings>) => T | Promise<T>): Promise<T> {
    return this.turn(async () => {
      this.store.sql('BEGIN').run();
      try {
        return await use(await this.latest());
      } finally {
        if (this.store.db.inTransaction) this.store.sql('ROLLBACK').run();
      }
    });
  }

  close(): Promise<void> {
    return this.turn(async () => {
      await this.view?.close();
      this.view = undefined;
      this.store.close();
    });
  }

  private async latest(): Promise<IndexView<Settings>> {
    const json = this.store.manifestJson();
    if (this.view && json === this.seen) return this.view;
    const manifest = this.store.manifest<Settings>(json);
    const view = this.view?.manifest.epoch === manifest.epoch ? this.view : new IndexView<Settings>(this.store);
    view.advance(manifest);
    if (view !== this.view) await this.view?.close();
    this.view = view;
    this.seen = json;
    return view;
  }
}
