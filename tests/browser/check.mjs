// Drives headless Chromium for .ci/browser. The arguments are the folders that have `site/`, `node_modules/` and shaders.

import assert from "node:assert/strict";
import { readdir, readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { extname, join, resolve } from "node:path";

const [folder, tools, shaders] = process.argv.slice(2).map((path) => resolve(path));
const { chromium } = createRequire(join(tools, "index.js"))("playwright-core");
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".wasm": "application/wasm" };

async function serve(request, response) {
  const { pathname } = new URL(request.url, "http://localhost");
  try {
    const body = await readFile(join(folder, "site", pathname));
    response.writeHead(200, { "content-type": TYPES[extname(pathname)] }).end(body);
  } catch {
    response.writeHead(404).end();
  }
}

/** Plain loops over a canvas's pixels, with the page's padding. */
function pool({ width, height, rgba }, { kind, across, down, stride }) {
  const extent = (input, size) => Math.floor((input + 2 * (size >> 1) - size) / stride) + 1;
  const taps = (at, size, input) =>
    Array.from({ length: size }, (_, tap) => at * stride - (size >> 1) + tap).filter((tap) => tap >= 0 && tap < input);
  const pooled = { width: extent(width, across), height: extent(height, down), rgba: [] };
  for (let y = 0; y < pooled.height; y++) {
    for (let x = 0; x < pooled.width; x++) {
      const starts = taps(y, down, height).flatMap((row) => taps(x, across, width).map((at) => (row * width + at) * 4));
      for (let channel = 0; channel < 4; channel++) {
        const values = starts.map((start) => rgba[start + channel]);
        pooled.rgba.push(kind === "average" ? values.reduce((a, b) => a + b) / values.length : Math[kind](...values));
      }
    }
  }
  return pooled;
}

async function checkResult(page, settings) {
  await page.selectOption("[name=kind]", settings.kind);
  for (const name of ["across", "down", "stride"]) await page.fill(`[name=${name}]`, String(settings[name]));
  const status = await page.waitForSelector("#status:not([data-state=working])");
  assert.equal(await status.getAttribute("data-state"), "done", await status.textContent());
  const [input, result] = await page.$$eval("canvas", (canvases) =>
    canvases.map((canvas) => {
      const { width, height, data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
      return { width, height, rgba: data };
    }),
  );
  const expected = pool(input, settings);
  assert.deepEqual([result.width, result.height], [expected.width, expected.height]);
  // A mean that ends in exactly a half may round either way.
  const wrong = expected.rgba.findIndex((value, index) => !(Math.abs(result.rgba[index] - value) <= 0.501));
  assert.equal(wrong, -1, `${JSON.stringify(settings)}: got ${result.rgba[wrong]}, not ${expected.rgba[wrong]}`);
  return input;
}

async function checkExample(page) {
  await checkResult(page, { kind: "average", across: 9, down: 9, stride: 1 });
  await page.screenshot({ path: join(folder, "example.png") });
  const picture = await page.screenshot({ clip: { x: 100, y: 240, width: 301, height: 203 } });
  await page.setInputFiles("[name=picture]", { name: "picture.png", mimeType: "image/png", buffer: picture });
  assert.equal((await checkResult(page, { kind: "max", across: 4, down: 7, stride: 3 })).width, 301);
  await checkResult(page, { kind: "min", across: 3, down: 1, stride: 2 });

  await page.setInputFiles("[name=picture]", { name: "text.png", mimeType: "image/png", buffer: Buffer.from("text") });
  await page.waitForSelector("#status[data-state=failed]");
  await checkResult(page, { kind: "min", across: 3, down: 1, stride: 2 });
  return "matches plain loops";
}

/** The shaders that native tests saved, as a browser would get them. WebGPU has no 16-bit integers or float atomics. */
async function readModules() {
  const names = (await readdir(shaders)).filter((name) => name.endsWith(".wgsl"));
  const modules = [];
  for (const name of names) {
    const wgsl = await readFile(join(shaders, name), "utf8");
    const hasSubgroups = wgsl.includes("@builtin(subgroup");
    if (wgsl.includes("enable wgpu_") || wgsl.includes("atomic<f32>")) continue;
    modules.push({ name, hasSubgroups, wgsl: hasSubgroups ? `enable subgroups;\n${wgsl}` : wgsl });
  }
  return modules;
}

async function checkModules(page) {
  const modules = await readModules();
  const withSubgroups = modules.filter((module) => module.hasSubgroups).length;
  assert.ok(withSubgroups > 0 && withSubgroups < modules.length, "there are shaders with and without subgroups");
  const problems = await page.evaluate(async (modules) => {
    const adapter = await navigator.gpu.requestAdapter();
    const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });
    const problemsOf = async ({ name, wgsl }) => {
      device.pushErrorScope("validation");
      const info = device.createShaderModule({ code: wgsl }).getCompilationInfo();
      device.popErrorScope();
      const lines = wgsl.split("\n");
      return (await info).messages.map(({ type, message, lineNum }) => `${name}: ${type}: ${message}\n${lines[lineNum - 1]}`);
    };
    // Only Tint refuses this, which shows that the check can fail.
    const divergent = `@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
      if i == 0u { workgroupBarrier(); }
    }`;
    if ((await problemsOf({ name: "control", wgsl: divergent })).length === 0) throw new Error("Tint found nothing");
    return (await Promise.all(modules.map(problemsOf))).flat();
  }, modules);
  assert.equal(problems.length, 0, [...new Set(problems)].slice(0, 20).join("\n"));
  return `${modules.length} modules, ${withSubgroups} with subgroups, compile with no message`;
}

const checks = {
  example: checkExample,
  Tint: checkModules,
  operators: (page) => page.evaluate(() => tests.run_operators().then(() => "agree with the CPU")),
  faults: (page) => page.evaluate(() => tests.run_faults().then(() => "each is an error value")),
};

const server = createServer(serve);
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--enable-unsafe-webgpu"] });
for (const [name, check] of Object.entries(checks)) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 720 } });
  page.setDefaultTimeout(120_000);
  // A panic in an async function never settles its promise.
  const crashed = new Promise((_, reject) => page.on("pageerror", reject));
  const run = async () => {
    await page.goto(`http://127.0.0.1:${server.address().port}/${name === "example" ? "index" : "tests"}.html`);
    if (name !== "example") await page.waitForFunction(() => globalThis.tests);
    return check(page);
  };
  const start = Date.now();
  try {
    console.log(`ok    ${name}: ${await Promise.race([run(), crashed])} (${(Date.now() - start) / 1000} s)`);
  } catch (error) {
    console.log(`FAIL  ${name}: ${error.stack}`);
    process.exitCode = 1;
  }
  await page.close();
}
await browser.close();
server.close();
