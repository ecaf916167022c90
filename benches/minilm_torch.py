"""Times eager PyTorch on what minilm.rs times, with the same weights: `minilm_torch.py [SENTENCES TOKENS]`."""

import math
import sys
import time
from collections.abc import Callable
from itertools import count
from statistics import median

import torch
from peer_torch import captured, device_microseconds
from torch.nn import functional

WORDS, FEATURES, HIDDEN, HEADS, LAYERS = 30_522, 384, 1536, 12, 6
RUNS = 11
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

Layer = Callable[[torch.Tensor], torch.Tensor]
seeds = count()


def scrambled(shape: tuple[int, ...], seed: int) -> torch.Tensor:
    word = (torch.arange(math.prod(shape), device=DEVICE) + seed * 7919) * 0x2C1B3C6D & 0xFFFFFFFF
    return (((word ^ word >> 15) * 0x297A2D39 & 0xFFFFFFFF) >> 16).view(shape)


def parameter(*shape: int) -> torch.Tensor:
    return (scrambled(shape, next(seeds)).float() / 65_536 - 0.5) / 8


def dense(outputs: int, inputs: int) -> Layer:
    weight, bias = parameter(outputs, inputs), parameter(outputs)
    return lambda x: functional.linear(x, weight, bias)


def norm() -> Layer:
    weight, bias = parameter(FEATURES) + 1, parameter(FEATURES)
    return lambda x: functional.layer_norm(x, (FEATURES,), weight, bias, 1e-12)


def encoder_layer(mask: torch.Tensor) -> Layer:
    query, key, value, output = (dense(FEATURES, FEATURES) for _ in range(4))
    first_norm, widen, narrow, second_norm = norm(), dense(HIDDEN, FEATURES), dense(FEATURES, HIDDEN), norm()

    def forward(x: torch.Tensor) -> torch.Tensor:
        heads = (project(x).unflatten(-1, (HEADS, -1)).transpose(1, 2) for project in (query, key, value))
        mixed = functional.scaled_dot_product_attention(*heads, attn_mask=mask[:, None, None, :])
        x = first_norm(x + output(mixed.transpose(1, 2).flatten(2)))
        return second_norm(x + narrow(functional.gelu(widen(x))))

    return forward


def model(mask: torch.Tensor) -> Layer:
    words, positions, segments = (parameter(rows, FEATURES) for rows in (WORDS, 512, 2))
    layers = [norm(), *(encoder_layer(mask) for _ in range(LAYERS))]

    def forward(tokens: torch.Tensor) -> torch.Tensor:
        x = functional.embedding(tokens, words) + (positions[: tokens.shape[1]] + segments[0])
        for layer in layers:
            x = layer(x)
        return functional.normalize((x * (mask == 0)[..., None]).sum(1))

    return forward


def ms_on_device(work: Callable[[], object]) -> float:
    """Replayed from a CUDA graph, so that Python's cost is left out."""
    replay = captured(work)
    for _ in range(100):
        replay()
    return device_microseconds(replay, RUNS) / 1e3


def ms_by_clock(work: Callable[[], object]) -> float:
    def run() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e3

    return median(run() for _ in range(RUNS))


def main(sentences: int = 32, length: int = 128) -> None:
    # TF32 keeps 10 bits of each f32 operand.
    torch.backends.cuda.matmul.allow_tf32 = False
    tokens = scrambled((sentences, length), 0) % WORDS
    forward = model(torch.zeros(tokens.shape, device=DEVICE))
    embeddings = forward(tokens).cpu()
    times = f"{ms_on_device(lambda: forward(tokens)):.3f} ms on the device, " if DEVICE == "cuda" else ""
    times += f"{ms_by_clock(lambda: forward(tokens).cpu()):.3f} ms by the clock"
    name = torch.cuda.get_device_name() if DEVICE == "cuda" else "the CPU"
    print(f"{list(tokens.shape)} tokens: {times}, on {name}, torch {torch.__version__}")
    print(f"the last embedding ends [{', '.join(f'{value:.6f}' for value in embeddings[-1, -3:].tolist())}]")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
