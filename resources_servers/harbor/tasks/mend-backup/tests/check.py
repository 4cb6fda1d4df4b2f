import subprocess
import tempfile
from pathlib import Path

for names in (["a.txt", "two words.txt", "c.md"], ["c.md"]):
    root = Path(tempfile.mkdtemp())
    source, target = root / "my notes", root / "kept" / "this week"
    source.mkdir()
    for name in names:
        (source / name).write_text(f"{root} {name}")
    ran = subprocess.run(["bash", "/app/backup.sh", source, target], capture_output=True, text=True, timeout=60)
    wanted = {name: f"{root} {name}" for name in names if name.endswith(".txt")}
    assert ran.stdout.strip() == str(len(wanted))
    assert {path.name: path.read_text() for path in target.iterdir()} == wanted
