"""Passes a spread of a folder's shaders through naga, and then through clang (as MSL), DXC and FXC. See .ci/shaders."""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CORES = os.cpu_count() or 1
# Metal reads a literal as a float. Every clang has `_Float16` for Apple's processors.
CLANG = "clang++ -x c++ -std=c++14 -target arm64-apple-macos -nostdinc -fsyntax-only -cl-single-precision-constant -w"


def spread(shaders: list[Path], part: int, count: int) -> list[Path]:
    """Takes from each kernel (part 0 of a name) or each lowering (part 1) in turn, in the order of the hashes."""
    taken: Counter[str] = Counter()
    turns = []
    for shader in sorted(shaders, key=lambda shader: shader.name.split("-")[2]):
        group = shader.name.split("-")[part]
        turns.append((taken[group], shader))
        taken[group] += 1
    return [shader for _, shader in sorted(turns, key=lambda turn: turn[0])[:count]]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")


def each(*command: str | Path) -> Callable[[list[Path]], list[str]]:
    """A compiler that starts anew for each file."""

    def faults(files: list[Path]) -> list[str]:
        runs = ((file, run(*command, file)) for file in files)
        return [f"{file}: {done.stdout[:600]}" for file, done in runs if done.returncode != 0]

    return faults


def under_wine(program: Path, compiler: str) -> Callable[[list[Path]], list[str]]:
    """A compiler that takes all its files at once, since Wine is slow to start."""

    def faults(files: list[Path]) -> list[str]:
        said = run("wine", program, compiler, *files).stdout
        return [] if f"compiled {len(files)}" in said.splitlines() else [said or f"{compiler} ended with no message"]

    return faults


def check(name: str, compiler: Callable[[list[Path]], list[str]], files: list[Path]) -> bool:
    start = time.monotonic()
    with ThreadPoolExecutor(CORES) as pool:
        faults = sum(pool.map(compiler, [files[core::CORES] for core in range(CORES)]), [])
    faults += [] if files else ["there are no such shaders"]
    print(
        "FAIL " if faults else "ok   ", f"{name}: {len(files)} shaders ({time.monotonic() - start:.0f} s)", flush=True
    )
    for fault in faults:
        print(fault, flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the files KERNEL-LOWERING-HASH.wgsl")
    parser.add_argument("translate", type=Path, help="built from src/translate.rs")
    parser.add_argument("hlsl", type=Path, help="built from src/hlsl.c")
    parser.add_argument("--scale", type=int, default=1, help="takes this many times as many shaders")
    arguments = parser.parse_args()
    translate, hlsl, metal = (
        arguments.translate.resolve(),
        arguments.hlsl.resolve(),
        Path(__file__).resolve().parent / "metal",
    )
    os.chdir(arguments.folder)

    shaders = list(Path().glob("*.wgsl"))
    with_subgroups = {shader for shader in shaders if "@builtin(subgroup" in shader.read_text()}
    if not with_subgroups:
        sys.exit("no shader uses subgroups: collect them on an adapter that has them, as lavapipe does")
    with_textures = {shader for shader in shaders if "_texture: " in shader.read_text()} - with_subgroups
    if not with_textures:
        sys.exit("no shader has a texture: the runtime's tests save those")
    chosen = spread(list(with_subgroups), 0, 40 * arguments.scale)
    chosen += spread(list(with_textures), 0, 16 * arguments.scale)
    chosen += spread(list(set(shaders) - with_subgroups - with_textures), 0, 100 * arguments.scale)
    chosen += [shader for shader in shaders if shader not in chosen and "atomic<f32>" in shader.read_text()]
    if not check("naga", each(translate), chosen):
        return 1

    def translated(suffix: str) -> list[Path]:
        return [file for shader in chosen if (file := shader.with_suffix(suffix)).exists()]

    passed = [
        check("MSL", each(*CLANG.split(), "-I", metal), translated(".metal")),
        check("DXC", under_wine(hlsl, "dxc"), translated(".dxc.hlsl")),
        check("FXC", under_wine(hlsl, "fxc"), spread(translated(".fxc.hlsl"), 1, 30 * arguments.scale)),
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
