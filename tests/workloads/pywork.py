#!/usr/bin/python3
"""zlib, hashlib and sqlite3 work with known call counts: pywork.py [ROUNDS=200].

Per round: one zlib.compress, 100 sha256 updates, 200 inserts, one query.
_hashlib and _sqlite3 are dlopen'd; on Debian zlib is built into the interpreter.
"""
import hashlib
import random
import sqlite3
import sys
import zlib

rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 200
r = random.Random(1)
words = [r.randbytes(4).hex().encode() for _ in range(500)]
blob = b" ".join(r.choices(words, k=8000))
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE t(k INT, v TEXT)")
h = hashlib.sha256()
for i in range(rounds):
    zlib.compress(blob, 6)
    for _ in range(100):
        h.update(blob[:4096])
    db.executemany("INSERT INTO t VALUES(?,?)", ((j, "x" * 20) for j in range(200)))
    db.execute("SELECT count(*) FROM t WHERE k=?", (i,)).fetchall()
print(h.hexdigest()[:16])
