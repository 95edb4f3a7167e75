import { z } from 'zod';
import { bytesOf } from '../../index/arrays.js';

export interface Tensor {
  shape: number[];
  data: Float32Array;
}

const entry = z.object({ dtype: z.string(), shape: z.array(z.int()), data_offsets: z.tuple([z.int(), z.int()]) });

const decoders: Record<string, (bytes: ArrayBufferLike) => Float32Array> = {
  F32: (bytes) => new Float32Array(bytes),
  F16: (bytes) => new Float32Array(new Float16Array(bytes)),
  BF16: (bytes) => new Float32Array(new Uint32Array(new Uint16Array(bytes)).map((bits) => bits << 16).buffer),
};

/** The floating-point tensors of a safetensors file, by name. Throws if the file is not whole. */
export function parseSafetensors(file: Buffer): Map<string, Tensor> {
  const dataStart = 8 + Number(file.readBigUInt64LE(0));
  const { __metadata__, ...header } = JSON.parse(file.toString('utf8', 8, dataStart));
  const tensors = new Map<string, Tensor>();
  for (const [name, description] of Object.entries(header)) {
    const { dtype, shape, data_offsets } = entry.parse(description);
    if (!Object.hasOwn(decoders, dtype)) continue;
    // A copy, because a tensor need not start on a four-byte boundary.
    const bytes = new Uint8Array(file.subarray(dataStart + data_offsets[0], dataStart + data_offsets[1]));
    const data = decoders[dtype](bytes.buffer);
    if (data.length !== shape.reduce((a, b) => a * b, 1)) throw new Error(`the tensor ${name} is cut short`);
    tensors.set(name, { shape, data });
  }
  return tensors;
}

/** The parts of a safetensors file, in order. */
export function formatSafetensors(tensors: Map<string, Tensor>): Uint8Array[] {
  let end = 0;
  const entries = [...tensors].map(([name, { shape, data }]) => {
    end += data.byteLength;
    return [name, { dtype: 'F32', shape, data_offsets: [end - data.byteLength, end] }];
  });
  // Transformers refuses a file that does not name a framework.
  const header = Buffer.from(JSON.stringify({ __metadata__: { format: 'pt' }, ...Object.fromEntries(entries) }));
  const padding = Buffer.alloc(-header.length & 7, ' ');
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length + padding.length);
  return [length, header, padding, ...[...tensors.values()].map(({ data }) => bytesOf(data))];
}
