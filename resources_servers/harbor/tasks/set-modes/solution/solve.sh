#!/bin/bash
set -euo pipefail
find deploy -type d -exec chmod 750 {} +
for file in $(find deploy -type f); do
  if [ "$(head -c 2 "$file")" = '#!' ]; then chmod 750 "$file"; else chmod 640 "$file"; fi
done
