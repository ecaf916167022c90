"""Times PyTorch for compare.py. The argument is `eager`, `compile`, `cpu`, or `warm` to only fill the compile cache."""

import math
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from statistics import median
from typing import Any

import torch
from peer import RUNS, Case, copies, is_global, launches, serve, shapes
from torch.nn import functional

# It takes a tensor for each of a case's `shapes`.
Operator = Callable[..., object]

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16, "i32": torch.int32}


def operator(case: Case, device: str) -> Operator:
    """With gradients, it takes that of the result last."""
    parameters: list[torch.Tensor] = []
    function = forward(case, device, parameters)
    if not case["gradients"]:
        return function

    def with_gradients(*tensors: torch.Tensor) -> object:
        *given, grad = tensors
        wanted = [x for x in given if x.requires_grad] + parameters
        return torch.autograd.grad([function(*given)], wanted, [grad])

    return with_gradients


def forward(case: Case, device: str, parameters: list[torch.Tensor]) -> Callable[..., Any]:
    """The case as a user of PyTorch would write it. The vectors that it makes are added to `parameters`."""

    def vector(length: int) -> torch.Tensor:
        parameters.append(torch.randn(length, device=device).to(DTYPES[case["dtype"]]))
        return parameters[-1].requires_grad_(bool(case["gradients"]))

    def output_bias() -> torch.Tensor | None:
        return vector(case["weight_shape"][0]) if case["bias"] else None

    shape, axes, keepdim, eps = case["shape"], case["axes"], case["keepdims"], case["eps"]
    spatial, row = len(shape) - 2, shape[-1:]
    match case["op"]:
        case "mean" if case["dtype"] == "i32":
            count = math.prod(shape[axis] for axis in axes)
            return lambda x: torch.div(x.sum(axes, keepdim=keepdim), count, rounding_mode="trunc").int()
        case "mean":
            return lambda x: x.mean(axes, keepdim=keepdim)
        case "avg_pool" if is_global(case):
            pool = getattr(functional, f"adaptive_avg_pool{spatial}d")
            return lambda x: pool(x, 1)
        case "avg_pool":
            pool = getattr(functional, f"avg_pool{spatial}d")
            options = [case[key] for key in ("kernel", "stride", "padding", "ceil_mode", "count_include_pad")]
            options += [case["divisor_override"]] if case["divisor_override"] else []
            return lambda x: pool(x, *options)
        case "max_pool":
            pool = getattr(functional, f"max_pool{spatial}d")
            options = [case[key] for key in ("kernel", "stride", "padding", "dilation")]
            ceil_mode, indices = case["ceil_mode"], case["indices"]
            return lambda x: pool(x, *options, ceil_mode=ceil_mode, return_indices=indices)
        case "softmax":
            return lambda x: x.softmax(-1)
        case "layer_norm":
            weight, bias = vector(*row), vector(*row)
            return lambda x: functional.layer_norm(x, row, weight, bias, eps)
        case "rms_norm":
            weight = vector(*row)
            return lambda x: functional.rms_norm(x, row, weight, eps)
        case "transpose":
            return lambda x: x.t().contiguous()
        case "bias_gelu":
            bias = vector(*row)
            return lambda x: functional.gelu(x + bias, approximate="tanh")
        case "cumsum":
            return lambda x: x.cumsum(case["axis"], dtype=x.dtype)
        case "cummax":
            return lambda x: x.cummax(case["axis"]).values
        case "bincount":
            return lambda x: torch.bincount(x.flatten(), minlength=case["bins"])
        case "index_select":
            return lambda x, index: x.index_select(case["axis"], index)
        case "index_add":
            return lambda x, index, source: x.index_add(case["axis"], index, source)
        case "matmul":
            return lambda x, other: x @ other
        case "linear":
            activation = getattr(functional, case["activation"]) if case["activation"] else lambda y: y
            offsets = output_bias()
            return lambda x, weight: activation(functional.linear(x, weight, offsets))
        case "conv":
            conv, offsets = getattr(functional, f"conv{len(case['weight_shape']) - 2}d"), output_bias()
            options = [case[key] for key in ("stride", "padding", "dilation", "groups")]
            return lambda x, weight: conv(x, weight, offsets, *options)
        case "attention":
            is_grouped = shape[-3:-2] != case["key_shape"][-3:-2]
            settings = {"is_causal": bool(case["causal"]), "scale": case["scale"], "enable_gqa": is_grouped}
            return lambda *tensors: functional.scaled_dot_product_attention(*tensors, **settings)
    raise ValueError(f"this script has no {case['op']}")


