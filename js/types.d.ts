/**
 * Opens an export. `source` is the URL of its `manifest.json`, or a function that gives any of its files by name.
 *
 * @throws If a file cannot be read, or the manifest is of a version that this module does not know.
 */
export function load(device: GPUDevice, source: string | URL | ReadFile): Promise<Export>;

export type ReadFile = (name: string) => Promise<ArrayBuffer | ArrayBufferView>;

export interface Export {
  /** The names of its programs. */
  readonly names: readonly string[];
  /** Builds a program's pipelines, which it shares with the others, and buffers of its own. */
  program(name: string): Promise<Program>;
}

export interface Program {
  readonly tensors: Readonly<Record<string, Tensor>>;
  /** The numbers that `encode` can change, with their defaults. */
  readonly scalars: Readonly<Record<string, { readonly dtype: ScalarType; readonly value: number }>>;
  /** A buffer of zeros for a tensor, with the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and any in `usage`. */
  createBuffer(tensor: string, usage?: number): GPUBuffer;
  /**
   * Makes the bind groups for a buffer of each tensor. Keep the result for as long as the buffers stay the same.
   *
   * @throws If a tensor is missing or unknown, or its buffer's size or usage is wrong.
   */
  bind(buffers: Readonly<Record<string, GPUBuffer | BufferPart>>): Bound;
  /**
   * Waits for the runs that have been submitted since the last call, if the program has loops that might not end.
   *
   * @throws If one took too many turns, so that its results are wrong.
   */
  checkLoops(): Promise<void>;
  /** Frees the program's own buffers. */
  destroy(): void;
}

export interface Bound {
  /**
   * Adds one run to an encoder. A scalar that is left out has its default. Each run in an encoder keeps its own values.
   *
   * @throws If a scalar is unknown, or its value is not of its type.
   */
  encode(encoder: GPUCommandEncoder, scalars?: Readonly<Record<string, number>>): void;
}

export interface Tensor {
  /** An `inout` is an input that the program changes. */
  readonly role: "input" | "output" | "inout";
  /** Such as `f32`, `f16`, `bf16`, `i32` or `u8`, or `u8x4` for an array of four. */
  readonly dtype: string;
  readonly shape: readonly number[];
  /** In elements. */
  readonly strides: readonly number[];
  /** The size of its buffer: that of its elements, rounded up to a multiple of 16 and never 0. */
  readonly bytes: number;
}

/** A tensor within a larger buffer. `offset` is a multiple of the device's `minStorageBufferOffsetAlignment`. */
export interface BufferPart {
  readonly buffer: GPUBuffer;
  readonly offset: number;
}

export type ScalarType = "f32" | "i32" | "u32";
