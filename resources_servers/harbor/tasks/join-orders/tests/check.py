import csv

with open("/app/totals.csv", newline="") as file:
    assert [row for row in csv.reader(file) if row] == [
        ["name", "total"],
        ["North Cycles", "7.25"],
        ["Fern Bakery", "12.60"],
        ["Quiet Books", "0.00"],
        ["Harbour Tools, Ltd", "100.01"],
    ]
