#!/bin/bash
set -euo pipefail
sed -i 's/start < merged/start <= merged/; s/\[1\] = end/[1] = max(end, merged[-1][1])/' merge.py
