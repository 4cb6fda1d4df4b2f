import sqlite3
from pathlib import Path

database = sqlite3.connect(":memory:")
database.executescript("""
    CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT NOT NULL);
    CREATE TABLE loans (book INTEGER REFERENCES books, lent TEXT NOT NULL, returned TEXT);
    INSERT INTO books VALUES (1, 'Moths'), (2, 'Canals'), (3, 'Salt'), (4, 'Kilns');
    INSERT INTO loans VALUES (1, '1', '2'), (1, '3', '4'), (3, '1', '2'), (3, '5', NULL), (4, '1', '9');
""")
# Ends a query that would run for ever.
database.set_progress_handler(lambda: True, 10**7)
assert database.execute(Path("/app/query.sql").read_text()).fetchmany(9) == [("Canals",), ("Kilns",), ("Moths",)]
