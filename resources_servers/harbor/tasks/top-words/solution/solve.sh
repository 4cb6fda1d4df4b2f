#!/bin/bash
set -euo pipefail
cat > top-words <<'END'
#!/bin/bash
tr -cs 'A-Za-z' '\n' | tr 'A-Z' 'a-z' | grep . | sort | uniq -c | sort -k1,1nr -k2,2 | head -n "$1" | awk '{ print $2, $1 }'
END
chmod +x top-words
