#!/bin/bash
set -euo pipefail
find notes -type f | LC_ALL=C sort | xargs sha256sum | awk 'seen[$1]++ { print $2 }' | xargs rm
