#!/usr/bin/python3
"""Write a.c, b.c, c.c and main.c into DIR: gen_c.py DIR; gcc -O2 DIR/*.c -o DIR/prog"""
import os
import sys

folder = sys.argv[1]
os.makedirs(folder, exist_ok=True)
for name in "abc":
    with open(f"{folder}/{name}.c", "w") as f:
        f.write("#include <stdio.h>\n#include <stdlib.h>\n")
        for i in range(60):
            f.write(f"int {name}{i}(int *p, int n) {{ int s = {i}; for (int j = 0; j < n; j++) "
                    f"{{ s += p[j] * {i + 3}; if (s % 7 == 0) printf(\"%d\", s); }} return s; }}\n")
with open(f"{folder}/main.c", "w") as f:
    f.write("int main(void) { return 0; }\n")
