//! Machines to test, and the tools to run on them.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use tram_adf::{Machine, Part, Signature, UnitId};
use tram_hdl_gen::{Additions, Design, Language, Processor, Scope};
use tram_osal::{Module, Opset, Ports};
use tram_program::Program;
use tram_program::encoding::Encoding;

pub const LANGUAGES: [Language; 2] = [Language::Vhdl, Language::Verilog];

/// Whether to search for much longer than CI can.
pub fn is_thorough() -> bool {
    std::env::var_os("TRAM_THOROUGH").is_some()
}

pub fn shipped(name: &str) -> Machine {
    tram_adf::shipped(name).unwrap()
}

/// The shipped operations, and these: each is a name, its numbers of inputs and outputs, and its DAG.
pub fn opset_with(operations: &[(&str, usize, usize, &str)]) -> Opset {
    let describe = |(name, inputs, outputs, dag): &(&str, usize, usize, &str)| {
        format!(
            "<operation><name>{name}</name><inputs>{inputs}</inputs><outputs>{outputs}</outputs>\
             <trigger-semantics>{dag}</trigger-semantics></operation>"
        )
    };
    let text = format!("<osal version=\"0.1\">{}</osal>", operations.iter().map(describe).collect::<String>());
    Opset::shipped().with_module(Module::parse("custom.opp", &text).unwrap().0)
}

/// Adds operations, each with its latency, on ports of whole words.
pub fn add_operations(machine: &mut Machine, opset: &Opset, unit: UnitId, operations: &[(&str, u32)]) {
    for &(name, latency) in operations {
        let ports = Ports::words(opset.operation(opset.require(name).unwrap()));
        if machine.units[unit].find_operation(name).is_none() {
            machine.add_operation(unit, &Signature::new(name, &ports.inputs, &ports.outputs, latency)).unwrap();
        }
    }
}

/// Adds a fully connected unit that can reach the data memory.
pub fn add_unit(machine: &mut Machine, opset: &Opset, name: &str, operations: &[(&str, u32)]) -> UnitId {
    let unit = machine.add_unit(name);
    machine.units[unit].space = machine.data_space(0);
    add_operations(machine, opset, unit, operations);
    machine.connect_part(Part::Unit(unit));
    unit
}

/// Gives `quad-writable` a second unit that writes, and returns a program for it that prints "ab". For each letter it
/// writes a routine at 200, two parts in a cycle, and runs that as soon as it may.
pub fn code_that_writes_code(machine: &mut Machine) -> String {
    add_unit(machine, &Opset::shipped(), "W", &[("write_instruction", 1)]);
    let (encoding, slots) = (Encoding::new(machine), "... ;\n".repeat(machine.delay_slots() as usize));
    let mut code = String::from("CODE ;\n");
    for letter in b"ab" {
        let routine = format!("CODE ;\n{letter} -> IO.stdout.1 ;\nGCU.ra -> GCU.pc.jump ;\n{slots}");
        let routine = Program::parse("routine.tceasm", &routine, machine).unwrap().instructions;
        let mut writes = Vec::new();
        for (address, word) in (200..).zip(encoding.encode_all(machine, &routine).unwrap()) {
            let bits = |part: u32| word.get(32 * part, (word.width() - 32 * part).min(32));
            writes.extend((0..word.width().div_ceil(32)).map(|part| (address, part, bits(part))));
            writes.push((address, 1 << 20, 0xffff_ffff));
        }
        // The letter comes last.
        for pair in writes.chunks(2).rev() {
            let [(address, part, bits), (other_address, other_part, other_bits)] = [pair[0], pair[pair.len() - 1]];
            code += &format!(
                "{part} -> WRITER.in1, {bits} -> WRITER.in2, {other_part} -> W.in1, {other_bits} -> W.in2 ;\n\
                 {address} -> WRITER.t.write_instruction, {other_address} -> W.t.write_instruction ;\n"
            );
        }
        code += &format!("... ;\n200 -> GCU.pc.call ;\n{slots}");
    }
    code
}

pub fn written(design: &Design) -> TempDir {
    let folder = tempfile::Builder::new().prefix("tram [hdl] ").tempdir().unwrap();
    design.write(&folder).unwrap_or_else(|error| panic!("{error}"));
    folder
}

/// Runs a tool, and returns all that it printed.
pub fn run(folder: &Path, tool: &str, arguments: &[&str]) -> Result<String, String> {
    let output = Command::new(tool).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(text) } else { Err(text) }
}

/// Under GHDL, or under Icarus Verilog.
pub fn run_testbench(folder: &Path, entity: &str) -> Result<String, String> {
    let files = std::fs::read_to_string(folder.join("files.txt")).unwrap();
    if files.lines().any(|name| Language::of_file(name) == Language::Verilog) {
        let options = ["-g2012", "-o", "tb", "-s", entity];
        let compiled = run(folder, "iverilog", &options.into_iter().chain(files.lines()).collect::<Vec<_>>())?;
        return Ok(compiled + &run(folder, "vvp", &["-n", "tb"])?);
    }
    let analysed = run(folder, "ghdl", &["-a", "--std=08"].into_iter().chain(files.lines()).collect::<Vec<_>>())?;
    Ok(analysed + &run(folder, "ghdl", &["--elab-run", "--std=08", entity])?)
}

/// Fails on any of Verilator's usual warnings.
pub fn lint(folder: &Path, top: &str) {
    let files = std::fs::read_to_string(folder.join("files.txt")).unwrap();
    let options = ["--lint-only", "--timing", "--top-module", top];
    run(folder, "verilator", &options.into_iter().chain(files.lines()).collect::<Vec<_>>())
        .unwrap_or_else(|log| panic!("{log}"));
}

pub fn processor<'a>(machine: &'a Machine, opset: &'a Opset) -> Processor<'a> {
    Processor::new(machine, opset, Additions::default()).unwrap_or_else(|error| panic!("{error}"))
}

/// The design of a unit all of whose operations can be built.
pub fn unit_design(machine: &Machine, opset: &Opset, unit: UnitId, language: Language) -> Design {
    let processor = processor(machine, opset);
    assert!(processor.warnings(Some(unit)).is_empty(), "{}", processor.warnings(Some(unit)));
    processor.design(Scope::Unit(unit), language).unwrap()
}

pub fn core_design(machine: &Machine, opset: &Opset, program: &Program, language: Language) -> Design {
    processor(machine, opset).design(Scope::Core(Some(program)), language).unwrap_or_else(|error| panic!("{error}"))
}

pub fn file<'a>(design: &'a Design, name: &str) -> &'a str {
    design.files().find(|file| file.0 == name).unwrap_or_else(|| panic!("there is no {name}")).1
}

/// Replaces text that must be there.
pub fn edit(path: &Path, from: &str, to: &str) {
    let text = std::fs::read_to_string(path).unwrap();
    assert!(text.contains(from), "{} lacks {from}:\n{text}", path.display());
    std::fs::write(path, text.replacen(from, to, 1)).unwrap();
}
