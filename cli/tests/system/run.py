"""Runs one of the scenarios on the design in the folder `rtl`, under GHDL or Icarus Verilog."""

import sys
from pathlib import Path

from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

folder = Path("rtl").resolve()
sources = [folder / name for name in (folder / "files.txt").read_text().split() if "_tb." not in name]
sources = [source for source in sources if source.stem != "tram_sim_pkg"]
is_vhdl = sources[0].suffix == ".vhd"
options = ["--std=08"] if is_vhdl else []

runner = get_runner("ghdl" if is_vhdl else "icarus")
common = {"hdl_toplevel": "tram_system", "build_dir": "build", "timescale": ("1ns", "1ns"), "verbose": False}
runner.build(sources=sources, build_args=options, always=True, **common)
results = runner.test(
    test_module="scenarios",
    testcase=sys.argv[1],
    test_args=options,
    seed=1,
    extra_env={"DESIGN": str(folder), "PYTHONWARNINGS": "ignore::DeprecationWarning"},
    **common,
)
ran, failed = get_results(results)
sys.exit(0 if (ran, failed) == (1, 0) else 1)
