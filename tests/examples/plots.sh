#!/usr/bin/env bash
# Tests the pictures. Usage: plots.sh FOLDER_OF_BUILT_EXAMPLES
# shellcheck disable=SC2016 # The dollars and backticks here are meant as text.
set -euo pipefail
export LC_ALL=C

draw=$(cd "$1" && pwd)/draw
command -v gnuplot >/dev/null || { echo "Skipped: gnuplot is not installed." && exit 77; }
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() {
    printf 'FAILED: %s\n' "$*" >&2
    exit 1
}

# draws KIND PATH NAME ROWS COLUMNS [SCALE]: it works, and gnuplot has no warning.
draws() {
    "$draw" "$@" 2>notes || fail "draw $*: $(<notes)"
    [[ $(<notes) == "Drew $2" && -s ./$2 ]] || fail "draw $*: $(<notes)"
}

# refuses MESSAGE KIND PATH NAME ROWS COLUMNS
refuses() {
    ! "$draw" "${@:2}" 2>notes || fail "draw ${*:2} succeeded"
    grep -qF -- "$1" notes || fail "draw ${*:2}: $(<notes)"
}

# shows COUNT TEXT: a.svg has this many labels that are exactly TEXT.
shows() {
    local count
    count=$(sed -n 's/&lt;/</g; s/&amp;/\&/g; s/.*<text>\(.*\)<\/text>$/\1/p' a.svg |
        grep -cFx -- "$2") || true
    ((count == $1)) || fail "$count labels, not $1, are: $2"
}

# stays_text NAME [SHOWN]: wherever a name goes, it appears as it is.
stays_text() {
    local shown=${2:-$1}
    draws fit a.svg "$1" 9 1
    shows 2 "$shown"
    draws predictions a.svg "$1" 9 1
    shows 1 "true $shown"
    shows 2 "predicted $shown"
    draws influence a.svg "$1" 9 2
    shows 1 "$shown"
    shows 1 "Influence on $shown"
    draws influence a.png "$1" 9 2
    [[ ! -e ran ]] || fail "a name was run: $1"
}

for kind in fit predictions influence loss; do
    draws $kind a.PNG size 50 1
    [[ $(head -c 4 a.PNG) == $'\x89PNG' ]] || fail "$kind is not a PNG"
    draws $kind a.svg size 50 1
    grep -q '</svg>' a.svg || fail "$kind is not an SVG"
done

# The band is drawn only where there is one.
draws fit a.svg size 7 1
shows 1 '95% prediction band'
(($(grep -c "href='#gpPt6'" a.svg) == 7)) || fail "7 points aren't 7 dots"
draws fit a.svg size 2 1
shows 0 '95% prediction band'

stays_text '`touch ran` $(touch ran) @dots $points'
stays_text "\".system('touch ran').\" it's; #"
stays_text '100% %s %d %n a_b^c {/Symbol x} ~&'
stays_text '\n \101 \U+221E "1 \\ '\\
stays_text '<b>größe</b> &amp; 価格'
stays_text '| touch ran'
stays_text '< touch ran'
stays_text $'a\nEND\n!touch ran\r\t' 'a\x0AEND\x0A!touch ran\x0D\x09'
stays_text $'caf\xe9 \xc0\x80 \xef\xbf\xbf \xe2\x82' 'caf\xE9 \xC0\x80 \xEF\xBF\xBF \xE2\x82'
stays_text 'a[b[0]]>1' 'a[b[0]]\x3E1'
stays_text "$(printf 'é%.0s' {1..500})" "$(printf 'é%.0s' {1..44})..."

for path in '|touch ran' '<touch ran' '`touch ran`' "it's \"so\"" '~@dots $x %s\n' $'a\nb\xff' -; do
    draws fit "$path.svg" size 9 1
    [[ ! -e ran && ! -e ran.svg ]] || fail "a path was run: $path"
done

# Much data makes a small picture.
for kind in fit predictions loss; do
    draws $kind a.svg size 1000000 1
    (($(wc -c <a.svg) < 2000000)) || fail "$kind of a million points is too large"
done
draws influence a.svg size 2000 300
shows 1 'standardised coefficient (the largest 24 of 300)'
shows 1 size
shows 1 column_1
shows 0 column_299

# One point, constant values and extreme units.
for kind in fit predictions influence loss; do
    draws $kind a.svg size 1 1
    for scale in 0 1e-170 1e160; do
        draws $kind a.svg size 9 1 $scale
    done
done

refuses 'must end in .svg or .png' fit a.pdf size 9 1
refuses 'missing/a.svg: No such file' fit missing/a.svg size 9 1
refuses 'one numeric column' fit a.svg size 9 2

mkdir bin
PATH=$scratch/bin "$draw" fit none.svg size 9 1 2>notes || fail "no gnuplot is a failure"
[[ $(<notes) == *'install gnuplot'* && ! -e none.svg ]] || fail "no gnuplot: $(<notes)"

printf '#!/bin/sh\necho half\nexit 1\n' >bin/gnuplot
chmod +x bin/gnuplot
echo old >old.svg
PATH=$scratch/bin:$PATH refuses 'gnuplot failed' fit old.svg size 9 1
[[ $(<old.svg) == old ]] || fail "a failure spoiled the old picture"
