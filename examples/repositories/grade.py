"""The grader of a task that to_tasks.py makes. It goes by pytest's report, since any code can exit with status 0."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

# The first stops an endless loop whatever the load, and the second a sleep.
CPU_S, WALL_S = 10, 300

FILES = Path("/tests/files")
tests = sorted(str(path.relative_to(FILES)) for name in ("test_*.py", "*_test.py") for path in FILES.rglob(name))
report = Path(tempfile.mkdtemp()) / "report.xml"
resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
flags = ["-q", "-x", "-p", "no:cacheprovider", "-o", "addopts=", "-o", "junit_family=xunit1", f"--junitxml={report}"]
subprocess.run([sys.executable, "-m", "pytest", *flags, *tests], cwd="/app", timeout=WALL_S, check=True)

passed = set()
for case in ElementTree.parse(report).iter("testcase"):
    skipped = case.find("skipped")
    assert case.find("failure") is None and case.find("error") is None, f"{case.get('name')} failed"
    if skipped is None:
        passed.add(case.get("file"))
    else:
        # The report names the file that asked for the skip.
        assert any(f"{test}:" in (skipped.text or "") for test in tests), f"the code skipped {case.get('name')}"
assert passed >= set(tests), f"no test passed in {set(tests) - passed}"
