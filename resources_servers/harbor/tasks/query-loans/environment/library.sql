CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT NOT NULL);
CREATE TABLE loans (book INTEGER REFERENCES books, lent TEXT NOT NULL, returned TEXT);
INSERT INTO books VALUES (1, 'Tides'), (2, 'Lichens'), (3, 'Bridges');
INSERT INTO loans VALUES (1, '2020-01-04', '2020-01-20'), (2, '2020-02-01', NULL);
