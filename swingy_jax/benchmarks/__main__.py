"""The process that does the timing, on "one" core or on "all". It prints a line of JSON for each result."""

import json
import sys

import psutil

if __name__ == "__main__":
    process = psutil.Process()
    if sys.argv[1] == "one" and hasattr(process, "cpu_affinity"):
        process.cpu_affinity(process.cpu_affinity()[:1])
    from swingy_jax.benchmarks import cases

    for result in cases.on_one_core() if sys.argv[1] == "one" else cases.on_all_cores():
        print(json.dumps(result), flush=True)
