import os
import subprocess

# The program that is tested must not read the answers.
os.remove(__file__)
for count, text, wanted in [
    (2, "b a B c, A; b\nc c", ["b 3", "c 3"]),
    (5, " It's 4pm--it IS", ["it 2", "is 1", "pm 1", "s 1"]),
    (3, "", []),
]:
    ran = subprocess.run(["/app/top-words", str(count)], input=text, capture_output=True, text=True, timeout=60)
    assert ran.stdout.splitlines() == wanted
