"""The figures of a comparison, and the tables that sum them up."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any, Self

GPU = {
    "tile": "tile, tuned",
    "untuned": "tile, untuned",
    "compile": "torch.compile",
    "eager": "PyTorch eager",
    "ort": "ONNX Runtime WebGPU",
}
CPU = {"tile-cpu": "tile on the CPU", "torch-cpu": "PyTorch on the CPU"}
LABELS = GPU | CPU | {"better": "the better PyTorch"}
OURS = ("tile", "untuned", "tile-cpu")


@dataclass
class Results:
    # By case.
    suites: dict[str, str] = field(default_factory=dict)
    # By contender: its `device`, and `cases`, each with `us` or `error`. tile's also have `limit_us` and `instance`.
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, paths: list[Path]) -> Self:
        """Joins several files. Where two have the same contender, the later one counts."""
        results = cls()
        for path in paths:
            other = cls(**json.loads(path.read_text()))
            results.suites |= other.suites
            results.runs |= other.runs
        return results

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def column(self, contender: str, key: str) -> dict[str, Any]:
        cases = self.runs[contender]["cases"] if contender in self.runs else {}
        return {name: case[key] for name, case in cases.items() if key in case}

    def times(self, contender: str) -> dict[str, float]:
        if contender != "better":
            return self.column(contender, "us")
        eager, compiled = self.times("eager"), self.times("compile")
        return {name: min(us, compiled.get(name, us)) for name, us in eager.items()} if compiled else {}

    def reference(self, contenders: dict[str, str]) -> str | None:
        """The run of tile that these contenders are measured against, and whose limits they share."""
        return next((name for name in OURS if name in contenders and self.times(name)), None)

    def by_suite(self) -> dict[str, list[str]]:
        suites: dict[str, list[str]] = {}
        for name, suite in self.suites.items():
            suites.setdefault(suite, []).append(name)
        return suites

    def ratios(self, contender: str, to: dict[str, float], names: list[str]) -> list[float]:
        times = self.times(contender)
        return [times[name] / to[name] for name in names if name in times and name in to]

    def print(self) -> None:
        for contender, run in self.runs.items():
            print(f"{LABELS[contender]}: {run['device']}")
        for contenders in (GPU | {"better": ""}, CPU):
            if reference := self.reference(contenders):
                self.print_means(list(contenders), reference)
                self.print_losses([name for name in contenders if name not in (*OURS, "better")], reference)
        for contender in self.runs:
            errors = self.column(contender, "error")
            for error in dict.fromkeys(errors.values()):
                names = ", ".join(name for name in errors if errors[name] == error)
                print(f"\n{LABELS[contender]} did not run {names}: {error}")

    def print_cases(self) -> None:
        times = {contender: self.times(contender) for contender in self.runs}
        print(f"\n{'µs':40}" + "".join(f"{contender:>12}" for contender in times))
        for name in self.suites:
            figures = (f"{column[name]:.2f}" if name in column else "-" for column in times.values())
            print(f"{name:40}" + "".join(f"{figure:>12}" for figure in figures))

    def print_means(self, contenders: list[str], reference: str) -> None:
        limits, ours = self.column(reference, "limit_us"), self.times(reference)
        groups = self.by_suite()
        if len(groups) > 1:
            groups["all"] = list(self.suites)
        print(f"\n{'geometric means':34}{'cases':>6}{'× limit':>9}{'worst':>8}  × {LABELS[reference]}")
        for suite, names in groups.items():
            for contender in contenders:
                if ratios := self.ratios(contender, limits, names):
                    versus = geometric_mean(self.ratios(contender, ours, names))
                    figures = f"{len(ratios):6}{geometric_mean(ratios):9.3f}{max(ratios):8.2f}{versus:9.2f}"
                    print(f"{suite:13} {LABELS[contender]:20}{figures}")

    def print_losses(self, peers: list[str], reference: str) -> None:
        times = {peer: self.times(peer) for peer in peers}
        losses = []
        for name, us in self.times(reference).items():
            best, peer = min(((times[peer][name], peer) for peer in peers if name in times[peer]), default=(us, ""))
            if best < us:
                losses.append((us / best, f"{name:36}{us:10.2f}{best:10.2f}{us / best:7.2f}  {LABELS[peer]}"))
        if losses:
            print(f"\n{'where ' + LABELS[reference] + ' loses':36}{'µs':>10}{'peer µs':>10}{'×':>7}")
            print("\n".join(line for _, line in sorted(losses, reverse=True)))
