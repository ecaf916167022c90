// Runs an export of tile's on a WebGPU device. types.d.ts describes the interface.

/** @import { Bound, BufferPart, Program, ReadFile, ScalarType } from "./types.js" */
/** @import { Dispatch, Manifest, Place, Recorded } from "./manifest.js" */
/** @typedef {{ pipeline: GPUComputePipeline, layout: GPUBindGroupLayout }} Built */
/** @typedef {{ pipeline: GPUComputePipeline, group: GPUBindGroup, size: Dispatch["workgroups"] }} Ready */

const VERSIONS = [1];
/** The largest alignment of uniforms that a device may ask for, in words. */
const UNIFORM_WORDS = 64;
// WebGPU's flags, since not every runtime has them as globals.
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [0x1, 0x4, 0x8, 0x40, 0x80];
const COMPUTE = 0x4;
const ARRAYS = { f32: Float32Array, i32: Int32Array, u32: Uint32Array };

/** @type {typeof import("./types.js").load} */
export async function load(device, source) {
  const read = typeof source === "function" ? source : fetchBeside(source);
  const { programs } = parseManifest(await read("manifest.json"));
  /** @type {Map<string, Promise<Built>>} */
  const pipelines = new Map();
  /** @param {Dispatch} dispatch */
  const pipelineOf = (dispatch) => {
    const key = `${dispatch.shader} ${dispatch.bindings.map((binding) => binding.written)}`;
    const built = pipelines.get(key) ?? buildPipeline(device, read, dispatch);
    pipelines.set(key, built);
    // A download that failed may work the next time.
    built.catch(() => pipelines.delete(key));
    return built;
  };
  return {
    names: Object.keys(programs),
    async program(name) {
      const recorded = lookUp(programs, name, "the export has no program");
      const [built, data] = await Promise.all([
        Promise.all(dispatchesOf(recorded).map(pipelineOf)),
        Promise.all(recorded.buffers.map(({ bytes, file }) => (file ? readData(read, file, bytes) : undefined))),
      ]);
      return await checked(device, name, () => new Loaded(device, name, recorded, built, data));
    },
  };
}

/** @implements {Program} */
class Loaded {
  #device;
  #name;
  #recorded;
  #built;
  #buffers;
  #uniforms;
  #isDestroyed = false;

