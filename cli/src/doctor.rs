//! `tram doctor`

use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};

use tram_compiler::{find_libstdcxx, find_newlib};
use tram_hdl_gen::Family;
use tram_osal::{Opset, Origin};
use tram_support::{Cache, Diagnostic};
use tram_tgen::Llvm;

/// Show which outside tools are found, and what to install
///
/// It fails if C cannot be compiled. The others are for C++, and to simulate, synthesise, place and route hardware.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  TRAM_LLVM=/opt/llvm-22 tram doctor")]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    let compiling = [
        ("LLVM", llvm()),
        ("newlib", find_newlib().map(|archive| archive.display().to_string())),
        ("tar", version("tar", "--version", "tar", "unpacking newlib")),
        ("xz", version("xz", "--version", "xz-utils", "unpacking newlib")),
        ("cache", cache()),
    ];
    let optional = [
        ("opsets", opsets()),
        ("libstdc++", find_libstdcxx().map(|archive| archive.display().to_string())),
        ("GHDL", ghdl()),
        ("Verilator", verilator()),
        ("Icarus", version("iverilog", "-V", "iverilog", "`tram cosim --simulator icarus`")),
        ("Yosys", yosys()),
        ("ECP5", fitting(Family::Ecp5)),
        ("iCE40", fitting(Family::Ice40)),
    ];

    let mut out = io::stdout();
    writeln!(out, "tram {}", env!("CARGO_PKG_VERSION"))?;
    for (name, finding) in compiling.iter().chain(&optional) {
        match finding {
            Ok(found) => writeln!(out, "ok       {name:9} {found}")?,
            Err(problem) => {
                writeln!(out, "problem  {name:9} {}", problem.message)?;
                problem.remedy.iter().try_for_each(|remedy| writeln!(out, "{:19}{remedy}", ""))?;
            }
        }
    }
    if compiling.iter().all(|(_, finding)| finding.is_ok()) {
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(
        out,
        "C cannot be compiled. Editing machines, simulating assembly and writing hardware need none of this."
    )?;
    Ok(ExitCode::FAILURE)
}

fn llvm() -> Result<String, Diagnostic> {
    let llvm = Llvm::find()?;
    Llvm::run(llvm.tool("llc").arg("--version"))?;
    Ok(format!("{} in {}", llvm.version(), llvm.prefix().display()))
}

fn ghdl() -> Result<String, Diagnostic> {
    version("ghdl", "--version", "ghdl", "`tram cosim`, and to translate your own VHDL")
}

/// Its models are built by make and g++, which Debian's package does not pull in.
fn verilator() -> Result<String, Diagnostic> {
    let found = |program| version(program, "--version", program, "`tram cosim --lang verilog`");
    let verilator = found("verilator")?;
    found("make").and(found("g++")).and(Ok(verilator))
}

pub fn yosys() -> Result<String, Diagnostic> {
    version("yosys", "-V", "yosys", "`tram fit` and `--synth`")
}

fn fitting(family: Family) -> Result<String, Diagnostic> {
    Ok(format!("{}, {}", family.find_router()?, family.find_packer()?))
}

fn cache() -> Result<String, Diagnostic> {
    let cache = Cache::open()?;
    let root = cache.root();
    std::fs::create_dir_all(root).and_then(|()| tempfile::tempfile_in(root)).map_err(|error| {
        Diagnostic::io("write to", root, &error).with_remedy("set TRAM_CACHE_DIR to a folder that you can write to")
    })?;
    Ok(format!("{:.1} MB in {}", cache.usage().1 as f64 / 1e6, root.display()))
}

fn opsets() -> Result<String, Diagnostic> {
    let (opset, problems) = Opset::load(&[]).unwrap_or_else(|problems| (Opset::shipped(), problems));
    let own = opset.ids().filter(|&op| opset.origin_of(op) != Origin::Shipped).count();
    let found = format!("{} operations, {own} of them from the search path", opset.ids().len());
    problems.into_iter().next().map_or(Ok(found), Err)
}

/// The first line of what a program says of itself.
fn version(program: &str, option: &str, package: &str, purpose: &str) -> Result<String, Diagnostic> {
    let output = Command::new(program).arg(option).stdin(Stdio::null()).output().ok();
    let said = output.filter(|output| output.status.success()).ok_or_else(|| {
        Diagnostic::error("tool-missing", format!("`{program}` cannot be run; it is needed for {purpose}"))
            .with_remedy(format!("run `apt install {package}`, or put it on the PATH"))
    })?;
    Ok(String::from_utf8_lossy(&said.stdout).lines().next().unwrap_or_default().to_owned())
}
