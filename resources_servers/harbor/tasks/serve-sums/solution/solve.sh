#!/bin/bash
set -euo pipefail
cat > server.py <<'END'
import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

class Sums(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path != "/sum":
            return self.send_error(404)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"sum": sum(int(value) for _, value in parse_qsl(url.query))}).encode())

HTTPServer(("127.0.0.1", 8642), Sums).serve_forever()
END
python3 server.py &
until (: < /dev/tcp/127.0.0.1/8642) 2> /dev/null; do sleep 0.05; done
