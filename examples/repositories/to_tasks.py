"""Turns a folder of Python repositories with failing pytest files into Harbor tasks.

    python3 to_tasks.py REPOSITORIES TASKS
    ng run configs/terminal.yaml 'sandbox.python_packages=[pytest]' --input TASKS --model-url URL --model NAME

Each folder NAME is one repository. NAME.patch beside it, as `git diff` writes one, is its fix, and becomes the oracle.
No code of a repository is run here.
"""

import argparse
import filecmp
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# History would give the fix away.
LEFT_OUT = shutil.ignore_patterns(".git", "__pycache__", ".pytest_cache", "Dockerfile")
SETTINGS = {"conftest.py", "pytest.ini"}
INSTRUCTION = """\
The repository in `/app` has a bug, and `python3 -m pytest` shows it. A test may also run for ever, so use `timeout`.

Mend the code so that these pass:

{tests}

The tests will be put back as they are now before they are run.
"""
TEST = """\
#!/bin/bash
cp -R --remove-destination /tests/files/. /app
python3 -I /tests/grade.py && reward=1 || reward=0
echo "$reward" > /logs/verifier/reward.txt
"""


def files_in(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())


def is_test(path: Path) -> bool:
    return path.match("test_*.py") or path.match("*_test.py")


def belongs_to_tests(path: Path) -> bool:
    """With the helpers and data in any folder that is named for tests."""
    return is_test(path) or path.name in SETTINGS or any("test" in folder for folder in path.parts[:-1])


def copy(paths: list[Path], source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for path in paths:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / path, target / path)


def write_solution(patch: Path, broken: Path, solution: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        fixed = Path(shutil.copytree(broken, f"{scratch}/fixed", symlinks=True))
        if subprocess.run(["git", "apply", patch.resolve()], cwd=fixed).returncode != 0:
            sys.exit(f"{patch} does not apply; make it with git diff, from the repository as it is")
        _, changed, added = filecmp.cmpfiles(broken, fixed, map(str, files_in(fixed)), shallow=False)
        copy([Path(name) for name in changed + added], fixed, solution / "files")
    (solution / "solve.sh").write_text("#!/bin/bash\ncp -R /solution/files/. /app\n")


def write_task(repository: Path, task: Path) -> None:
    environment = Path(shutil.copytree(repository, task / "environment", symlinks=True, ignore=LEFT_OUT))
    tests = [path for path in files_in(environment) if is_test(path)]
    if not tests:
        sys.exit(f"{repository} has no test_*.py; add its failing tests, or move it away")
    copy([path for path in files_in(environment) if belongs_to_tests(path)], environment, task / "tests" / "files")
    shutil.copy(Path(__file__).with_name("grade.py"), task / "tests")
    (task / "tests" / "test.sh").write_text(TEST)
    (task / "task.toml").write_text('[environment]\nnetwork_mode = "no-network"\n')
    (task / "instruction.md").write_text(INSTRUCTION.format(tests="\n".join(f"- `{path}`" for path in tests)))
    patch = repository.with_name(f"{repository.name}.patch")
    if patch.exists():
        write_solution(patch, environment, task / "solution")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repositories", type=Path)
    parser.add_argument("tasks", type=Path)
    args = parser.parse_args()
    if args.tasks.exists():
        sys.exit(f"{args.tasks} exists; name a new folder")
    repositories = sorted(path for path in args.repositories.glob("[!.]*") if path.is_dir())
    if not repositories:
        sys.exit(f"{args.repositories} holds no folder; put each repository in one")
    for repository in repositories:
        write_task(repository, args.tasks / repository.name)
    print(f"Wrote {len(repositories)} tasks to {args.tasks}")


if __name__ == "__main__":
    main()
