import { Worker } from 'node:worker_threads';
import { type Batch, disableTelemetry, type Runner } from './session.js';
import type { WorkerData } from './worker.js';

/** Batches sent to a worker ahead of time, so that it keeps going while the main thread commits. */
const BACKLOG = 3;
const EXIT_WAIT_MS = 10_000;

interface Job {
  batch: Batch;
  resolve(vectors: Float32Array): void;
  reject(error: unknown): void;
}

interface Member {
  worker: Worker;
  jobs: Job[];
  exited: Promise<unknown>;
}

const closedError = () => new Error('The worker pool is closed.');
const cell = () => new Int32Array(new SharedArrayBuffer(4));
const busy = cell();
const exiting = cell();

function leaveRuntime(): void {
  Atomics.store(exiting, 0, 1);
  for (let count = Atomics.load(busy, 0); count > 0; count = Atomics.load(busy, 0)) {
    if (Atomics.wait(busy, 0, count, EXIT_WAIT_MS) === 'timed-out') return;
  }
}

/**
 * Worker threads that each run the same graph. They start when there is work, and stop by message. Idle ones let the
 * process end, and one that fails is replaced by the next call.
 */
export class Pool {
  private readonly members: Member[] = [];
  private readonly queue: Job[] = [];
  private readonly size: number;
  private next = 0;
  private closed = false;

  constructor(
    private readonly graph: Uint8Array,
    private readonly hardware: Pick<WorkerData, 'device' | 'background'> & { threads: number },
  ) {
    // A thread for each session and a session for each core is faster than threads within operators.
    this.size = (hardware.device ?? 'cpu') === 'cpu' ? hardware.threads : 1;
    disableTelemetry();
    process.off('exit', leaveRuntime).on('exit', leaveRuntime);
  }

  readonly run: Runner = (batch) =>
    new Promise((resolve, reject) => {
      if (this.closed) return reject(closedError());
      this.queue.push({ batch, resolve, reject });
      this.dispatch();
    });

  /** Drops the batches that have not started, and waits for the workers to end. */
  async close(): Promise<void> {
    this.closed = true;
    this.fail(closedError(), this.members);
    for (const { worker } of this.members) {
      worker.ref();
      worker.postMessage('stop');
    }
    await Promise.all(this.members.map(({ exited }) => exited));
  }

  private dispatch(): void {
    while (this.next < this.queue.length) {
      if (this.members.length < this.size && this.members.every(({ jobs }) => jobs.length > 0)) this.spawn();
      const member = this.members.reduce((a, b) => (b.jobs.length < a.jobs.length ? b : a));
      if (member.jobs.length >= BACKLOG) break;
      const job = this.queue[this.next++];
      member.jobs.push(job);
      member.worker.ref();
      member.worker.postMessage(job.batch);
    }
    // shift() on a long array copies it, so taken jobs are dropped in bulk.
    if (this.next > this.queue.length / 2) this.next -= this.queue.splice(0, this.next).length;
  }

  private spawn(): void {
    const { device, background } = this.hardware;
    const workerData: WorkerData = { graph: this.graph, device, background, busy, exiting };
    // The parent's flags, such as --eval or --input-type, do not apply to a worker's file.
    const worker = new Worker(new URL('./worker.js', import.meta.url), {
      workerData,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 2 },
    });
    const jobs: Job[] = [];
    worker.on('message', (vectors: Float32Array) => {
      jobs.shift()?.resolve(vectors);
      if (jobs.length === 0 && !this.closed) worker.unref();
      this.dispatch();
    });
    const member = { worker, jobs, exited: new Promise((resolve) => worker.once('exit', resolve)) };
    worker.on('error', (error) => this.fail(error, this.members.splice(this.members.indexOf(member), 1)));
    this.members.push(member);
  }

  private fail(error: unknown, members: Member[]): void {
    for (const jobs of [this.queue.splice(0).slice(this.next), ...members.map((member) => member.jobs.splice(0))]) {
      for (const job of jobs) job.reject(error);
    }
    this.next = 0;
  }
}
