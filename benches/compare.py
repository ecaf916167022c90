#!/usr/bin/env python3
"""Times tile and its peers on a case file, one after another, and draws the README's chart.

  benches/compare.py run target/release/tile benches/workloads.json times.json --with tile untuned eager compile ort
  benches/compare.py run target/release/tile benches/products.json times.json --with untuned eager
  benches/compare.py show times.json --chart docs/speed.svg

`eager`, `compile` and `torch-cpu` need torch; `ort` needs onnx and onnxruntime-webgpu.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chart
from peer import Case
from results import CPU, GPU, OURS, Results

HERE = Path(__file__).resolve().parent
PEERS = {
    "eager": ["peer_torch.py", "eager"],
    "compile": ["peer_torch.py", "compile"],
    "torch-cpu": ["peer_torch.py", "cpu"],
    "ort": ["peer_ort.py"],
}


@dataclass
class Job:
    """One contender's turn. Each runs in processes of its own, so that its failure costs the others nothing."""

    folder: Path
    deadline: float

    def call(self, command: list[str], given: str = "") -> tuple[str, str]:
        """What the command printed, and why it failed if it did."""
        environment = {"TORCHINDUCTOR_CACHE_DIR": str(self.folder), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        timeout = max(self.deadline - time.monotonic(), 0)
        try:
            done = subprocess.run(
                command, input=given.encode(), capture_output=True, timeout=timeout, env=os.environ | environment
            )
        except subprocess.TimeoutExpired as expired:
            return (expired.stdout or b"").decode(errors="replace"), "out of time"
        errors = done.stderr.decode(errors="replace").strip()
        if done.returncode:
            print(errors[-2000:], file=sys.stderr)
        return done.stdout.decode(errors="replace"), f"exit status {done.returncode}" if done.returncode else ""

    def tile(self, binary: Path, flags: list[str], cases: list[Case]) -> dict[str, Any]:
        given, written = self.folder / "cases.json", self.folder / "times.json"
        given.write_text(json.dumps(cases))
        printed, failure = self.call([str(binary.resolve()), "bench", str(given), "--json", str(written), *flags])
        if not written.exists():
            # The table has the cases that ended before the command did.
            print(printed, file=sys.stderr)
        run: dict[str, Any] = json.loads(written.read_text()) if written.exists() else {"device": "?", "cases": {}}
        run["cases"] = {case["name"]: run["cases"].get(case["name"], {"error": failure}) for case in cases}
        return run

    def peer(self, arguments: list[str], cases: list[Case]) -> dict[str, Any]:
        """Starts the peer again after a case that crashes it, for as long as that gets anywhere."""
        command = [sys.executable, str(HERE / arguments[0]), *arguments[1:]]
        device, found, fruitless = "?", {}, 0
        while left := [case for case in cases if case["name"] not in found]:
            printed, failure = self.call(command, json.dumps(left))
            lines = [json.loads(line) for line in printed.splitlines() if line.startswith('{"name"')]
            for line in lines:
                device = line.pop("device")
                found[line.pop("name")] = line
            fruitless = 0 if lines else fruitless + 1
            unreported = left[len(lines) :]
            for case in unreported if fruitless == 2 else unreported[:1]:
                found[case["name"]] = {"error": failure}
        return {"device": device, "cases": found}

    def warm_compile_cache(self, cases: list[Case]) -> None:
        shards = min(os.cpu_count() or 1, 16, len(cases))
        with ThreadPoolExecutor(shards) as pool:
            list(pool.map(lambda shard: self.peer(["peer_torch.py", "warm"], cases[shard::shards]), range(shards)))
        # The shards chose their launch configurations while they shared the GPU. The timed run chooses again.
        for choice in self.folder.rglob("*.best_config"):
            choice.unlink()


def read_cases(path: Path, filters: list[str]) -> list[Case]:
    cases: list[Case] = [{"suite": path.stem} | case for case in json.loads(path.read_text(encoding="utf-8-sig"))]
    cases = [case for case in cases if any(text in case["name"] or text in case["suite"] for text in filters or [""])]
    if not cases:
        raise ValueError(f"{path} has no case to run")
    return cases


def run(arguments: argparse.Namespace) -> int:
    cases = read_cases(arguments.cases, arguments.filter)
    results = Results(suites={case["name"]: case["suite"] for case in cases})
    results.write(arguments.results)
    for contender in arguments.contenders:
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            job = Job(Path(folder), start + arguments.timeout)
            flags = {
                "tile": ["--device", "gpu", "--cache", f"{folder}/tuner", "--budget", str(arguments.budget)],
                "untuned": ["--device", "gpu", "--no-tune"],
                "tile-cpu": ["--device", "cpu"],
            }
            if contender == "compile":
                job.warm_compile_cache(cases)
            if contender in OURS:
                results.runs[contender] = job.tile(arguments.tile, flags[contender] + arguments.flag, cases)
            else:
                results.runs[contender] = job.peer(PEERS[contender], cases)
        results.write(arguments.results)
        timed, seconds = len(results.times(contender)), time.monotonic() - start
        print(f"{contender}: {timed} of {len(cases)} cases in {seconds:.0f} s", file=sys.stderr)
    results.print()
    # A peer may lack an operator. tile may not.
    least = {contender: len(cases) if contender in OURS else 1 for contender in results.runs}
    return int(any(len(results.times(contender)) < count for contender, count in least.items()))


def show(arguments: argparse.Namespace) -> int:
    results = Results.read(arguments.results)
    results.print()
    if arguments.cases:
        results.print_cases()
    if arguments.chart:
        arguments.chart.write_text(chart.draw(results, arguments.against), encoding="utf-8")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    command = commands.add_parser("run", help="time the contenders, and write the figures after each")
    command.set_defaults(action=run)
    command.add_argument("tile", type=Path, help="a release build of the `tile` command")
    command.add_argument("cases", type=Path, help="a case file")
    command.add_argument("results", type=Path, help="the JSON to write")
    command.add_argument("--with", dest="contenders", nargs="+", choices=[*GPU, *CPU], default=list(GPU))
    command.add_argument("--filter", action="append", metavar="TEXT", help="keep cases with this in name or suite")
    command.add_argument("--flag", action="append", default=[], help="for `tile bench`, as in --flag=--baseline")
    command.add_argument("--budget", type=float, default=2, metavar="SECONDS", help="for tuning one case")
    command.add_argument("--timeout", type=float, default=3600, metavar="SECONDS", help="for one contender")

    command = commands.add_parser("show", help="print the tables of earlier runs, and draw the chart")
    command.set_defaults(action=show)
    command.add_argument("results", type=Path, nargs="+", help="what `run` wrote; several files are joined")
    command.add_argument("--cases", action="store_true", help="also print every case's times")
    command.add_argument("--chart", type=Path, metavar="OUT.svg")
    command.add_argument("--against", choices=GPU, help="the peer that the chart measures by, in place of the limit")

    arguments = parser.parse_args()
    try:
        return int(arguments.action(arguments))
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
