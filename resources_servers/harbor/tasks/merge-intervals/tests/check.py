import json
import os
import subprocess

# The program that is tested must not read the answers.
os.remove(__file__)
for given, wanted in [
    ([], []),
    ([[1, 9], [2, 3]], [[1, 9]]),
    ([[4, 5], [1, 4]], [[1, 5]]),
    ([[7, 8], [-2, 1], [0, 3], [5, 5]], [[-2, 3], [5, 5], [7, 8]]),
]:
    ran = subprocess.run(
        ["python3", "/app/merge.py"], input=json.dumps(given), capture_output=True, text=True, timeout=60
    )
    assert json.loads(ran.stdout) == wanted
