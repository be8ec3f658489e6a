"""Time glmlogit beside its peers, check that the answers agree, and print Markdown tables."""

import argparse
import importlib
import os
import subprocess
import sys
import time

from .run import Run, describe_machine

SUITES = [
    "fits",
    "variants",
    "scaling",
    "overheads",
    "limits",
    "separation",
    "stalls",
    "classify",
    "inference",
    "selection",
    "lasso",
    "validation",
    "families",
    "conditional",
    "table_one",
    "absorbed",
    "surveys",
    "imputation",
    "calls",
    "sources",
    "mixed",
]
# These hold OpenBLAS to kernels that may be slower than the processor's own.
BLAS_OVERRIDES = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=f"{', '.join(SUITES)} or all (default: fits)")
    add("--only", action="append", metavar="NAME", help="rows whose name contains NAME; may repeat")
    add("--alone", action="store_true", help="time glmlogit without any peer")
    add("--no-r", action="store_true", help="leave out the peers written in R")
    add("--scale", type=float, default=1, help="multiply the numbers of rows by this")
    add("--patience", type=float, default=60, help="skip peers expected to need more seconds")
    add("--rows", action="append", type=int, help="in `calls`, this many rows; may repeat")
    add("--shape", action="append", help="in `calls`: ordinary, rare, levels or infinite")
    add("--call", action="append", metavar="NAME", help="in `calls`, those whose name has NAME")
    add("--cpu", action="store_true", help="in `calls`, count processor time, on a busy machine")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - {*SUITES, "all"}:
        parser.error(f"no suite named {', '.join(sorted(unknown))}; there are {', '.join(SUITES)}")
    return arguments


def main():
    arguments = parse_arguments()
    if BLAS_OVERRIDES & set(os.environ):
        # OpenBLAS reads them as it loads, so start afresh without them.
        clean = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
        return subprocess.call([sys.executable, "-m", __package__, *sys.argv[1:]], env=clean)

    run = Run(
        only=arguments.only,
        peers=not arguments.alone,
        r=not (arguments.alone or arguments.no_r),
        scale=arguments.scale,
        patience=arguments.patience,
        sizes=arguments.rows,
        shapes=arguments.shape,
        calls=arguments.call,
        clock=time.process_time if arguments.cpu else time.perf_counter,
    )
    print(describe_machine())
    for suite in SUITES if "all" in arguments.suites else arguments.suites or ["fits"]:
        importlib.import_module(f".{suite}", __package__).main(run)
    if run.failures:
        return "FAILED: " + ", ".join(run.failures)
    return 0 if run.measured else "Nothing was measured: check --only."


if __name__ == "__main__":
    sys.exit(main())
