"""Lays out a checkout of QuixBugs (github.com/jkoppel/QuixBugs) as one repository a bug, for to_tasks.py.

python3 quixbugs.py QUIXBUGS REPOSITORIES
"""

import argparse
import difflib
import shutil
from pathlib import Path

SHARED = ["conftest.py", "python_testcases/node.py", "python_testcases/load_testdata.py"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("quixbugs", type=Path)
parser.add_argument("repositories", type=Path)
args = parser.parse_args()

for test in sorted(args.quixbugs.glob("python_testcases/test_*.py")):
    name = test.stem.removeprefix("test_")
    program = f"python_programs/{name}.py"
    for path in [*SHARED, program, f"python_testcases/{test.name}", f"json_testcases/{name}.json"]:
        if (args.quixbugs / path).exists():
            (args.repositories / name / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(args.quixbugs / path, args.repositories / name / path)
    broken, fixed = (f"{(args.quixbugs / path).read_text().rstrip()}\n" for path in (program, f"correct_{program}"))
    (args.repositories / name / program).write_text(broken)
    patch = difflib.unified_diff(broken.splitlines(True), fixed.splitlines(True), f"a/{program}", f"b/{program}")
    (args.repositories / f"{name}.patch").write_text("".join(patch))
