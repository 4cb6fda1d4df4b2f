#!/bin/bash
set -euo pipefail
python3 - <<'END'
import csv
from decimal import Decimal
orders = [row for row in csv.DictReader(open("orders.csv")) if row["status"] != "refunded"]
with open("totals.csv", "w", newline="") as file:
    out = csv.writer(file)
    out.writerow(["name", "total"])
    for row in sorted(csv.DictReader(open("customers.csv")), key=lambda row: int(row["id"])):
        out.writerow([row["name"], "%.2f" % sum(Decimal(each["amount"]) for each in orders if each["customer"] == row["id"])])
END
