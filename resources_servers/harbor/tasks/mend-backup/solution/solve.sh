#!/bin/bash
set -euo pipefail
cat > backup.sh <<'END'
#!/bin/bash
shopt -s nullglob
mkdir -p "$2"
files=("$1"/*.txt)
for file in "${files[@]}"; do cp "$file" "$2"; done
echo "${#files[@]}"
END
