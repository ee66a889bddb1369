#!/usr/bin/env bash
# The instruments example finds the elasticity that it made, and least squares doesn't.
# Usage: instruments.sh FOLDER_OF_BUILT_EXAMPLES
set -euo pipefail
export LC_ALL=C

"$1/instruments" | awk '{ print }
    /by least squares/ { biased = $NF > -1 }
    /with the instrument/ { right = $NF > -1.6 && $NF < -1.4 }
    END { exit !(biased && right) }'
