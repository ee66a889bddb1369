#!/usr/bin/env bash
# Runs the examples of inference, and holds their output to R's figures, with sandwich and car.
# Usage: inference.sh FOLDER_OF_BUILT_EXAMPLES
set -euo pipefail
export LC_ALL=C

examples=$1

# says PROGRAM TEXT...: it prints each, give or take the spaces that line up columns.
says() {
    local output
    output=$("$examples/$1" | tr -s ' ')
    for text in "${@:2}"; do
        if [[ $output != *"$text"* ]]; then
            printf 'FAILED: expected "%s" in:\n%s\n' "$text" "$output" >&2
            exit 1
        fi
    done
}

says ab_test 'desktop +7.792, error 3.1551, p = 0.0179' 'F = 3.4291 on 2 and 40, p = 0.0422' \
    'desktop +7.792, error 6.4813, p = 0.2364' 'phone +2.750, error 4.7649, p = 0.5671' \
    'F = 0.8891 on 2 and 40, p = 0.4190' 'checkout 1 1.386 0.246' 'checkout:device 1 0.3928 0.534'

says calibration 'line has chi-square 771.5943 on 5 degrees of freedom, p = 1.61e-164' \
    'parabola has chi-square 3.5989 on 4 degrees of freedom, p = 0.463' \
    0.00964279 0.00037727 2.06882e-06 'expect 114.3666 to 114.4058 ohms'

says spline 'From 10 mph a car stops in 23.73 feet, and 95% of them in -7.80 to 55.26' \
    'From 30 mph a car stops in 125.10 feet, and 95% of them in 79.99 to 170.22'
