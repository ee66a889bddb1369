#!/usr/bin/env bash
# Runs the tutorial's programs, and holds their output to results from exact arithmetic, R and
# scikit-learn. Usage: tutorial.sh FOLDER_OF_BUILT_EXAMPLES
set -euo pipefail
export LC_ALL=C

examples=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    cat "$scratch/output" >&2
    exit 1
}

skip() {
    echo "The rest is skipped: $*"
    exit 77
}

run() {
    "$examples/$1" "${@:2}" >"$scratch/output" 2>&1 || fail "$*"
}

# says TEXT...: the last program printed each, give or take the spaces that line up columns.
says() {
    for text; do
        [[ $(tr -s ' ' <"$scratch/output") == *"$text"* ]] || fail "expected: $text"
    done
}

refused() {
    ! "$examples/$1" "${@:2}" >"$scratch/output" 2>&1 || fail "$* succeeded"
}

# Runs a program that can draw, and checks that it does.
run_and_draw() {
    run "$1" "$scratch/$1.svg"
    [[ -s $scratch/$1.svg ]] || ! command -v gnuplot >/dev/null || fail "$1 drew nothing"
}

run study_hours
says 'marks = 50.342857142857 + 5.160714285714 * hours' 'R2 = 0.98166868514' \
    '8 hours should earn 91.628571428571 marks'

run plane
says 'Unweighted: height = 12.0344 +0.030000 * east -0.019880 * north' \
    'Weighted: height = 12.0101 +0.029955 * east -0.020060 * north' 'Refused: x[4, 1]' \
    'Without it: height = 12.0003 +0.029949 * east -0.020169 * north'

LINREG_DATA_DIR='' refused wine
says 'Set LINREG_DATA_DIR'
LINREG_DATA_DIR=$scratch refused digits
says "$scratch/digits/digits.csv: No such file" examples/README.md
[[ -n ${LINREG_DATA_DIR:-} ]] || skip "LINREG_DATA_DIR is not set."

run_and_draw house_prices
says 'price = 71270.4924487 + 134.5252877 * square feet' '1650 293237 159502 and 426973' \
    'missed by 16.3%'

run_and_draw birth_weight
says '(Intercept) 2841.299373' 'age -2.122347137' 'lwt 3.985207589' 'ftv 4.647216706' \
    'race[black] -510.344337651' 'race[other] -397.954246770' \
    'smoke -401.344545381 109.608205186 3.283397746e-04 -617.6 to -185.1' \
    'expect 2913 g, or 2512 g'

run_and_draw wine
says 'in training 0.652524' 'held out 0.627538' 'fixed acidity 0.017737' \
    'volatile acidity -0.992560' 'citric acid -0.139629' 'chlorides -1.590943' \
    'free sulfur dioxide 0.005597' 'total sulfur dioxide -0.003520' 'pH -0.437414' \
    'sulphates 0.812888' 'density 0.768590 2 0.0019 0.0018 5' 'alcohol 0.301484 3 1.0616 0.3945 1'

run digits
says 'Gram matrix' 'Rank 62 of 65' '597 other images: 0.8760'

run reviews
says '17637 different words' 'Ridge: held-out R2 0.4579' 'Lasso: held-out R2 0.4263'
grep -A 2 Ridge "$scratch/output" | grep -E 'masterpiece .* worst$' >/dev/null ||
    fail "ridge's extremes"

run_and_draw descent
says 'MSE 0.4167671672'
awk '$1 == "MSE" { exit !($3 / $2 < 1 + 1e-8 && $4 / $2 < 1.01) }' "$scratch/output" ||
    fail "descent stopped short of the closed form"

refused fashion_mnist "$scratch"
says "can't be opened" 'Install dataset-fashion-mnist'
echo 'no pictures' >"$scratch/train-images-idx3-ubyte.gz"
refused fashion_mnist "$scratch"
says 'is not part of Fashion-MNIST'
printf '\0\0\10\3\0\0\0\1\0\0\0\34\0\0\0\34cut short' >"$scratch/train-images-idx3-ubyte.gz"
refused fashion_mnist "$scratch"
says 'is damaged'

[[ -d /usr/share/datasets/fashion-mnist ]] || skip "dataset-fashion-mnist is not installed."
run fashion_mnist
says '10 targets to 60000 x 784' 'Gram matrix' '10000 other pictures: 0.8113'
