"""The process that does the timing: on "one" core, on one with "avx2", on "all", or on the "gpu". It prints JSON."""

import json
import sys

import psutil

if __name__ == "__main__":
    process = psutil.Process()
    if sys.argv[1] in ("one", "avx2") and hasattr(process, "cpu_affinity"):
        process.cpu_affinity(process.cpu_affinity()[:1])
    from swingy_jax.benchmarks import cases

    groups = {
        "one": cases.on_one_core,
        "all": cases.on_all_cores,
        "avx2": cases.with_only_avx2,
        "gpu": cases.on_the_gpu,
    }
    for result in groups[sys.argv[1]]():
        print(json.dumps(result), flush=True)
