import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BisonError } from '../../index/errors.js';
import { DEFAULT_SETTINGS, differences, type Settings } from '../collection/settings.js';
import { Towers } from '../collection/towers.js';
import { TOWERS_FOLDER, trainedIn } from '../collection/trained.js';
import type { Hardware } from '../runtime/devices.js';
import type { Cluster } from './cluster.js';
import { RemoteIndex } from './remote.js';
import type { Attached } from './searcher.js';
import { fetchStatistics } from './statistics.js';

/** How long it may take to notice that an export has changed the index, in milliseconds. */
const STALE_AFTER = 5000;

/** Keeps track of which index a name stands for, and holds the towers that go with it. */
export class Link {
  readonly place: string;
  readonly towers: Towers;
  /** The settings of an index that is yet to be made. */
  readonly wanted: Settings;
  private latest?: Attached;
  private looking?: { at: number; attached: Promise<Attached | undefined> };

  constructor(
    readonly cluster: Cluster,
    readonly name: string,
    private readonly given: Partial<Settings>,
    { towers, ...hardware }: Hardware & { towers?: string },
  ) {
    this.place = `${cluster.place}/${name}`;
    this.wanted = { ...DEFAULT_SETTINGS, ...given };
    const trained = towers && existsSync(join(towers, TOWERS_FOLDER)) ? join(towers, TOWERS_FOLDER) : towers;
    this.towers = new Towers(this.place, hardware, (fingerprint) => this.openTrained(trained, fingerprint));
  }

  /** The index, if there is one. */
  attach({ fresh = false } = {}): Promise<Attached | undefined> {
    if (fresh || !this.looking || performance.now() > this.looking.at + STALE_AFTER) {
      const attached = this.look();
      this.looking = { at: performance.now(), attached };
      attached.then((found) => found || this.forget(), this.forget);
    }
    return this.looking.attached;
  }

  readonly forget = (): void => {
    this.looking = undefined;
  };

  /** Refuses an index that was made with other settings than these. Its model may have moved. */
  checkSame(stored: Settings, { searched: _, ...given }: Partial<Settings>): void {
    const moved = (name: string) => name === 'model' && stored.model !== 'none' && given.model !== 'none';
    const [name] = differences(stored, given).filter((name) => !moved(name));
    if (!name) return;
    throw new BisonError(
      'SETTINGS_CONFLICT',
      `${this.place}: the index was built with another ${name} setting. Use its own, or index under another name.`,
    );
  }

  private async look(): Promise<Attached | undefined> {
    const { cluster, latest, given } = this;
    const remote = await RemoteIndex.find(cluster, this.name);
    if (!remote) return undefined;
    const { layout } = remote;
    if (latest?.remote.uuid === remote.uuid) return { ...latest, remote };

    this.checkSame(layout.settings, given);
    if (given.model && given.model !== layout.settings.model) {
      this.towers.moved = { from: layout.settings.model, to: given.model };
      await this.towers.base(layout.settings);
    }
    const statistics = layout.statistics ? await fetchStatistics(cluster, layout) : undefined;
    const { version } = await cluster.request<{ version: { number: string } }>({ method: 'GET', path: '/' });
    this.latest = { remote, statistics, legacy: Number.parseInt(version.number, 10) === 2 };
    return this.latest;
  }

  private async openTrained(folder: string | undefined, fingerprint: string) {
    const checkpoint = folder === undefined ? undefined : await trainedIn(folder, fingerprint);
    if (checkpoint) return checkpoint;
    throw new BisonError(
      'MODEL_MISMATCH',
      `${this.place}: it needs the trained tower ${fingerprint.slice(0, 12)}, ${folder ? `which ${folder} does not have` : 'and none was given'}. Copy the towers folder of the index that was exported, and name it with --towers.`,
    );
  }
}
