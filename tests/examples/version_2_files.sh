#!/bin/sh
# Reads version 2 files with the independent reader. The predictions at t = 1 and z = 2 follow from
# the estimates in tests/reference/files.txt.
set -eu
cd "$(dirname "$0")/../fixtures"
command -v python3 >/dev/null || exit 77

for name in huber equality decayed; do
    awk -v name="$name" -v read="$(python3 read_file.py "$name-v2.linreg" 1 2)" '
        $1 == name && $2 == "estimates" { same = (read - $3 - $4 - 2 * $5) ^ 2 < 1e-14 }
        END { exit !same }' ../reference/files.txt
done
python3 read_file.py panel-v2.linreg 2007 5 1 0 0 2>&1 | grep -q "section FORM"
