// Compiled against the packed module, as a user's code would be.

import { load, type Program } from "tile-export";

export async function frame(device: GPUDevice, encoder: GPUCommandEncoder, x: GPUBuffer): Promise<number> {
  const program: Program = await (await load(device, "kernels/manifest.json")).program("filter");
  const bound = program.bind({ x, y: { buffer: program.createBuffer("y"), offset: 0 } });
  bound.encode(encoder, { slope: program.scalars.slope.value });
  // @ts-expect-error A scalar is a number.
  bound.encode(encoder, { slope: "steep" });
  return program.tensors.y.bytes;
}
