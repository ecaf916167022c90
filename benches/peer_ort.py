"""Times ONNX Runtime's WebGPU provider for compare.py.

The time is what its profiler reports for each dispatch, in whole microseconds, averaged over a run. That leaves out
the gaps between dispatches, which tile's and PyTorch's times include.
"""

import json
import os
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import helper
from peer import Case, copies, is_global, launches, serve

# Fewer than the others', since each run uploads the input and reads the output back.
RUNS = 3
DTYPES = {"f32": np.float32, "f16": np.float16, "i32": np.int32}
# Where ONNX Runtime keeps the channels-last forms that it rewrites a model's pools into.
CHANNELS_LAST = "com.ms.internal.nhwc"
PROVIDER = "WebGpuExecutionProvider"


def pool(case: Case, x: str, y: str) -> onnx.NodeProto:
    if case["divisor_override"]:
        raise ValueError("ONNX has no divisor_override")
    domain = CHANNELS_LAST if case["layout"] == "channels_last" else ""
    if case["op"] == "avg_pool" and is_global(case):
        return helper.make_node("GlobalAveragePool", [x], [y], y, domain=domain)
    window = {"kernel_shape": case["kernel"], "strides": case["stride"], "pads": case["padding"] * 2}
    window |= {"ceil_mode": int(case["ceil_mode"]), "domain": domain}
    if case["op"] == "avg_pool":
        return helper.make_node("AveragePool", [x], [y], y, count_include_pad=int(case["count_include_pad"]), **window)
    outputs = [y, f"{y}.indices"] if case["indices"] else [y]
    return helper.make_node("MaxPool", [x], outputs, y, dilations=case["dilation"], **window)


def node(case: Case, x: str, y: str) -> onnx.NodeProto:
    """The case as one node, named after its output."""
    match case["op"]:
        case "avg_pool" | "max_pool":
            return pool(case, x, y)
        case "mean":
            return helper.make_node("ReduceMean", [x], [y], y, axes=case["axes"], keepdims=int(case["keepdims"]))
        case "softmax":
            return helper.make_node("Softmax", [x], [y], y, axis=-1)
        case "layer_norm":
            return helper.make_node("LayerNormalization", [x, "weight", "bias"], [y], y, epsilon=case["eps"])
        case "rms_norm":
            return helper.make_node("SimplifiedLayerNormalization", [x, "weight"], [y], y, epsilon=case["eps"])
        case "transpose":
            return helper.make_node("Transpose", [x], [y], y)
        case "bias_gelu":
            return helper.make_node("FastGelu", [x, "bias"], [y], y, domain="com.microsoft")
    raise ValueError(f"this script has no {case['op']}")


def open_session(
    nodes: list[onnx.NodeProto], feed: dict[str, Any], profile: Path | None = None
) -> onnxruntime.InferenceSession:
    """A session that runs every node, in the order given, and returns the last one's first output."""
    dtype = helper.np_dtype_to_tensor_dtype(feed["x"].dtype)
    inputs = [helper.make_tensor_value_info(name, dtype, value.shape) for name, value in feed.items()]
    graph = helper.make_graph(nodes, "case", inputs, [helper.make_tensor_value_info(nodes[-1].output[0], dtype, None)])
    opsets = [helper.make_opsetid(*pair) for pair in [("", 17), (CHANNELS_LAST, 17), ("com.microsoft", 1)]]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    options.log_severity_level = 4
    options.add_session_config_entry("ep.webgpuexecutionprovider.preferredLayout", "NCHW")
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=[PROVIDER], enable_fallback=False)


class Clocks:
    """Brings the device's clocks up with matrix products, as `tile bench` does before each run."""

    def __init__(self) -> None:
        self.feed = {"x": np.eye(1024, dtype=np.float32)}
        self.grow(1)
        while self.run() < 0.05:
            self.grow(self.products * 2)

    def grow(self, products: int) -> None:
        self.products = products
        nodes = [helper.make_node("MatMul", ["x", "x"], [f"product{i}"]) for i in range(products)]
        self.session = open_session(nodes, self.feed)
        self.run()

    def run(self) -> float:
        start = time.perf_counter()
        self.session.run(None, self.feed)
        return time.perf_counter() - start

    def warm_up(self) -> None:
        seconds = 0.0
        while seconds < 0.2:
            seconds += self.run()


def microseconds(case: Case, clocks: Clocks) -> float:
    if case["dtype"] not in DTYPES:
        raise ValueError(f"the provider has no {case['dtype']}")
    # The copies are made on the device, all of them before the first launch.
    nodes = [helper.make_node("Neg", ["x"], [f"copy{i}"], f"copy{i}") for i in range(copies(case))]
    nodes += [node(case, f"copy{i % copies(case)}", f"launch{i}") for i in range(launches(case))]

    shape = case["shape"]
    shape = [shape[0], *shape[2:], shape[1]] if case["layout"] == "channels_last" else shape
    noise = (np.random.default_rng(0).standard_normal(65_537) * 4).astype(DTYPES[case["dtype"]])
    feed = {name: np.resize(noise, shape[-1]) for name in nodes[-1].input[1:]} | {"x": np.resize(noise, shape)}
    with tempfile.TemporaryDirectory() as folder:
        session = open_session(nodes, feed, Path(folder) / "profile")
        session.run(None, feed)
        clocks.warm_up()
        for _ in range(RUNS):
            session.run(None, feed)
        events = json.loads(Path(session.end_profiling()).read_text())
    times = [event["dur"] for event in events if event["cat"] == "Api" and event["name"].startswith("launch")]
    each, rest = divmod(len(times), RUNS + 1)
    if rest or each < launches(case) or not any(times):
        raise RuntimeError(f"its profiler timed {len(times)} dispatches for {(RUNS + 1) * launches(case)} launches")
    return float(median(sum(times[run * each : (run + 1) * each]) for run in range(1, RUNS + 1))) / launches(case)


def main() -> None:
    if PROVIDER not in onnxruntime.get_available_providers():
        raise SystemExit("this onnxruntime has no WebGPU provider: install onnxruntime-webgpu")
    clocks = Clocks()
    serve(f"WebGPU, onnxruntime {onnxruntime.__version__}", lambda case: microseconds(case, clocks))


if __name__ == "__main__":
    main()
