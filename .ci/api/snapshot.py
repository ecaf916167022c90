#!/usr/bin/env python3
"""Builds the documentation, and compares the public API with its snapshots here, or with --renew writes them.

It reads rustdoc's pages. Unlike its JSON they need no nightly toolchain, show what is re-exported from other crates,
and name no private module.
"""

import argparse
import difflib
import html
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CRATES = ["tile_core", "tile_kernels"]
# The other sections repeat the declaration, or come from other crates.
IMPL_SECTIONS = {
    "implementations",
    "trait-implementations",
    "synthetic-implementations",
    "foreign-impls",
    "implementors",
}
# Re-exported from `half`, which answers for their methods.
FOREIGN_TYPES = {"f16", "bf16"}
# A program cannot name these, and toolchains differ in which they show.
UNSTABLE_TRAIT = re.compile(r"\b(Freeze|UnsafeUnpin|StructuralPartialEq|TrivialClone) for ")


def plain(markup: str) -> str:
    markup = re.sub(r'<summary.*?</summary>|<a href="#" class="tooltip".*?</a>', "", markup, flags=re.S)
    markup = re.sub(r'<div class="where">|</div>', "\n", markup)
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def one_line(markup: str) -> str:
    return " ".join(plain(markup).split()).replace("( ", "(").replace(", )", ")").rstrip(",")


def impls(section: str) -> Iterator[str]:
    """Each `impl`, with the members that its trait does not fix."""
    blocks: dict[str, list[str]] = {}
    for block in section.split('<h3 class="code-header">')[1:]:
        header = one_line(block.split("</h3>")[0])
        members = map(one_line, re.findall(r'<h4 class="code-header">(.*?)</h4>', block, re.S))
        if not UNSTABLE_TRAIT.search(header):
            blocks.setdefault(header, []).extend(line for line in members if line.startswith(("pub ", "type ")))
    for header in sorted(blocks):
        yield header
        yield from (f"    {line}" for line in sorted(blocks[header]))


def declarations(page: str) -> Iterator[str]:
    for declaration in re.findall(r'<pre class="rust item-decl">(.*?)</pre>', page, re.S)[:1]:
        yield from (line.rstrip() for line in plain(declaration).splitlines() if line.strip())
    yield from sorted(map(one_line, re.findall(r"<dt[^>]*><code>(pub use .*?)</code>", page, re.S)))
    for section in page.split('<h2 id="')[1:]:
        if section.split('"')[0] in IMPL_SECTIONS:
            yield from impls(section)


def api(docs: Path, crate: str) -> list[str]:
    pages = {}
    for path in (docs / crate).rglob("*.html"):
        item = path.name.split(".")[1:-1]
        name = "::".join([*path.parent.relative_to(docs).parts, *item])
        found = list(declarations(path.read_text(encoding="utf-8")))
        pages[name, path.name] = found[:1] if FOREIGN_TYPES.intersection(item) else found
    lines = [line for (name, _), found in sorted(pages.items()) if found for line in [f"# {name}", *found, ""]]
    if not lines:
        sys.exit(f"{docs / crate} has no declarations: rustdoc's markup may have changed")
    return lines[:-1]


def build_docs() -> Path:
    features = "--features=tile-core/ndarray,tile-core/safetensors"
    # An example brings in the features of dev-dependencies. Without them, naga and wgpu would be compiled again.
    # Under the tests' profile, one build of the macro serves both.
    command = ["cargo", "doc", "--workspace", "--profile=test", "--no-deps", "--lib", "--example=saxpy", features]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"RUSTDOCFLAGS": "-D warnings"}, check=True)
    return ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "doc"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--renew", action="store_true")
    renew = parser.parse_args().renew
    docs = build_docs()
    changes: list[str] = []
    for crate in CRATES:
        snapshot, found = HERE / f"{crate}.txt", api(docs, crate)
        if renew:
            snapshot.write_text("\n".join(found) + "\n", encoding="utf-8")
        expected = snapshot.read_text(encoding="utf-8").splitlines()
        changes += difflib.unified_diff(expected, found, snapshot.name, "now", lineterm="")
    if changes:
        print(*changes, "The public API has changed. If that breaks no program, run this with --renew.", sep="\n")
    return 1 if changes else 0


if __name__ == "__main__":
    sys.exit(main())
