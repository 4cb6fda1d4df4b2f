#!/bin/bash
set -euo pipefail
echo 'SELECT title FROM books WHERE NOT EXISTS (SELECT 1 FROM loans WHERE book = id AND returned IS NULL) ORDER BY title' > query.sql
