import protobuf from 'protobufjs';

// The part of ONNX's wire format that a graph needs.
const SCHEMA = `
  message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated OperatorSet operatorSets = 8; }
  message OperatorSet { optional string domain = 1; optional int64 version = 2; }
  message Graph {
    repeated Node nodes = 1; optional string name = 2; repeated Tensor constants = 5;
    repeated Value inputs = 11; repeated Value outputs = 12;
  }
  message Node {
    repeated string inputs = 1; repeated string outputs = 2; optional string operator = 4;
    repeated Attribute attributes = 5; optional string domain = 7;
  }
  message Attribute {
    optional string name = 1; optional float float = 2; optional int64 int = 3; optional string text = 4;
    repeated int64 ints = 8; optional int32 type = 20;
  }
  message Tensor { repeated int64 shape = 1; optional int32 type = 2; optional string name = 8; optional bytes data = 9; }
  message Value { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 element = 1; optional Shape shape = 2; }
  message Shape { repeated Dimension dimensions = 1; }
  message Dimension { optional int64 size = 1; optional string name = 2; }`;

export const ELEMENT = {
  Float32Array: 1,
  Uint8Array: 2,
  Int8Array: 3,
  Int32Array: 6,
  BigInt64Array: 7,
  Float16Array: 10,
} as const;

type Data = Float16Array | Float32Array | Uint8Array | Int8Array | Int32Array | BigInt64Array;
type Attribute = number | number[] | string | { float: number };
/** A size, or the name of one that is known only when the graph runs. */
type Dimension = number | string;

/** The name of a value in the graph. The empty name skips an optional input. */
export type Value = string;

function attribute([name, value]: [string, Attribute]): object {
  if (Array.isArray(value)) return { name, type: 7, ints: value };
  if (typeof value === 'string') return { name, type: 3, text: value };
  return typeof value === 'number' ? { name, type: 2, int: value } : { name, type: 1, float: value.float };
}

function typed(name: string, element: number, shape?: Dimension[]): object {
  const dimensions = shape?.map((size) => (typeof size === 'number' ? { size } : { name: size }));
  return { name, type: { tensor: { element, shape: dimensions && { dimensions } } } };
}

/** An ONNX model under construction. */
export class OnnxGraph {
  private readonly graph = {
    name: 'bison',
    nodes: [] as { operator: string; domain?: string; inputs: Value[]; outputs: Value[]; attributes?: object[] }[],
    constants: [] as { name: Value; shape: number[]; type: number; data: Uint8Array }[],
    inputs: [] as object[],
    outputs: [] as object[],
  };
  private readonly results: Value[] = [];
  private values = 0;

  input(name: string, element: number, shape?: Dimension[]): Value {
    this.graph.inputs.push(typed(name, element, shape));
    return name;
  }

  output(name: string, value: Value, shape?: Dimension[]): void {
    this.results.push(name);
    this.graph.nodes.push({ operator: 'Identity', inputs: [value], outputs: [name] });
    this.graph.outputs.push(typed(name, ELEMENT.Float32Array, shape));
  }

  constant(data: Data, shape: number[] = [data.length]): Value {
    const name = `c${this.values++}`;
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    this.graph.constants.push({ name, shape, type: ELEMENT[data[Symbol.toStringTag]], data: bytes });
    return name;
  }

  integers(...values: number[]): Value {
    return this.constant(BigInt64Array.from(values, BigInt));
  }

  /** Adds an operator with one output. ONNX Runtime's own operators are named `com.microsoft:Name`. */
  node(name: string, inputs: Value[], attributes: Record<string, Attribute> = {}): Value {
    const [operator, domain] = name.split(':').reverse();
    const output = `v${this.values++}`;
    this.graph.nodes.push({
      operator,
      domain,
      inputs,
      outputs: [output],
      attributes: Object.entries(attributes).map(attribute),
    });
    return output;
  }

  /** The model's bytes, less whatever no output depends on: the runtime would compute that too. */
  encode(): Uint8Array {
    const needed = new Set(this.results);
    for (const { inputs, outputs } of this.graph.nodes.toReversed()) {
      if (needed.has(outputs[0])) for (const input of inputs) needed.add(input);
    }
    const nodes = this.graph.nodes.filter(({ outputs }) => needed.has(outputs[0]));
    const constants = this.graph.constants.filter(({ name }) => needed.has(name));
    const operatorSets = [
      { domain: '', version: 17 },
      { domain: 'com.microsoft', version: 1 },
    ];
    return protobuf
      .parse(SCHEMA)
      .root.lookupType('Model')
      .encode({ irVersion: 8, operatorSets, graph: { ...this.graph, nodes, constants } })
      .finish();
  }
}
