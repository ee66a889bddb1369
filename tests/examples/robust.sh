#!/usr/bin/env bash
# Holds the examples mixture and outliers to R's lm, quadprog, MASS and quantreg.
# Usage: robust.sh FOLDER_OF_BUILT_EXAMPLES
set -euo pipefail
export LC_ALL=C

examples=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$examples/mixture" >"$scratch/output"
diff - "$scratch/output" <<'END'
pigment      least squares  mixture
ochre               0.9761   0.6071
sienna             -0.3480   0.0000  at its bound
viridian            0.0792   0.1131
ultramarine         0.3353   0.2798
END

"$examples/outliers" "$scratch/lines.svg" >"$scratch/output"
diff - "$scratch/output" <<'END'
least squares  minutes = 11.1999 + 1.7101 * km
Huber          minutes =  5.6343 + 1.9874 * km
10%            minutes =  3.9715 + 1.6399 * km
median         minutes =  4.8364 + 2.0205 * km
90%            minutes =  6.1262 + 2.3808 * km

Huber's loss gives a weight under 0.2 to rows 7 22 37 52
END

if command -v gnuplot >/dev/null; then
    for name in "least squares" Huber 10% median 90%; do
        grep -qF "<text>$name</text>" "$scratch/lines.svg"
    done
fi
