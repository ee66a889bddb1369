#!/usr/bin/env bash
# Runs the panel example on Petersen's data, which R's sandwich package has, and holds it to
# fixest's figures. Usage: panel.sh FOLDER_OF_BUILT_EXAMPLES
set -euo pipefail
export LC_ALL=C

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ ! -x "$1/panel" ] || ! "${RSCRIPT:-Rscript}" -e 'data(PetersenCL, package = "sandwich")' \
    -e 'write.csv(PetersenCL, stdout(), row.names = FALSE)' >"$scratch/petersen.csv"; then
    echo "Skipped: it needs libcsv, and R with sandwich"
    exit 77
fi

"$1/panel" "$scratch/petersen.csv" | tee "$scratch/output"
while IFS= read -r line; do
    grep -qxF "$line" "$scratch/output" || { echo "FAILED: no line '$line'" >&2 && exit 1; }
done <<'LINES'
slope: 0.970049263396
classical error: 0.0297661992936 on 4490 degrees of freedom
clustered by firm: 0.0302204426666
R2: 0.650620818935, within 0.191288224434
effect of year 1: 0.000000000
LINES

if "$1/panel" 2>/dev/null; then
    echo "FAILED: it ran without a file" >&2
    exit 1
fi
