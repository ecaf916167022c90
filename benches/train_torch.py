"""Trains the network of examples/train.rs in PyTorch, on the same pictures from the same weights."""

import math
from collections.abc import Iterator
from itertools import islice

import torch
from torch.nn import functional

PICTURES, SIDE, STEPS, RATE = 32, 12, 70, 0.125
WEIGHTS = [([6, 1, 3, 3], 0.5), ([6], 0.1), ([8, 6, 3, 3], 0.25), ([8], 0.1), ([4, 72], 0.2), ([4], 0.1)]


def noise() -> Iterator[float]:
    state = 1
    while True:
        state = (state * 1_664_525 + 1_013_904_223) % 2**32
        yield (state >> 8) / 2**23 - 1


def is_on_line(index: int) -> bool:
    picture, row, column = index // SIDE // SIDE, index // SIDE % SIDE, index % SIDE
    return [row, column, row + column, row + SIDE - column][picture % 4] % SIDE == picture // 4 + 2


def main() -> None:
    numbers = noise()

    def random(shape: list[int], scale: float) -> torch.Tensor:
        return scale * torch.tensor(list(islice(numbers, math.prod(shape)))).reshape(shape)

    pictures = random([PICTURES, 1, SIDE, SIDE], 0.3)
    pictures += torch.tensor([is_on_line(index) for index in range(pictures.numel())]).reshape(pictures.shape)
    labels = torch.arange(PICTURES) % 4
    w1, b1, w2, b2, w3, b3 = weights = [random(shape, scale).requires_grad_() for shape, scale in WEIGHTS]
    optimiser = torch.optim.SGD(weights, lr=RATE)
    for step in range(STEPS):
        pooled = functional.max_pool2d(functional.conv2d(pictures, w1, b1, padding=1).relu(), 3, 2, 1)
        features = functional.avg_pool2d(functional.conv2d(pooled, w2, b2, padding=1).relu(), 2)
        loss = functional.cross_entropy(functional.linear(features.flatten(1), w3, b3), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step % 10 == 0:
            print(f"step {step:2}: loss {loss.item():.5f}")


if __name__ == "__main__":
    main()
