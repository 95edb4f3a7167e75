import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { type Batch, Session } from './session.js';

/** Cells of the memory that a pool shares with its workers. */
export interface WorkerData {
  graph: Uint8Array;
  /** How many workers are inside ONNX Runtime. */
  busy: Int32Array;
  /** Set when the process is about to exit. */
  exiting: Int32Array;
}

const { graph, busy, exiting } = workerData as WorkerData;
const port = parentPort as MessagePort;

/** A worker that is torn down inside ONNX Runtime aborts the process, so exit waits until `busy` is 0. */
async function guarded<T>(work: () => Promise<T>): Promise<T> {
  Atomics.add(busy, 0, 1);
  try {
    return Atomics.load(exiting, 0) ? new Promise(() => {}) : await work();
  } finally {
    Atomics.sub(busy, 0, 1);
    Atomics.notify(busy, 0);
  }
}

const session = await guarded(() => Session.create(graph));
let turn = Promise.resolve();

port.on('message', (batch: Batch | 'stop') => {
  turn = turn.then(async () => {
    if (batch !== 'stop') return port.postMessage(await guarded(() => session.run(batch)));
    await guarded(() => session.release());
    port.close();
  });
});
