#!/bin/sh
# Runs the examples of groups and windows. $1 is the folder of built examples.
set -eu
examples=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "$1" >&2
    exit 1
}

# The figures are those of R's lm on each shop.
"$examples/group_trends" | sed "s/-nan/ nan/g" >out
cat >expected <<'END'
shop  growth       p
  17    8.20  0.0002
 204   -3.70  0.0029
 311    0.10  0.9631
 950     nan     nan

Shop 204 in 2025: 69.9
END
diff expected out || fail "the trends are wrong"

# Each year's beta is within three errors of the true one, and an error is near 1 / sqrt(250).
"$examples/rolling_beta" beta.svg >out 2>notes
awk '$1 ~ /^[0-9]+$/ && ($2 - $4) ^ 2 < 9 * $3 ^ 2 && $3 > 0.05 && $3 < 0.08 { good++ }
     END { exit good != 10 }' out || fail "the betas are wrong: $(cat out)"
grep -q 'next day: 0\.[56]' out || fail "the predictions are poor: $(cat out)"
if command -v gnuplot >/dev/null; then
    grep -q 'two standard errors' beta.svg || fail "there is no picture: $(cat notes)"
fi
