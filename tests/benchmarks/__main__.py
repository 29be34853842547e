"""`make bench` runs this product's benchmarks; `make bench ARGS="growth grading"` runs those.

`make bench ARGS="peers --help"` says how to compare it with other products.
"""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

if sys.argv[1:2] == ["peers"]:
    sys.exit(import_module("tests.benchmarks.peers.compare").main(sys.argv[2:]))

module_names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
for name in sys.argv[1:] or [name for name in module_names if name != "__main__"]:
    module = import_module(f"tests.benchmarks.{name}")
    if hasattr(module, "main"):
        print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
        try:
            module.main()
        except pytest.skip.Exception as reason:
            print(f"Skipped: {reason}")
