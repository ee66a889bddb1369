"""Compiles the C blocks of the manual against the liblinreg that pkg-config finds.

A block with `int main` is a program, which is also run. A page's other blocks are the statements of
one function, each in a scope within the one before, so that it sees what came earlier. `#include`
lines and `static` functions are lifted out of it. An invisible line declares what the reader is
assumed to have already:

    <!-- given: const double *x, *y; size_t rows; -->

Such fragments are checked in the README, in the guide, and in any page that has that line. Each link
must also lead somewhere, and the manual must name each public call.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```c\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
GIVEN = re.compile(r"<!-- given:(.*?)-->", re.DOTALL)
LIFTED = re.compile(r"^#include[^\n]*|^static [^\n;=]*(?:\n +[^\n;=]*)*\{\n.*?^\}$", re.M | re.S)
HEADERS = ["linreg.h", "math.h", "stdio.h", "stdlib.h", "string.h"]
COMPILER = ["cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wno-unused-parameter"]


def blocks_of(page: Path) -> list[str]:
    """Each block starts with a #line, so that the compiler's messages point into the page."""
    text = page.read_text(encoding="utf-8")
    starts = [(text.count("\n", 0, block.start(1)) + 1, block[1]) for block in BLOCK.finditer(text)]
    return [f'#line {line} "{page.name}"\n{code}' for line, code in starts]


def join_fragments(fragments: list[str], given: list[str]) -> str:
    top = [f"#include <{header}>" for header in HEADERS] + given
    body = ""
    for fragment in fragments:
        top += LIFTED.findall(fragment)
        body += "{\n" + LIFTED.sub(lambda lifted: "\n" * lifted[0].count("\n"), fragment)
    return "\n".join([*top, "int main(void) {", body + "}" * len(fragments), "}\n"])


def passes(source: str, flags: list[str], run: bool) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "page.c").write_text(source, encoding="utf-8")
        build = [*COMPILER, "page.c", *flags, "-lm"]
        commands = [build, ["./a.out"]] if run else [[*build, "-c"]]
        return all(
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL).returncode == 0
            for command in commands
        )


def check_page(page: Path, flags: list[str]) -> bool:
    blocks = blocks_of(page)
    programs = [block for block in blocks if "int main" in block]
    given = GIVEN.findall(page.read_text(encoding="utf-8"))
    checks_fragments = bool(given) or page.name in ("README.md", "guide.md")
    fragments = [block for block in blocks if checks_fragments and block not in programs]
    results = [passes(program, flags, run=True) for program in programs]
    if fragments:
        results.append(passes(join_fragments(fragments, given), flags, run=False))
    if results:
        verdict = "ok" if all(results) else "FAILED"
        print(f"{page.name}: {len(programs)} programs, {len(fragments)} fragments: {verdict}")
    return all(results)


def anchors_of(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page: Path) -> list[str]:
    broken = []
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: {link} leads nowhere")
    return broken


def unnamed_calls(pages: list[Path]) -> list[str]:
    """A page may shorten a second name to its end, as in `linreg_a_save` and `_load`."""
    words = set(re.findall(r"\w+", " ".join(page.read_text(encoding="utf-8") for page in pages)))
    headers = " ".join(path.read_text(encoding="utf-8") for path in ROOT.glob("include/linreg/*.h"))
    ends = tuple(word for word in words if word.startswith("_") and len(word) > 3)
    calls = re.findall(r"LINREG_API[^;(]*?(linreg_\w+)\(", headers)
    missing = [call for call in calls if call not in words and not call.endswith(ends)]
    return [f"no page names {call}" for call in missing]


def main() -> int:
    line = subprocess.check_output(["pkg-config", "--cflags", "--libs", "linreg"], text=True)
    pages = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
    faults = unnamed_calls(pages)
    for page in {*pages, *ROOT.glob("*.md"), ROOT / "examples/README.md"}:
        faults += broken_links(page)
    print(*faults, sep="\n")
    return not all([check_page(page, shlex.split(line)) for page in pages]) or bool(faults)


if __name__ == "__main__":
    sys.exit(main())
