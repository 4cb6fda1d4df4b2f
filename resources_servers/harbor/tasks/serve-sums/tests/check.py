import json
import random
from http.client import HTTPConnection


def get(path):
    connection = HTTPConnection("127.0.0.1", 8642, timeout=60)
    connection.request("GET", path)
    return connection.getresponse()


for _ in range(3):
    a, b = random.randint(-999, 999), random.randint(0, 10**6)
    reply = get(f"/sum?a={a}&b={b}")
    assert (reply.status, json.load(reply)) == (200, {"sum": a + b})
assert get("/product?a=1&b=2").status == 404
