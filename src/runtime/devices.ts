import { z } from 'zod';
import { threads } from '../options.js';

export const DEVICES = ['cpu', 'webgpu', 'cuda'] as const;
export type Device = (typeof DEVICES)[number];

/** What documents are encoded on, and networks trained on. A single query is always quickest on the CPU. */
export interface Hardware {
  /** Threads on the CPU. Default: one for each core. */
  threads?: number;
  /** ONNX Runtime's provider. Default: `cpu`. */
  device?: Device;
}

export const hardware = { threads, device: z.enum(DEVICES).optional() };

interface Tuning {
  /** The most tokens that are encoded at once. On a CPU, more would fall out of its cache. */
  batchTokens: number;
  /** The most that are differentiated at once. Each takes about a third of a megabyte in the base model. */
  chunkTokens: number;
  /** What stands in for int8, whose operators a GPU lacks. */
  reduced: 'int8' | 'fp16' | 'fp32';
}

export const TUNING: Record<Device, Tuning> = {
  cpu: { batchTokens: 512, chunkTokens: 3072, reduced: 'int8' },
  // Many WebGPU adapters have no half floats.
  webgpu: { batchTokens: 16_384, chunkTokens: 12_288, reduced: 'fp32' },
  cuda: { batchTokens: 32_768, chunkTokens: 12_288, reduced: 'fp16' },
};

export async function checkDevice(device: Device = 'cpu'): Promise<void> {
  if (device !== 'cpu') await (await import('./probe.js')).probe(device);
}
