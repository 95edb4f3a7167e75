import { getPriority, setPriority } from 'node:os';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import type { Device } from './devices.js';
import { type Batch, Session } from './session.js';

/** What a pool gives each worker. */
export interface WorkerData {
  graph: Uint8Array;
  device?: Device;
  /** No search waits for this work. */
  background?: boolean;
  /** How many workers are inside ONNX Runtime. */
  busy: Int32Array;
  /** Set when the process is about to exit. */
  exiting: Int32Array;
}

const { graph, device, background, busy, exiting } = workerData as WorkerData;
const port = parentPort as MessagePort;

// The main thread builds the graph and answers searches, and no other can, so it must not wait for a core. Only on
// Linux is a priority the thread's own.
try {
  if (background && process.platform === 'linux') setPriority(Math.min(19, getPriority() + 5));
} catch {
  // A sandbox may forbid it.
}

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

const session = await guarded(() => Session.create(graph, { device }));
// The runtime has its own copy, and this thread makes too little garbage ever to collect ours.
(graph.buffer as ArrayBuffer).transfer(0);
let turn = Promise.resolve();

port.on('message', (batch: Batch | 'stop') => {
  turn = turn.then(async () => {
    if (batch !== 'stop') return port.postMessage(await guarded(() => session.run(batch)));
    await guarded(() => session.release());
    port.close();
  });
});
