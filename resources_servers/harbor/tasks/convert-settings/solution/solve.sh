#!/bin/bash
set -euo pipefail
python3 - <<'END'
import configparser, json, re
ini = configparser.ConfigParser(interpolation=None)
ini.read("settings.ini")
def typed(text):
    return int(text) if re.fullmatch(r"-?[1-9]\d*", text) else {"yes": True, "no": False}.get(text, text)
with open("settings.json", "w") as file:
    json.dump({name: {key: typed(text) for key, text in ini[name].items()} for name in ini.sections()}, file)
END
