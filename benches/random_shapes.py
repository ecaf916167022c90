#!/usr/bin/env python3
"""Prints a case file of large shapes that are drawn at random, to time a rule on what it was not made for.

benches/random_shapes.py 7 > shapes.json
"""

import argparse
import json
import math
import random
from collections.abc import Callable

from peer import Case

ELEMENT_BYTES = {"f32": 4, "f16": 2, "bf16": 2}
LEAST_BYTES, MOST_BYTES = 8 << 20, 128 << 20


def length(least: int, most: int) -> int:
    """Evenly by its logarithm. Half are multiples of 8, as in networks, and the rest are any number."""
    drawn = round(least * (most / least) ** random.random())
    return max(drawn // 8, 1) * 8 if random.random() < 0.5 else drawn


def pool() -> Case:
    rank = random.choice([1, 2, 2, 2, 3])
    size, stride = random.choice([(2, 2), (3, 2), (3, 1), (4, 4), (5, 2), (5, 1), (7, 2)][: 3 if rank == 3 else None])
    sides = {1: (1000, 100_000), 2: (14, 500), 3: (8, 100)}[rank]
    return {
        "op": random.choice(["avg_pool", "max_pool"]),
        "shape": [length(3, 512), *(length(*sides) for _ in range(rank))],
        "layout": random.choice(["channels_first", "channels_last"]),
        "kernel": [size] * rank,
        "stride": [stride] * rank,
        "padding": [0 if size == stride else size // 2] * rank,
    }


def reduction() -> Case:
    rank = random.randint(2, 4)
    shape = [length(8, round(100_000 ** (1 / (rank - 1)))) for _ in range(rank - 1)]
    axes = sorted(random.sample(range(rank), random.randint(1, rank - 1)))
    return {"op": random.choice(["mean", "mean", "sum", "max"]), "shape": shape, "axes": axes}


def rows() -> Case:
    op = random.choice(["softmax", "layer_norm", "rms_norm", "bias_gelu", "transpose"])
    return {"op": op, "shape": [length(64, 100_000 if op == "softmax" else 8192)]}


def draw(kind: Callable[[], Case]) -> Case:
    """A kind gives all axes but the first, which is then as long as brings the input to a size that is drawn too."""
    while True:
        case, dtype = kind(), random.choice(list(ELEMENT_BYTES))
        slice_bytes = math.prod(case["shape"]) * ELEMENT_BYTES[dtype]
        if slice_bytes <= MOST_BYTES:
            shape = [math.ceil(length(LEAST_BYTES, MOST_BYTES) / slice_bytes), *case["shape"]]
            return case | {"suite": kind.__name__, "dtype": dtype, "shape": shape}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--count", type=int, default=40)
    arguments = parser.parse_args()
    random.seed(arguments.seed)
    cases = [draw(random.choice([pool, pool, reduction, rows])) for _ in range(arguments.count)]
    for number, case in enumerate(cases):
        case["name"] = f"{number}-{case['op']}-{case['dtype']}-{'x'.join(map(str, case['shape']))}"
    print("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]")


if __name__ == "__main__":
    main()
