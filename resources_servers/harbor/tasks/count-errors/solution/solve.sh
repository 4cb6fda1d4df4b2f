#!/bin/bash
set -euo pipefail
awk '$2 == "ERROR" { sub(":", "", $3); n[$3]++ } END { for (s in n) print s, n[s] }' events/* | sort -k2,2nr -k1,1 > errors.txt
