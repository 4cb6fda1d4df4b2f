from pathlib import Path

assert Path("/app/errors.txt").read_text().strip().splitlines() == ["auth 4", "search 3", "billing 1"]
