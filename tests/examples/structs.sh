#!/bin/sh
# Runs the structs example. $1 is the folder of built examples, and the figures are R's lm()'s.
set -eu
out=$("$1/structs")
for line in 'Rows left out: 1' '\(Intercept\) +227.565' 'factor\(postcode\)\[13353\] +-251.192' \
    'area:balcony\[yes\] +2.194' 'A fair rent for the offer: 1066.05'; do
    echo "$out" | grep -Ex "$line"
done
