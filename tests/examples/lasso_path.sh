#!/bin/sh
# Tests the example of a path. Usage: lasso_path.sh FOLDER_OF_BUILT_EXAMPLES
set -eu
example=$(cd "$1" && pwd)/lasso_path
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

# It keeps the five true effects, and its error is near the noise's variance of 4.
"$example" path.svg >out 2>notes
[ "$(grep -c '^ *x[0-4] ' out)" = 5 ] || fail "a true effect is missing: $(cat out)"
awk '$1 == "best" { best = $3; good += $4 > 3 && $4 < 5 } $1 == "simplest" { good += $3 < best }
     END { exit good != 2 }' out || fail "the choice is wrong: $(cat out)"
if command -v gnuplot >/dev/null; then
    grep -q 'held-out MSE' path.svg || fail "there is no picture: $(cat notes)"
fi
