//! What generating code costs, and how good that code is, in the instructions that the simulator counts.
//!
//!     cargo bench -p tram --bench compilettes [-- TABLE]
//!
//! The table, by default `rv32im`, must have instructions of 4 bytes.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tram_tgen::Llvm;

const TRAM: &str = env!("CARGO_BIN_EXE_tram");

/// What belongs to a generator, with its share of the runtime, by how its symbols begin.
const GENERATOR: [&str; 6] =
    ["generate", "__tram_stencil", "__tram_emit", "__tram_buffer", "__tram_signed", "__tram_unsigned"];

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

fn measure(table: &str, source: &Path, folder: &Path) -> Result<String> {
    let (program, statistics) = (folder.join("program"), folder.join("statistics.json"));
    output(Command::new(TRAM).args(["cc", "--isa", table]).arg(source).arg("-o").arg(&program))?;
    // The instructions that run, and those that are generated.
    let run = |counts: [&str; 4]| -> Result<(f64, f64)> {
        let mut command = Command::new(TRAM);
        command.args(["sim", "--isa", table]).arg(&program).arg("--stats").arg(&statistics).arg("--").args(counts);
        let bytes: f64 = output(&mut command)?.trim().parse()?;
        let statistics: serde_json::Value = serde_json::from_slice(&std::fs::read(&statistics)?)?;
        Ok((statistics["operations"].as_f64().context("no count")?, bytes / 4.0))
    };
    let (base, length) = run(["1"; 4])?;
    let once_more =
        |index| run(std::array::from_fn(|at| if at == index { "2" } else { "1" })).map(|(all, _)| all - base);
    let [generation, generated, known, empty] = [once_more(0)?, once_more(1)?, once_more(2)?, once_more(3)?];
    // The empty function's one instruction is its return.
    let (generated, known) = (generated - empty + 1.0, known - empty + 1.0);

    let symbols = output(Llvm::find()?.tool("llvm-nm").args(["--print-size", "--radix=d"]).arg(&program))?;
    let size = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, size, _, name] if GENERATOR.iter().any(|start| name.starts_with(start)) => size.parse::<u64>().ok(),
        _ => None,
    };
    let bytes: u64 = symbols.lines().filter_map(size).sum();
    Ok(format!(
        "{length:9} {generation:10} {:8.1} {bytes:9} {generated:8} {known:8} {:6.2}",
        generation / length,
        generated / known
    ))
}

fn main() -> Result<()> {
    let table = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or("rv32im".into());
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../benchmarks/compilettes");
    let mut sources = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    sources.retain(|source| source.extension().is_some_and(|extension| extension == "hl"));
    sources.sort();
    let scratch = tempfile::tempdir()?;
    println!("{:12} generated generation for each     bytes   a call    known  ratio", "");
    for source in sources {
        let name = source.file_stem().unwrap_or_default().display();
        println!("{name:12} {}", measure(&table, &source, scratch.path())?);
    }
    Ok(())
}
