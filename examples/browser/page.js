import init, { Gpu } from "./pkg/tile_example_browser.js";

/** Larger pictures are scaled down, so that four floats a pixel fit WebGPU's smallest buffer limit. */
const MAX_SIDE = 2048;

const form = document.querySelector("form");
const [input, result, status] = ["input", "result", "status"].map((id) => document.getElementById(id));
let gpu, picture;

function drawSample() {
  [input.width, input.height] = [480, 320];
  const context = input.getContext("2d");
  for (let stripe = 0; stripe < 12; stripe++) {
    context.fillStyle = `hsl(${stripe * 30} 70% ${stripe % 2 ? 35 : 55}%)`;
    context.fillRect(stripe * 40, 0, 40, 320);
  }
  Object.assign(context, { fillStyle: "white", font: "bold 160px sans-serif", textAlign: "center" });
  context.fillText("tile", 240, 215);
}

async function drawFile(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, MAX_SIDE / Math.max(bitmap.width, bitmap.height));
  [input.width, input.height] = [bitmap.width, bitmap.height].map((side) => Math.max(1, Math.round(side * scale)));
  input.getContext("2d").drawImage(bitmap, 0, 0, input.width, input.height);
}

function upload() {
  const { data, width, height } = input.getContext("2d").getImageData(0, 0, input.width, input.height);
  const uploaded = gpu.upload(data, width, height);
  picture?.free();
  picture = uploaded;
}

async function pool() {
  const { kind, across, down, stride } = form.elements;
  const start = performance.now();
  const pixels = await picture.pool(kind.value, across.valueAsNumber, down.valueAsNumber, stride.valueAsNumber);
  const { width, height, rgba } = pixels;
  pixels.free();
  [result.width, result.height] = [width, height];
  result.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(rgba), width, height), 0, 0);
  const time = Math.round(performance.now() - start);
  return `${input.width} × ${input.height} to ${width} × ${height} on ${gpu.name()}, in ${time} ms with the read-back.`;
}

let queue = Promise.resolve();
let waiting = 0;

/** Runs `step` after the updates before it, and then pools, unless a newer update is about to. */
function update(step) {
  for (const slider of form.querySelectorAll("[type=range]")) {
    slider.labels[0].querySelector("b").textContent = slider.value;
  }
  status.dataset.state = "working";
  waiting++;
  queue = queue.then(async () => {
    try {
      await step?.();
      if (waiting === 1 && picture) {
        status.textContent = await pool();
      }
      if (waiting === 1) status.dataset.state = picture ? "done" : "failed";
    } catch (error) {
      status.textContent = error.message;
      status.dataset.state = "failed";
    }
    waiting--;
  });
}

form.addEventListener("input", ({ target }) => {
  const file = target.files?.[0];
  update(file && gpu ? () => drawFile(file).then(upload) : undefined);
});

update(async () => {
  drawSample();
  await init();
  gpu = await Gpu.open();
  upload();
});
