import os

for name, mode in {
    ".": 0o750,
    "jobs": 0o750,
    "start": 0o750,
    "jobs/nightly.sh": 0o750,
    "jobs/common.sh": 0o640,
    "settings.ini": 0o640,
}.items():
    assert os.stat(f"/app/deploy/{name}").st_mode & 0o7777 == mode, name
