import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { exportCases, runCases, site, tile, withPage } from "./browser.mjs";
import { readTensors, writeTensors } from "./safetensors.mjs";

/** How to write a small whole number and to read any, and the relative error that a result may have. */
const TYPES = {
  f32: {
    size: 4,
    write: (to, at, it) => to.writeFloatLE(it, at),
    read: (from, at) => from.readFloatLE(at),
    error: 1e-5,
  },
  i32: { size: 4, write: (to, at, it) => to.writeInt32LE(it, at), read: (from, at) => from.readInt32LE(at), error: 0 },
  u32: {
    size: 4,
    write: (to, at, it) => to.writeUInt32LE(it, at),
    read: (from, at) => from.readUInt32LE(at),
    error: 0,
  },
  f16: half(10, 15),
  bf16: half(7, 127),
};

function half(fraction, bias) {
  const one = 2 ** fraction;
  const write = (to, at, value) => {
    const exponent = Math.floor(Math.log2(value));
    to.writeUInt16LE(value && (exponent + bias - 1) * one + (value / 2 ** exponent) * one, at);
  };
  const read = (from, at) => {
    const bits = from.readUInt16LE(at);
    const exponent = Math.max((bits & 0x7fff) >> fraction, 1);
    return (bits >> 15 ? -1 : 1) * (((bits & 0x7fff) - (exponent - 1) * one) / one) * 2 ** (exponent - bias);
  };
  return { size: 2, write, read, error: 1 / one };
}

for (const folder of ["sample", "stored"]) {
  test(`the programs in ${folder}/ agree with plain loops, and mistakes throw`, () =>
    withPage((page) => page.evaluate((folder) => tests.sample(folder), folder)));
}

test("the library's operators agree with the CPU", async () => {
  const [file, given, answers] = ["cases.json", "in.safetensors", "out.safetensors"].map((name) => join(site, name));
  const cases = ["../../tests/stored/cases.json", "cases.json"].flatMap((path) =>
    JSON.parse(readFileSync(new URL(path, import.meta.url))),
  );
  writeFileSync(file, JSON.stringify(cases));
  const exported = exportCases(file);
  assert.equal(exported.status, 0);

  const inputs = new Map();
  for (const [name, { tensors }] of Object.entries(exported.programs)) {
    for (const [key, { dtype, shape }] of Object.entries(tensors).filter(([, it]) => it.role === "input")) {
      const { size, write } = TYPES[dtype];
      const bytes = Buffer.alloc(shape.reduce((bytes, extent) => bytes * extent, size));
      for (let at = 0; at < bytes.length; at += size) write(bytes, at, ((at / size) * 7 + key.length) % 11);
      inputs.set(`${name}.${key}`, { dtype, shape, bytes });
    }
  }
  writeTensors(given, inputs);
  execFileSync(tile, ["batch", file, "--inputs", given, "--outputs", answers, "--device", "cpu"]);

  const [found, expected] = [await runCases(exported, inputs), readTensors(answers)];
  assert.ok(expected.size >= cases.length && found.size === expected.size);
  for (const [name, { dtype, shape, bytes }] of expected) {
    assert.deepEqual([found.get(name).dtype, found.get(name).shape], [dtype, shape], name);
    const { size, read, error } = TYPES[dtype];
    for (let at = 0; at < bytes.length; at += size) {
      const [value, answer] = [read(found.get(name).bytes, at), read(bytes, at)];
      const isClose = Math.abs(value - answer) <= error * Math.max(Math.abs(answer), 1);
      assert.ok(isClose, `element ${at / size} of ${name} is ${value}, and not ${answer}`);
    }
  }
});
