// Opens the test page in headless Chromium, and runs case files there. .ci/export sets these variables.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { basename, extname, join } from "node:path";

export const { TILE: tile, TILE_SITE: site } = process.env;
const { chromium } = createRequire(join(process.env.TILE_TOOLS, "index.js"))("playwright-core");
const TYPES = { ".html": "text/html", ".js": "text/javascript" };

export async function withPage(work) {
  const server = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    const body = await readFile(join(site, pathname)).catch(() => undefined);
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(pathname)] ?? "text/plain" }).end(body);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--enable-unsafe-webgpu"] });
  try {
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
    await page.waitForFunction(() => globalThis.tests);
    return await work(page);
  } finally {
    await browser.close();
    server.close();
  }
}

/** Runs `tile export` into the site. Gives its status, its folder there, and the manifest's programs. */
export function exportCases(file) {
  const folder = mkdtempSync(join(site, "cases-"));
  const { status } = spawnSync(tile, ["export", file, "-o", folder], { stdio: "inherit" });
  const { programs } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8"));
  return { status, folder: basename(folder), programs };
}

/** `inputs` and the result are as in the files of `tile batch`: row-major tensors, each named `CASE.TENSOR`. */
export function runCases({ folder, programs }, inputs) {
  return withPage(async (page) => {
    const outputs = new Map();
    for (const [name, { tensors }] of Object.entries(programs)) {
      const given = {};
      for (const [key, tensor] of Object.entries(tensors).filter(([, tensor]) => tensor.role === "input")) {
        const { dtype, bytes } = inputs.get(`${name}.${key}`);
        if (dtype !== tensor.dtype) throw new Error(`${name}.${key} is ${dtype}, and not ${tensor.dtype}`);
        given[key] = new Array(bytes.length);
        for (const [index, place] of bytePlaces(tensor).entries()) given[key][place] = bytes[index];
      }
      const found = await page.evaluate((it) => tests.run(...it), [folder, name, given]);
      for (const [key, bytes] of Object.entries(found)) {
        const { dtype, shape } = tensors[key];
        outputs.set(`${name}.${key}`, {
          dtype,
          shape,
          bytes: Buffer.from(bytePlaces(tensors[key]).map((at) => bytes[at])),
        });
      }
    }
    return outputs;
  });
}

/** Where each byte of a row-major tensor is in its buffer. */
function bytePlaces({ dtype, shape, strides }) {
  const size = dtype.match(/\d+/)[0] / 8;
  const along = (places, extent, stride) =>
    places.flatMap((at) => Array.from({ length: extent }, (_, it) => at + it * stride));
  const starts = shape.reduce((places, extent, axis) => along(places, extent, strides[axis] * size), [0]);
  return along(starts, size, 1);
}
