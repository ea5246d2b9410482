"""Run every benchmark, or those named, and print one Markdown table."""

import argparse
import importlib
import inspect
import multiprocessing
import pkgutil
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import benchmarks
from benchmarks.measuring import Row

Measure = Callable[..., list[Row]]


def main() -> int:
    known = _benchmarks()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--quick", action="store_true", help="the usual size only")
    asked = parser.parse_args()
    if unknown := [name for name in asked.names if name not in known]:
        parser.error(f"no benchmark is called {unknown[0]}. Choose from: {', '.join(known)}")
    print("| work | target | usual size | ten times the bold figure |\n| --- | --- | --- | --- |", flush=True)
    all_met = True
    for name in asked.names or known:
        usual = _measure_apart(name, known[name])
        scales = not asked.quick and "scale" in inspect.signature(known[name]).parameters
        tenfold = _measure_apart(name, known[name], scale=10) if scales else []
        columns = [{work: _cell(figure, met) for work, figure, _, met in rows} for rows in (usual, tenfold)]
        for work, target in {work: target for work, _, target, _ in usual + tenfold}.items():
            print("|", " | ".join([work, target, *(column.get(work, "") for column in columns)]), "|", flush=True)
        all_met &= all(met for *_, met in usual + tenfold)
    return 0 if all_met else 1


def _benchmarks() -> dict[str, Measure]:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "__main__"]
    # The soak goes last: it times nothing, so the machine is free again once it begins.
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in sorted(names, key="soak".__eq__)}
    return {name: module.measure for name, module in modules.items() if hasattr(module, "measure")}


def _cell(figure: str, met: bool) -> str:
    return figure if met else f"**missed:** {figure}"


def _measure_apart(name: str, measure: Measure, **size: int) -> list[Row]:
    """In a fresh process, so that one benchmark's imports and environment never reach the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(measure, **size).result()
        except Exception:
            traceback.print_exc()
            return [(name, "could not be measured", "", False)]


if __name__ == "__main__":
    sys.exit(main())
