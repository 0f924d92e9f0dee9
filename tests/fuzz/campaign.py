"""campaign.py FOLDER SECONDS TARGET...: fuzzes each target for so much CPU time.

FOLDER holds the fuzzer, and gets each target's corpus, log and findings. A corpus is kept for the
next run.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds
from helpers import LSAN_OPTIONS

LONGEST = {"config": 4096, "filters": 1024, "npy": 1024, "sigmf": 2048, "control": 1024}


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(folder, seconds, name):
    """libFuzzer goes by the clock, so on a busy machine it is started again for the rest."""
    seeds.sow(name)
    corpus = folder / "corpus" / name
    corpus.mkdir(parents=True, exist_ok=True)
    log = folder / f"{name}.log"
    flags = [f"-artifact_prefix={folder}/{name}-", f"-max_len={LONGEST.get(name, 0)}"]
    flags += ["-timeout=60", "-malloc_limit_mb=1000000", "-print_final_stats=1"]
    start = cpu_seconds()
    failed = False
    with log.open("w") as stream:
        while not failed and (left := seconds - (cpu_seconds() - start)) > 0:
            command = [folder / "tests/libfuzzer", f"--{name}", f"-max_total_time={left + 20:.0f}"]
            command += [*flags, corpus, f"seeds/{name}"]
            failed = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=stream).returncode
    text = log.read_text(errors="replace")
    inputs = sum(map(int, re.findall(r"executed_units: (\d+)", text)))
    edges = max(map(int, re.findall(r" cov: (\d+)", text)), default=0)
    verdict = f"a finding; see {log}" if failed else "no finding"
    spent = cpu_seconds() - start
    print(f"{name}: {spent:.0f} s, {inputs} inputs, {edges} edges, {verdict}", flush=True)
    return not failed


def main(folder, seconds, *names):
    folder = Path(folder).resolve()
    # A large allocation fails, as it would on a small machine.
    os.environ["ASAN_OPTIONS"] = "allocator_may_return_null=1:max_allocation_size_mb=256"
    os.environ["LSAN_OPTIONS"] = LSAN_OPTIONS
    os.environ["UBSAN_OPTIONS"] = "print_stacktrace=1"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        seeds.fixtures()
        return not all([fuzz(folder, float(seconds), name) for name in names])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
