#!/usr/bin/python3
"""Print a deterministic script for the sqlite3 CLI: gen_sql.py [ROWS] > work.sql

ROWS inserts in transactions of 2000, one CREATE INDEX, 2000 point lookups and one
deliberately slow self-join: the known answer to "which call was slowest?".
"""
import random
import sys

n = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
r = random.Random(1)
print("PRAGMA synchronous=FULL;")
print("CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, v TEXT);")
for lo in range(0, n, 2000):
    print("BEGIN;")
    for i in range(lo, min(lo + 2000, n)):
        print(f"INSERT INTO t VALUES({i},{r.randrange(50_000)},'{r.getrandbits(160):040x}');")
    print("COMMIT;")
print("CREATE INDEX t_k ON t(k);")
for _ in range(2000):
    print(f"SELECT count(*) FROM t WHERE k={r.randrange(50_000)};")
print("SELECT count(*) FROM t a JOIN t b ON a.k=b.k WHERE a.id<20000 AND a.v<b.v;")
