import type { LengthTotals } from './postings/lengths.js';

export interface Segment {
  id: number;
  bytes: number;
}

/** An HNSW file that holds the vectors labelled below `labels`. */
export interface GraphCheckpoint {
  file: string;
  labels: number;
  bytes: number;
  checksum: number;
}

/** The learned clicks that are in force. Their postings are apart from the documents', so no word of theirs shows. */
export interface ClickField {
  averageLength: number;
  segments: Segment[];
}

/** What a commit holds. `Settings` is whatever the layer above needs to remember. */
export interface Manifest<Settings> {
  commit: number;
  /** Counts the rebuilds. Within an epoch, document numbers and vector labels only grow and are never reused. */
  epoch: number;
  /** Live documents, and their passages. */
  documents: number;
  passages: number;
  nextDoc: number;
  nextLabel: number;
  /** The width of the vectors, or 0 if there are none. */
  dimension: number;
  /** Of the live documents. */
  lengths: LengthTotals;
  /** Oldest first. */
  segments: Segment[];
  clicks?: ClickField;
  graph?: GraphCheckpoint;
  /** Of the snapshot table, which outlives an epoch unless it is retaken. */
  snapshotChecksum: number;
  settings: Settings;
}

export function emptyManifest<Settings>(settings: Settings, commit = 0, epoch = 0): Manifest<Settings> {
  return {
    commit,
    epoch,
    documents: 0,
    passages: 0,
    nextDoc: 0,
    nextLabel: 0,
    dimension: 0,
    lengths: [],
    segments: [],
    snapshotChecksum: 0,
    settings,
  };
}
