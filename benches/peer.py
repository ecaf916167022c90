"""What the peers share: `tile bench`'s way of timing, and the lines that they report to compare.py."""

import json
import math
import sys
from collections.abc import Callable
from typing import Any

Case = dict[str, Any]

RUNS = 5
ITEM_BYTES = {"f32": 4, "i32": 4, "f16": 2, "bf16": 2}


def shapes(case: Case) -> dict[str, list[int]]:
    """The inputs that have shapes of their own, by name, with `x` first."""
    others = {name: case.get(f"{name}_shape") for name in ("other", "weight", "key", "value", "mask", "index")}
    others["value"] = others["value"] or others["key"]
    if case["op"] == "index_add":
        others["source"] = source = [*case["shape"]]
        source[case["axis"]] = case["index_shape"][0]
    return {"x": case["shape"]} | {name: shape for name, shape in others.items() if shape is not None}


def copies(case: Case) -> int:
    """How many copies of the inputs to rotate through, so that no launch finds its own in cache."""
    size = sum(map(math.prod, shapes(case).values())) * ITEM_BYTES[case["dtype"]]
    return min(max((256 << 20) // size, 1), 256)


def launches(case: Case) -> int:
    """At least 64, in whole turns through the copies."""
    return math.ceil(64 / copies(case)) * copies(case)


def with_defaults(case: Case) -> Case:
    axes = len(case.get("kernel") or case.get("weight_shape", [])[2:])
    defaults = {
        "layout": "channels_first",
        "stride": case.get("kernel") or [1] * axes,
        "padding": [0] * axes,
        "dilation": [1] * axes,
        "ceil_mode": False,
        "count_include_pad": True,
        "divisor_override": None,
        "indices": False,
        "axes": list(range(len(case["shape"]))),
        "keepdims": False,
        "eps": 1e-5,
        "transposed": [],
        "bias": False,
        "activation": None,
        "groups": 1,
        "causal": False,
        "scale": None,
        "gradients": False,
    }
    return defaults | {key: value for key, value in case.items() if value is not None}


def is_global(case: Case) -> bool:
    """Whether a pool is one that a user would call the global operator for."""
    return case["kernel"] == case["shape"][2:] and not any(case["padding"]) and not case["divisor_override"]


def serve(device: str, microseconds: Callable[[Case], float]) -> None:
    """Times the cases on standard input. Each gets its line at once, so that a crash loses only one."""
    for case in json.load(sys.stdin):
        line = {"name": case["name"], "device": device}
        try:
            line["us"] = round(microseconds(with_defaults(case)), 3)
        except Exception as error:
            line["error"] = " ".join(str(error).split())[:300] or type(error).__name__
        print(json.dumps(line), flush=True)
