// Version 1 of the manifest. docs/export.md says what it means.

import type { ScalarType, Tensor } from "./types.js";

export interface Manifest {
  format: string;
  version: number;
  programs: Record<string, Recorded>;
}

export interface Recorded {
  tensors: Record<string, Tensor>;
  scalars: Record<string, { dtype: ScalarType; bits: number }>;
  buffers: { bytes: number; file?: string }[];
  overruns: { buffer: number; messages: string[] } | null;
  steps: Step[];
}

/** The name of a tensor, or an index into `buffers`. */
export type Place = string | number;

export type Step =
  | { dispatch: Dispatch }
  | { clear: { buffer: Place; bytes: number } }
  | { copy: { from: number; to: Place; bytes: number } };

export interface Dispatch {
  label: string;
  shader: string;
  workgroups: [number, number, number];
  uniforms: (number | string)[];
  bindings: { buffer: Place; offset: number; bytes: number; written: boolean }[];
}
