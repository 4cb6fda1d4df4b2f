#!/bin/bash
set -euo pipefail
tar -czf site.tar.gz --exclude=site/drafts --exclude='*.bak' --transform 's/^site/site-1.0/' site
