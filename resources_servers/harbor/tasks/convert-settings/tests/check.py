import json
from pathlib import Path

wanted = {
    "server": {"port": 8443, "tls": True, "banner": "100% up = good"},
    "office": {"postcode": "01234", "open_sunday": False, "floor": -1},
}
# As text, since Python holds 1 and True equal.
assert json.dumps(json.loads(Path("/app/settings.json").read_text()), sort_keys=True) == json.dumps(
    wanted, sort_keys=True
)
