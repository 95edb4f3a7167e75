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
    optional string name = 1; optional float float = 2; optional int64 int = 3; repeated int64 ints = 8;
    optional int32 type = 20;
  }
  message Tensor { repeated int64 shape = 1; optional int32 type = 2; optional string name = 8; optional bytes data = 9; }
  message Value { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 element = 1; }`;

export const ELEMENT = { Float32Array: 1, Uint8Array: 2, Int8Array: 3, Int32Array: 6, BigInt64Array: 7 } as const;

type Data = Float32Array | Uint8Array | Int8Array | Int32Array | BigInt64Array;
type Attribute = number | number[] | { float: number };

/** The name of a value in the graph. The empty name skips an optional input. */
export type Value = string;

function attribute([name, value]: [string, Attribute]): object {
  if (Array.isArray(value)) return { name, type: 7, ints: value };
  return typeof value === 'number' ? { name, type: 2, int: value } : { name, type: 1, float: value.float };
}

/** An ONNX model under construction. */
export class OnnxGraph {
  private readonly graph = {
    name: 'bison',
    nodes: [] as object[],
    constants: [] as object[],
    inputs: [] as object[],
    outputs: [] as object[],
  };
  private values = 0;

  input(name: string, element: number): Value {
    this.graph.inputs.push({ name, type: { tensor: { element } } });
    return name;
  }

  output(name: string, value: Value): void {
    this.graph.nodes.push({ operator: 'Identity', inputs: [value], outputs: [name] });
    this.graph.outputs.push({ name, type: { tensor: { element: ELEMENT.Float32Array } } });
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

  encode(): Uint8Array {
    const operatorSets = [
      { domain: '', version: 17 },
      { domain: 'com.microsoft', version: 1 },
    ];
    return protobuf
      .parse(SCHEMA)
      .root.lookupType('Model')
      .encode({ irVersion: 8, operatorSets, graph: this.graph })
      .finish();
  }
}
