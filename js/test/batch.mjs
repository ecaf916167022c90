#!/usr/bin/env node
// Takes the arguments of `tile batch` and does its job, by way of an export and a browser. So a checker of that command
// can check exports too.

import { parseArgs } from "node:util";
import { exportCases, runCases } from "./browser.mjs";
import { readTensors, writeTensors } from "./safetensors.mjs";

const options = { inputs: { type: "string" }, outputs: { type: "string" }, device: { type: "string" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const exported = exportCases(positionals[1]);
const inputs = readTensors(values.inputs);
process.exitCode = exported.status;
for (const [name, { tensors }] of Object.entries(exported.programs)) {
  const misfits = ([key, { role, shape }]) =>
    role === "input" && `${inputs.get(`${name}.${key}`)?.shape}` !== `${shape}`;
  if (Object.entries(tensors).some(misfits)) {
    console.error(`${name}: an input is missing, or of another shape`);
    delete exported.programs[name];
    process.exitCode = 1;
  }
}
writeTensors(values.outputs, await runCases(exported, inputs));
