// The page's half of the tests. It imports the packed module, and has a device with WebGPU's default limits.

import { load } from "tile-export";

const device = await (await navigator.gpu.requestAdapter()).requestDevice();

function filled(program, name, data) {
  const buffer = program.createBuffer(name);
  const padded = new Uint8Array(buffer.size);
  padded.set(new Uint8Array(data.buffer));
  device.queue.writeBuffer(buffer, 0, padded);
  return buffer;
}

/** An output starts with what a program must not count on. */
function poisoned(program, name) {
  return filled(program, name, new Uint8Array(program.tensors[name].bytes).fill(0x7b));
}

function submit(work) {
  const encoder = device.createCommandEncoder();
  work(encoder);
  device.queue.submit([encoder.finish()]);
}

async function read(buffer, Type, length = undefined, offset = 0) {
  const copy = device.createBuffer({ size: buffer.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  submit((encoder) => encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size));
  await copy.mapAsync(GPUMapMode.READ);
  return Array.from(new Type(copy.getMappedRange(), offset, length));
}

function equal(found, expected) {
  if (JSON.stringify(found) !== JSON.stringify(expected)) throw new Error(`found ${found}, not ${expected}`);
}

async function throws(work, words) {
  const error = await (async () => work())().then(
    () => "nothing",
    (error) => error.message,
  );
  if (!error.includes(words)) throw new Error(`${error} was thrown, with no "${words}"`);
}

async function filter(kernels) {
  const program = await kernels.program("filter");
  equal(program.scalars, { offset: { dtype: "i32", value: -3 }, slope: { dtype: "f32", value: 0.5 } });
  const values = Array.from({ length: 10 }, (_, index) => index * index);
  const plain = ({ slope = 0.5, offset = -3 }) =>
    values.map(
      (value, index) => ((values[index - 1] ?? 0) + 2 * value + 4 * (values[index + 1] ?? 0)) * slope + offset,
    );
  const x = filled(program, "x", Float32Array.from(values));
  const runs = [{ slope: 2 }, {}, { slope: -1, offset: 7 }].map((scalars) => ({ scalars, y: poisoned(program, "y") }));
  submit((encoder) => {
    for (const { scalars, y } of runs) program.bind({ x, y }).encode(encoder, scalars);
  });
  for (const { scalars, y } of runs) equal(await read(y, Float32Array, 10), plain(scalars));

  const bound = program.bind({ x, y: runs[0].y });
  submit((encoder) => bound.encode(encoder, { slope: 3 }));
  // A run that repeats makes nothing.
  device.createBuffer = device.createBindGroup = undefined;
  submit((encoder) => bound.encode(encoder, { slope: 3 }));
  for (const name of ["createBuffer", "createBindGroup"]) delete device[name];
  equal(await read(runs[0].y, Float32Array, 10), plain({ slope: 3 }));
}

async function accumulate(kernels) {
  const program = await kernels.program("accumulate");
  const [x, total] = ["x", "total"].map((name) => filled(program, name, Float32Array.of(1, 2, 3, 4)));
  const buffer = device.createBuffer({ size: 512, usage: x.usage });
  device.queue.writeBuffer(buffer, 0, new Float32Array(128).fill(9));
  const bound = program.bind({ x, total, padded: { buffer, offset: 256 } });
  submit((encoder) => {
    for (const times of [1, 2]) bound.encode(encoder, { times });
  });
  equal(await read(total, Float32Array), [24, 48, 72, 96]);
  equal(await read(buffer, Float32Array, 10, 252), [9, 0, 0, 2, 4, 6, 8, 0, 0, 9]);

  const padded = device.createBuffer({ size: 32, usage: GPUBufferUsage.STORAGE });
  await throws(() => program.bind({ x, total, padded }), "lacks the usage COPY_DST");
}

async function loops(kernels) {
  const program = await kernels.program("collatz");
  const turns = poisoned(program, "turns");
  const run = (...starts) => {
    submit((encoder) => program.bind({ x: filled(program, "x", Uint32Array.from(starts)), turns }).encode(encoder));
    return program.checkLoops();
  };
  await throws(() => run(1, 0, 2, 3), "the loops of `collatz` took too many turns");
  await run(1, 6, 7, 27);
  equal(await read(turns, Uint32Array), [0, 8, 16, 111]);

  const relax = await kernels.program("relax");
  const [x, y] = [filled(relax, "x", Float32Array.of(0, 8, 16, 4)), poisoned(relax, "y")];
  submit((encoder) => relax.bind({ x, y }).encode(encoder));
  equal(await read(y, Float32Array), [14, 15, 16, 14.5]);
}

async function gradient(kernels) {
  const program = await kernels.program("peaks");
  const x = filled(program, "x", Float32Array.of(1, 5, 2, 0));
  const dy = filled(program, "dy", Float32Array.of(1, 2, 4, 8));
  const [y, dx] = ["y", "dx"].map((name) => poisoned(program, name));
  submit((encoder) => program.bind({ x, dy, y, dx }).encode(encoder, { slope: 3 }));
  equal(await read(y, Float32Array), [16, 16, 16, 7]);
  equal(await read(dx, Float32Array), [0, 21, 24, 0]);
}

async function mistakesOfCalls(kernels) {
  const program = await kernels.program("filter");
  const [x, y] = ["x", "y"].map((name) => program.createBuffer(name));
  const sized = (size, usage = GPUBufferUsage.STORAGE) => device.createBuffer({ size, usage });
  const encode = (scalars) => program.bind({ x, y }).encode(device.createCommandEncoder(), scalars);
  await throws(() => kernels.program("toString"), 'no program "toString": it has "accumulate"');
  await throws(() => program.bind({ x: sized(32), y }), '"x" of "filter" has 32 bytes, but must have 48');
  await throws(() => program.bind({ x, y: sized(64) }), "has 64 bytes, but must have 48, for f32 of shape [10]");
  await throws(() => program.bind({ x, y: { buffer: sized(272), offset: 256 } }), "must have at least 304");
  await throws(() => program.bind({ x, y: { buffer: sized(512), offset: 16 } }), "a multiple of 256");
  await throws(() => program.bind({ x, y: sized(48, GPUBufferUsage.COPY_DST) }), "lacks the usage STORAGE");
  await throws(() => program.bind({ x, y: new Float32Array(12) }), "must be a GPUBuffer");
  await throws(() => program.bind({ x }), '"y" of "filter" must be a GPUBuffer');
  await throws(() => program.bind({ x, y, z: y }), 'has no tensor "z"');
  await throws(() => program.bind({ x, y: x }), "cannot be in the same buffer");
  await throws(() => encode({ gain: 1 }), 'has no scalar "gain"');
  await throws(() => encode({ offset: 0.5 }), "does not fit i32");
  await throws(() => encode({ slope: 1e39 }), "does not fit f32");
  await throws(() => encode({ slope: "1" }), "must be a number");
  program.destroy();
  await throws(() => encode({}), "has been destroyed");
}

async function mistakesOfFiles(_, folder) {
  const changed = async (ending, change) => {
    const readFile = async (name) => {
      const response = await fetch(`${folder}/${name}`);
      return name.endsWith(ending) ? new TextEncoder().encode(change(await response.text())) : response.arrayBuffer();
    };
    return (await load(device, readFile)).program("filter");
  };
  await changed(".json", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  await throws(() => changed(".json", (text) => text.replace('"version": 1', '"version": 99')), "has version 99, but");
  await throws(() => changed(".json", () => "[]"), "the manifest is not tile's");
  await throws(() => changed(".json", () => "<!doctype html>"), "the manifest is not JSON");
  await throws(() => changed(".bin", () => "cut"), "has 3 bytes, but the manifest says 16");
  await throws(() => changed(".wgsl", (text) => text.slice(0, -9)), 'the device refused "filter-');
  await throws(() => load(device, "nowhere/manifest.json"), "nowhere/manifest.json: the server answered 404");
}

async function withNoError(work) {
  device.pushErrorScope("validation");
  const result = await work();
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  return result;
}

let cases;

globalThis.tests = {
  /** For the programs of `sample` in tile-core/tests/runtime/export.rs. */
  async sample(folder) {
    const kernels = await load(device, `${folder}/manifest.json`);
    const newer = folder === "stored" ? [] : [gradient];
    for (const check of [filter, accumulate, loops, ...newer, mistakesOfCalls, mistakesOfFiles]) {
      await withNoError(() => check(kernels, folder));
    }
  },

  /** Takes and gives the bytes of each tensor. */
  async run(folder, name, inputs) {
    cases ??= await load(device, `${folder}/manifest.json`);
    return withNoError(async () => {
      const program = await cases.program(name);
      const make = (it) => [
        it,
        it in inputs ? filled(program, it, Uint8Array.from(inputs[it])) : poisoned(program, it),
      ];
      const buffers = Object.fromEntries(Object.keys(program.tensors).map(make));
      // The second run finds the program's own buffers used.
      for (const _ of [1, 2]) submit((encoder) => program.bind(buffers).encode(encoder));
      await program.checkLoops();
      const outputs = Object.keys(buffers).filter((it) => !(it in inputs));
      return Object.fromEntries(
        await Promise.all(outputs.map(async (it) => [it, await read(buffers[it], Uint8Array)])),
      );
    });
  },
};
