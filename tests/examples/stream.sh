#!/bin/sh
# Runs the stream and predict examples, and reads their files with an independent reader.
# $1 is the folder of built examples.
set -eu
examples=$(cd "$1" && pwd)
fixtures=$(cd "$(dirname "$0")/../fixtures" && pwd)
command -v python3 >/dev/null || exit 77
scratch=$(mktemp -d)
running=
trap '[ -z "$running" ] || kill -9 "$running"; rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    echo "$1" >&2
    exit 1
}

# near ACTUAL EXPECTED TOLERANCE, for two lists of numbers.
near() {
    awk -v actual="$1" -v expected="$2" -v tolerance="$3" 'BEGIN {
        count = split(expected, e)
        wrong = count == 0 || split(actual, a) != count
        for (i = 1; i <= count; i++)
            wrong += !(a[i] ~ /[0-9]/ && (a[i] - e[i]) ^ 2 <= (tolerance * e[i]) ^ 2)
        exit wrong
    }' || fail "got $1, but expected $2"
}

# The trips' true fare is 3 + 1.6 km + 0.4 minutes, and 8 more at the airport.
"$examples/stream" whole 300000 >out 2>bar
grep -q '#\] 100%' bar || fail "there was no progress bar"
fare=$("$examples/predict" whole 10 30 airport)
near "$fare" 39 1e-3

"$examples/stream" parts 123456 >out 2>bar
"$examples/stream" parts 300000 >out 2>bar
grep -q "Resuming after 123456 rows" out || fail "the second run didn't resume"
near "$("$examples/predict" parts 10 30 airport)" "$fare" 1e-11

"$examples/stream" killed 1000000000000 >out 2>bar &
running=$!
until [ -e killed.checkpoint ]; do
    kill -0 "$running"
    sleep 0.1
done
kill -9 "$running"
wait "$running" 2>/dev/null || running=
"$examples/stream" killed 1 >out
grep -q "Resuming after" out || fail "the run after a kill didn't resume"
near "$("$examples/predict" killed 10 30 airport)" 39 1e-3

refuses() {
    message=$1
    shift
    if "$examples/predict" "$@" 2>out; then fail "predict accepted $*"; fi
    grep -qF "$message" out || fail "predict $* didn't say: $message"
}

refuses "zone: centre, suburb, airport" whole
refuses '"moon" is not a value of zone' whole 10 30 moon
refuses '"10km" is not a value of km' whole 10km 30 airport
refuses "holds a stream, not a model" whole.checkpoint 10 30 airport

for file in whole whole.checkpoint; do
    near "$(python3 "$fixtures/read_file.py" "$file" 10 30 airport)" "$fare" 1e-11
done
expected=$("$examples/predict" "$fixtures/model-v1.linreg" 2.5 clay)
for file in model-v1.linreg stream-v1.linreg; do
    near "$(python3 "$fixtures/read_file.py" "$fixtures/$file" 2.5 clay)" "$expected" 1e-11
done