def inputs(case: Case, device: str, count: int) -> list[list[torch.Tensor]]:
    def tensor(name: str, shape: list[int]) -> torch.Tensor:
        if name == "index" or case["op"] == "bincount":
            end = case["shape"][case["axis"]] if name == "index" else case["bins"]
            return torch.randint(end, shape, device=device, dtype=torch.int32)
        x = (torch.randn(shape, device=device) * (500 if case["dtype"] == "i32" else 1)).to(DTYPES[case["dtype"]])
        if case["layout"] == "channels_last" and (name == "x" or case["op"] == "conv"):
            x = x.movedim(1, -1).contiguous().movedim(-1, 1)
        return x.mT.contiguous().mT if name in case["transposed"] and len(shape) > 1 else x

    first = [tensor(name, shape) for name, shape in shapes(case).items()]
    wants = [bool(case["gradients"]) and name not in ("index", "mask") for name in shapes(case)]
    if case["gradients"]:
        first, wants = [*first, torch.randn_like(forward(case, device, [])(*first))], [*wants, False]
    return [[x.clone().requires_grad_(wanted) for x, wanted in zip(first, wants, strict=True)] for _ in range(count)]


def compiled(case: Case) -> Operator:
    torch.compiler.reset()
    function: Operator = torch.compile(operator(case, "cuda"), dynamic=False)
    return function


def captured(work: Callable[[], object]) -> Callable[[], object]:
    """The same launches from a CUDA graph, which leaves out Python's cost."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    replay: Callable[[], object] = graph.replay
    return replay


def device_microseconds(work: Callable[[], object], runs: int = RUNS) -> float:
    def run() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3

    run()
    return median(run() for _ in range(runs))


def time_on_gpu(case: Case, function: Operator) -> float:
    """Device time a launch."""
    torch.cuda.empty_cache()
    xs = inputs(case, "cuda", copies(case))
    for x in islice(cycle(xs), 3):
        function(*x)
    torch.cuda.synchronize()

    def launch_all() -> None:
        for x in islice(cycle(xs), launches(case)):
            function(*x)

    # `bincount` waits for the host, which a graph cannot.
    return device_microseconds(launch_all if case["op"] == "bincount" else captured(launch_all)) / launches(case)


def time_on_cpu(case: Case) -> float:
    """The clock's time a launch. A run lasts 30 ms, or one launch if that is longer."""
    function, xs = operator(case, "cpu"), cycle(inputs(case, "cpu", copies(case)))

    def run() -> float:
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < 0.03 or not count:
            function(*next(xs))
            count += 1
        return elapsed * 1e6 / count

    run()
    return median(run() for _ in range(RUNS))


def warm(case: Case) -> float:
    compiled(case)(*inputs(case, "cuda", 1)[0])
    return 0.0


def main(mode: str) -> None:
    # TF32 keeps 10 bits of each f32 operand.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    timers: dict[str, Callable[[Case], float]] = {
        "eager": lambda case: time_on_gpu(case, operator(case, "cuda")),
        "compile": lambda case: time_on_gpu(case, compiled(case)),
        "cpu": time_on_cpu,
        "warm": warm,
    }
    device = f"{torch.get_num_threads()} threads" if mode == "cpu" else torch.cuda.get_device_name()
    serve(f"{device}, torch {torch.__version__}", timers[mode])


if __name__ == "__main__":
    main(sys.argv[1])
