import { createRequire } from 'node:module';

/** What is used of hnswlib-node. Its own types are absent wherever it could not be compiled. */
export interface NativeGraph {
  initIndex(options: { maxElements: number; m: number; efConstruction: number }): void;
  readIndex(path: string): Promise<unknown>;
  writeIndex(path: string): Promise<unknown>;
  resizeIndex(maxElements: number): void;
  getCurrentCount(): number;
  getMaxElements(): number;
  addPoint(point: number[], label: number): void;
  setEf(breadth: number): void;
  searchKnn(point: number[], k: number): { neighbors: number[] };
}

interface Library {
  HierarchicalNSW: new (space: 'ip', dimension: number) => NativeGraph;
}

let library: Library | false | undefined;

/** hnswlib-node is an optional dependency, since installing it takes a C++ compiler. Without it, search is exact. */
export function hnswlib(): Library | false {
  try {
    library ??= createRequire(import.meta.url)('hnswlib-node') as Library;
  } catch {
    library = false;
  }
  return library;
}
