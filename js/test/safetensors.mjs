// Tensors as a map from a name to `{ dtype, shape, bytes }`.

import { readFileSync, writeFileSync } from "node:fs";

export function readTensors(path) {
  const file = readFileSync(path);
  const start = 8 + Number(file.readBigUInt64LE());
  const { __metadata__, ...header } = JSON.parse(file.toString("utf8", 8, start));
  const tensor = ({ dtype, shape, data_offsets: [from, to] }) => ({
    dtype: dtype.toLowerCase(),
    shape,
    bytes: file.subarray(start + from, start + to),
  });
  return new Map(Object.entries(header).map(([name, entry]) => [name, tensor(entry)]));
}

export function writeTensors(path, tensors) {
  const header = {};
  let end = 0;
  for (const [name, { dtype, shape, bytes }] of tensors) {
    header[name] = { dtype: dtype.toUpperCase(), shape, data_offsets: [end, end + bytes.length] };
    end += bytes.length;
  }
  const [length, text] = [Buffer.alloc(8), Buffer.from(JSON.stringify(header))];
  length.writeBigUInt64LE(BigInt(text.length));
  writeFileSync(path, Buffer.concat([length, text, ...Array.from(tensors.values(), (tensor) => tensor.bytes)]));
}
