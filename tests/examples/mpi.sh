#!/bin/sh
# Runs the MPI example on this machine. $1 is the folder of built examples.
set -eu
program=$(cd "$1" && pwd)/mpi_fit
[ -x "$program" ] && command -v mpiexec >/dev/null || exit 77
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export OPENBLAS_NUM_THREADS=1

fail() {
    echo "$1" >&2
    cat out >&2
    exit 1
}

run() {
    ranks=$1
    shift
    timeout 60 mpiexec -n "$ranks" "$program" 2 "$@" >out 2>&1 </dev/null
}

# Each x comes twice, in different shards, with y = 3 + 2 x0 - x1 / 2 plus and minus 1. So no shard
# gives that plane, but a single fit of all 4,000 rows does exactly, with sigma^2 = 4000 / 3997.
awk 'BEGIN {
    for (i = 0; i < 2000; i++) {
        a = i; b = i * i % 101; y = 3 + 2 * a - b / 2; half = i < 700 ? 0 : 2
        print a, b, y + 1 > ("shard" half)
        print a, b, y - 1 > ("shard" (half + 1))
    }
}'
cat shard0 shard1 shard2 shard3 >whole

is_the_single_fit() {
    grep -q "Merged 4000 rows" out && awk '
        function near(value) { return ($2 - value) ^ 2 < (1e-10 * value) ^ 2 }
        $1 == "(Intercept)" && near(3) || $1 == "x0" && near(2) || $1 == "x1" && near(-0.5) ||
            $1 == "sigma" && near(sqrt(4000 / 3997)) { right++ }
        END { exit right != 4 }' out
}

for ranks in 1 2 4; do
    run "$ranks" shard0 shard1 shard2 shard3 || fail "$ranks ranks failed"
    is_the_single_fit || fail "$ranks ranks gave another model"
done
run 2 whole || fail "a rank with no shard failed"
is_the_single_fit || fail "a rank with no shard changed the model"

ends_with() {
    status=0
    run 2 shard0 "$1" || status=$?
    [ "$status" -eq 1 ] || fail "the job on $1 ended with status $status"
    grep -qF "$2" out || fail "the job on $1 didn't say: $2"
}

printf '1 2 3\n4 inf 6\n' >infinite
ends_with infinite "rank 1: infinite, line 2: x[0, 1] is infinite"
printf '1 2\n' >short
ends_with short "rank 1: short, line 1: a number is missing"
ends_with absent "rank 1: absent: No such file"

: >empty
status=0
run 2 empty || status=$?
[ "$status" -eq 1 ] || fail "a job with no rows ended with $status"
grep -q "it has no rows" out || fail "a job with no rows didn't say so"

# The launcher's colon gives the second rank other arguments.
for columns in 3 none; do
    status=0
    run 1 shard0 : -n 1 "$program" "$columns" shard0 || status=$?
    [ "$status" -eq 1 ] || fail "ranks that differ ended with $status"
    grep -q "the same COLUMNS" out || fail "ranks that differ didn't say so"
done