  /**
   * @param {GPUDevice} device
   * @param {string} name
   * @param {Recorded} recorded
   * @param {Built[]} built For each dispatch.
   * @param {(Uint8Array | undefined)[]} data For each of the program's own buffers.
   */
  constructor(device, name, recorded, built, data) {
    this.#device = device;
    this.#name = name;
    this.#recorded = recorded;
    this.#built = built;
    this.#buffers = recorded.buffers.map(({ bytes }, index) =>
      createBuffer(device, name, bytes, STORAGE | COPY_SRC | COPY_DST, data[index]),
    );
    this.#uniforms = new Uniforms(device, name, recorded);
    this.tensors = recorded.tensors;
    this.scalars = mapValues(recorded.scalars, ({ dtype, bits }) => ({ dtype, value: fromBits(dtype, bits) }));
  }

  /** @type {Program["createBuffer"]} */
  createBuffer(tensor, usage = 0) {
    const { bytes } = lookUp(this.tensors, tensor, `"${this.#name}" has no tensor`);
    return createBuffer(this.#device, tensor, bytes, STORAGE | COPY_SRC | COPY_DST | usage);
  }

  /** @type {Program["bind"]} */
  bind(buffers) {
    const parts = this.#partsOf(buffers);
    /** @param {Place} place */
    const at = (place) => (typeof place === "number" ? { buffer: this.#buffers[place], offset: 0 } : parts[place]);
    /** @type {((encoder: GPUCommandEncoder) => void)[]} */
    const commands = [];
    /** @type {Ready[] | undefined} */
    let pass;
    let index = 0;
    for (const step of this.#recorded.steps) {
      if ("dispatch" in step) {
        const { pipeline, layout } = this.#built[index];
        const storage = step.dispatch.bindings.map(({ buffer, offset, bytes }) => ({
          buffer: at(buffer).buffer,
          offset: at(buffer).offset + offset,
          size: bytes,
        }));
        const entries = [this.#uniforms.bindings[index++], ...storage].map((resource, binding) => ({
          binding,
          resource,
        }));
        if (!pass) {
          pass = [];
          commands.push(passOf(this.#name, pass));
        }
        pass.push({
          pipeline,
          group: this.#device.createBindGroup({ layout, entries }),
          size: step.dispatch.workgroups,
        });
        continue;
      }
      pass = undefined;
      const { buffer, offset } = at("clear" in step ? step.clear.buffer : step.copy.to);
      commands.push((encoder) =>
        "clear" in step
          ? encoder.clearBuffer(buffer, offset, step.clear.bytes)
          : encoder.copyBufferToBuffer(this.#buffers[step.copy.from], 0, buffer, offset, step.copy.bytes),
      );
    }
    return {
      encode: (encoder, scalars = {}) => {
        this.#checkAlive();
        this.#uniforms.set(encoder, scalars);
        for (const command of commands) command(encoder);
      },
    };
  }

  async checkLoops() {
    this.#checkAlive();
    const { overruns } = this.#recorded;
    if (!overruns) return;
    const words = this.#buffers[overruns.buffer];
    const copy = createBuffer(this.#device, this.#name, words.size, MAP_READ | COPY_DST);
    const encoder = this.#device.createCommandEncoder();
    encoder.copyBufferToBuffer(words, 0, copy, 0, words.size);
    encoder.clearBuffer(words);
    this.#device.queue.submit([encoder.finish()]);
    await copy.mapAsync(MAP_READ);
    const first = new Uint32Array(copy.getMappedRange()).findIndex((word) => word !== 0);
    copy.destroy();
    if (first >= 0) throw new RangeError(overruns.messages[first]);
  }

  destroy() {
    this.#isDestroyed = true;
    for (const buffer of [...this.#buffers, this.#uniforms.buffer]) buffer.destroy();
  }

  #checkAlive() {
    if (this.#isDestroyed) throw new Error(`"${this.#name}" has been destroyed`);
  }

  /**
   * WebGPU would only log these mistakes, and leave the outputs as they were.
   *
   * @param {Parameters<Program["bind"]>[0]} buffers
   * @returns {Record<string, BufferPart>}
   */
  #partsOf(buffers) {
    this.#checkAlive();
    for (const name of Object.keys(buffers)) lookUp(this.tensors, name, `"${this.#name}" has no tensor`);
    const filled = this.#recorded.steps.map((step) =>
      "clear" in step ? step.clear.buffer : "copy" in step && step.copy.to,
    );
    const alignment = this.#device.limits.minStorageBufferOffsetAlignment;
    const parts = mapValues(this.tensors, ({ dtype, shape, bytes }, name) => {
      const given = Object.hasOwn(buffers, name) ? buffers[name] : undefined;
      const isPart = typeof given === "object" && given !== null && "offset" in given;
      const { buffer, offset } = isPart ? given : { buffer: given, offset: 0 };
      const subject = `the buffer for "${name}" of "${this.#name}"`;
      if (typeof buffer?.size !== "number" || typeof buffer.usage !== "number") {
        throw new TypeError(`${subject} must be a GPUBuffer or { buffer, offset }`);
      }
      if (!(offset >= 0 && offset % alignment === 0 && Number.isInteger(offset))) {
        throw new RangeError(`the offset in ${subject} is ${offset}, but must be a multiple of ${alignment} from 0 up`);
      }
      if (isPart ? buffer.size < offset + bytes : buffer.size !== bytes) {
        const needed = isPart ? `at least ${offset + bytes}` : bytes;
        const why = `${dtype} of shape [${shape.join(", ")}] in whole blocks of 16 bytes`;
        throw new RangeError(`${subject} has ${buffer.size} bytes, but must have ${needed}, for ${why}`);
      }
      if (!(buffer.usage & STORAGE)) throw new TypeError(`${subject} lacks the usage STORAGE`);
      if (filled.includes(name) && !(buffer.usage & COPY_DST))
        throw new TypeError(`${subject} lacks the usage COPY_DST`);
      return { buffer, offset };
    });
    for (const [name, { role }] of Object.entries(this.tensors)) {
      const other = Object.keys(parts).find((other) => other !== name && parts[other].buffer === parts[name].buffer);
      if (role !== "input" && other !== undefined) {
        throw new TypeError(`"${this.#name}" writes "${name}", so "${other}" cannot be in the same buffer`);
      }
    }
    return parts;
  }
}

/** The uniforms of all of a program's dispatches, in one buffer. Those that hold scalars come first. */
class Uniforms {
  #device;
  #name;
  #scalars;
  /** The start of the buffer, and where in it each scalar goes. */
  #changing;
  /** @type {[number, string][]} */
  #slots = [];
  /** @type {{ key: string, buffer: GPUBuffer } | undefined} */
  #latest;

  /**
   * @param {GPUDevice} device
   * @param {string} name
   * @param {Recorded} recorded
   */
  constructor(device, name, recorded) {
    const blocks = dispatchesOf(recorded).map(({ uniforms }) => ({ uniforms, key: JSON.stringify(uniforms) }));
    /** @param {{ uniforms: Dispatch["uniforms"] }} block */
    const changes = ({ uniforms }) => uniforms.some((word) => typeof word === "string");
    /** @param {{ uniforms: Dispatch["uniforms"] }} block */
    const lengthOf = ({ uniforms }) => Math.ceil(Math.max(uniforms.length, 1) / UNIFORM_WORDS) * UNIFORM_WORDS;
    /** @type {Map<string, number>} */
    const starts = new Map();
    let [length, changing] = [0, 0];
    for (const block of [...blocks.filter(changes), ...blocks]) {
      if (starts.has(block.key)) continue;
      starts.set(block.key, length);
      length += lengthOf(block);
      if (changes(block)) changing = length;
    }
    const words = new Uint32Array(length);
    for (const [key, start] of starts) {
      for (const [index, word] of JSON.parse(key).entries()) {
        if (typeof word === "string") this.#slots.push([start + index, word]);
        else words[start + index] = word;
      }
    }
    this.#device = device;
    this.#name = name;
    this.#scalars = recorded.scalars;
    this.#changing = words.slice(0, changing);
    const buffer = createBuffer(device, name, words.byteLength, UNIFORM | COPY_DST, words);
    this.buffer = buffer;
    this.bindings = blocks.map((block) => ({
      buffer,
      offset: 4 * (starts.get(block.key) ?? 0),
      size: 4 * lengthOf(block),
    }));
  }

  /**
   * The values go through the encoder, since a write to the queue would reach every run that is not submitted yet.
   *
   * @param {GPUCommandEncoder} encoder
   * @param {NonNullable<Parameters<Bound["encode"]>[1]>} values
   */
  set(encoder, values) {
    const bits = mapValues(this.#scalars, (scalar) => scalar.bits);
    for (const [name, value] of Object.entries(values)) {
      const { dtype } = lookUp(this.#scalars, name, `"${this.#name}" has no scalar`);
      bits[name] = toBits(dtype, value, `the scalar "${name}" of "${this.#name}"`);
    }
    if (this.#slots.length === 0) return;
    const [key, words] = [Object.values(bits).join(), this.#changing];
    if (this.#latest?.key !== key) {
      for (const [index, name] of this.#slots) words[index] = bits[name];
      this.#latest = { key, buffer: createBuffer(this.#device, this.#name, words.byteLength, COPY_SRC, words) };
    }
    encoder.copyBufferToBuffer(this.#latest.buffer, 0, this.buffer, 0, words.byteLength);
  }
}

/**
 * @param {string} label
 * @param {Ready[]} dispatches
 * @returns {(encoder: GPUCommandEncoder) => void}
 */
function passOf(label, dispatches) {
  return (encoder) => {
    const pass = encoder.beginComputePass({ label });
    for (const { pipeline, group, size } of dispatches) {
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...size);
    }
    pass.end();
  };
}

/**
 * @param {GPUDevice} device
 * @param {ReadFile} read
 * @param {Dispatch} dispatch
 * @returns {Promise<Built>}
 */
async function buildPipeline(device, read, { label, shader, bindings }) {
  const code = new TextDecoder().decode(bytesOf(await read(shader)));
  const module = await checked(device, shader, () => device.createShaderModule({ label, code }));
  /** @type {GPUBufferBindingType[]} */
  const types = ["uniform", ...bindings.map(({ written }) => (written ? "storage" : "read-only-storage"))];
  const entries = types.map((type, binding) => ({ binding, visibility: COMPUTE, buffer: { type } }));
  const layout = device.createBindGroupLayout({ entries });
  const pipeline = await device.createComputePipelineAsync({
    label,
    layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
    compute: { module, entryPoint: "main" },
  });
  return { pipeline, layout };
}

/**
 * Makes what the device refuses in `work` an exception.
 *
 * @template T
 * @param {GPUDevice} device
 * @param {string} subject
 * @param {() => T} work
 */
async function checked(device, subject, work) {
  device.pushErrorScope("out-of-memory");
  device.pushErrorScope("validation");
  let result;
  let errors;
  try {
    result = work();
  } finally {
    errors = Promise.all([device.popErrorScope(), device.popErrorScope()]);
  }
  const [invalid, outOfMemory] = await errors;
  const error = outOfMemory ?? invalid;
  if (error) throw new Error(`the device refused "${subject}": ${error.message}`);
  return result;
}

/**
 * @param {GPUDevice} device
 * @param {string} label
 * @param {number} size
 * @param {number} usage
 * @param {ArrayBufferView} [data]
 */
function createBuffer(device, label, size, usage, data) {
  const buffer = device.createBuffer({ label, size, usage, mappedAtCreation: data !== undefined });
  if (data) {
    new Uint8Array(buffer.getMappedRange()).set(bytesOf(data));
    buffer.unmap();
  }
  return buffer;
}

/**
 * @param {string | URL} manifest
 * @returns {ReadFile}
 */
function fetchBeside(manifest) {
  const url = new URL(manifest, globalThis.document?.baseURI ?? globalThis.location?.href);
  return async (name) => {
    const file = name === "manifest.json" ? url : new URL(name, url);
    const response = await fetch(file);
    if (!response.ok) throw new Error(`cannot read ${file}: the server answered ${response.status}`);
    return response.arrayBuffer();
  };
}

/**
 * @param {ArrayBuffer | ArrayBufferView} file
 * @returns {Manifest}
 */
function parseManifest(file) {
  let manifest;
  try {
    manifest = JSON.parse(new TextDecoder().decode(bytesOf(file)));
  } catch (cause) {
    throw new Error(`the manifest is not JSON: ${cause}`, { cause });
  }
  if (manifest?.format !== "tile-export")
    throw new Error('the manifest is not tile\'s: its format must be "tile-export"');
  if (!VERSIONS.includes(manifest.version)) {
    const version = JSON.stringify(manifest.version);
    throw new Error(
      `the manifest has version ${version}, but this release of tile-export reads only ${VERSIONS.join(", ")}`,
    );
  }
  return manifest;
}

/**
 * @param {ReadFile} read
 * @param {string} file
 * @param {number} bytes
 */
async function readData(read, file, bytes) {
  const data = bytesOf(await read(file));
  if (data.length !== bytes) throw new Error(`${file} has ${data.length} bytes, but the manifest says ${bytes}`);
  return data;
}

/** @param {ArrayBuffer | ArrayBufferView} data */
function bytesOf(data) {
  return ArrayBuffer.isView(data)
    ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
    : new Uint8Array(data);
}

/** @param {Recorded} recorded */
function dispatchesOf({ steps }) {
  return steps.flatMap((step) => ("dispatch" in step ? [step.dispatch] : []));
}

/**
 * @param {ScalarType} dtype
 * @param {number} bits
 */
function fromBits(dtype, bits) {
  return new ARRAYS[dtype](Uint32Array.of(bits).buffer)[0];
}

/**
 * @param {ScalarType} dtype
 * @param {number} value
 * @param {string} subject
 */
function toBits(dtype, value, subject) {
  if (typeof value !== "number") throw new TypeError(`${subject} is of type ${typeof value}, but must be a number`);
  const stored = ARRAYS[dtype].of(value);
  const fits = dtype === "f32" ? Number.isFinite(stored[0]) === Number.isFinite(value) : stored[0] === value;
  if (!fits) throw new RangeError(`${subject} is ${value}, which does not fit ${dtype}`);
  return new Uint32Array(stored.buffer)[0];
}

/**
 * @template T
 * @param {Readonly<Record<string, T>>} record
 * @param {string} name
 * @param {string} complaint
 */
function lookUp(record, name, complaint) {
  if (Object.hasOwn(record, name)) return record[name];
  const known = Object.keys(record).map((key) => `"${key}"`);
  const listed = known.length > 8 ? [...known.slice(0, 8), "and more"] : known;
  throw new RangeError(`${complaint} "${name}": it has ${listed.join(", ") || "none"}`);
}

/**
 * @template T, U
 * @param {Readonly<Record<string, T>>} record
 * @param {(value: T, name: string) => U} change
 * @returns {Record<string, U>}
 */
function mapValues(record, change) {
  return Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value, name)]));
}
