"""Checks that src has the shape that docs/architecture.md gives it.

Each folder includes only from itself and the folders before it, and no modules include each other,
even through others. x.c and x.h are one module.
"""

import graphlib
import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
FOLDERS = (
    "base kernels linalg terms rows summary step solvers effects loss model infer report io run"
).split()
INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.MULTILINE)


def includes_of(file: Path) -> list[Path]:
    """The project's files that a file includes, relative to src."""
    found = []
    for name in INCLUDE.findall(file.read_text(encoding="utf-8")):
        places = [place for place in (file.parent / name, SOURCE / name) if place.exists()]
        found += [place.resolve().relative_to(SOURCE) for place in places[:1]]
    return found


def wrong_way(graph: dict[Path, list[Path]]) -> list[str]:
    unknown = sorted({file.parts[0] for file in graph} - set(FOLDERS))
    if unknown:
        return [f"src/{folder} has no place in the order of folders" for folder in unknown]
    return [
        f"{file} includes {other}, from a later folder"
        for file, included in graph.items()
        for other in included
        if FOLDERS.index(other.parts[0]) > FOLDERS.index(file.parts[0])
    ]


def circles(graph: dict[Path, list[Path]]) -> list[str]:
    """Each circle is cut once it is found, so that the next one shows."""
    uses: dict[Path, list[Path]] = {}
    for file, included in graph.items():
        module = file.with_suffix("")
        others = {other.with_suffix("") for other in included} - {module}
        uses[module] = sorted(others.union(uses.get(module, [])))
    found: list[str] = []
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return found
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            found.append("a circle: " + " includes ".join(map(str, circle)))
            uses[circle[0]].remove(circle[1])


def main() -> int:
    files = sorted(SOURCE.rglob("*.[ch]"))
    graph = {file.relative_to(SOURCE): includes_of(file) for file in files}
    faults = wrong_way(graph) + circles(graph)
    print("\n".join([*faults, f"{len(files)} files, {len(faults)} faults"]))
    return bool(faults) or not files


if __name__ == "__main__":
    sys.exit(main())
