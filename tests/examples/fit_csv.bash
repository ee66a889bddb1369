#!/bin/bash
# What the tests of fit_csv share. They run in a scratch folder.
set -u
[ -x "$1/fit_csv" ] || exit 77
program=$(cd "$1" && pwd)/fit_csv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
failures=0

fail() {
    echo "line ${BASH_LINENO[-2]}: $1"
    cat out err
    failures=$((failures + 1))
}

# run STATUS TEXT ARGUMENT...: runs on a file that holds TEXT, with printf's escapes.
run() {
    printf '%b' "$2" >in.csv
    "$program" in.csv "${@:3}" >out 2>err
    local status=$?
    [ $status = "$1" ] || fail "exit status $status, not $1"
    # A sanitizer exits with 1, like a refusal.
    ! grep -aqE 'Sanitizer|runtime error' err || fail 'a sanitizer found a fault'
}

says() { grep -aqF -- "$1" out err || fail "it doesn't say: $1"; }

omits() { ! grep -aqF -- "$1" out err || fail "it says: $1"; }

# The last field of each line of the output, to 10 digits.
prints() {
    awk -F '\t' -v list="$1" 'BEGIN { n = split(list, want, " ") }
        want[NR] ~ /^[A-Za-z]/ { bad += ($NF != want[NR]); next }
        { bad += ($NF !~ /^-?[0-9]/ || ($NF - want[NR])^2 > 1e-20 * (want[NR]^2 + 1e-4)) }
        END { exit bad || NR != n }' out || fail "the values are not $1"
}

names() { [ "$(cut -f1 out | paste -sd '|')" = "(Intercept)|$1" ] || fail "the terms are not $1"; }
fits() { run 0 "${@:2}" --coefficients && prints "$1"; }
refuses() { run 1 "${@:2}" && says "$1"; }
