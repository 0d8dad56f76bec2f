//! `tram tgen`

mod table;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use tram_adf::Machine;
use tram_osal::{OpId, Opset};
use tram_tgen::{Backend, Lack, Plugin, Selection, Substitute};

use crate::isa::args::ISA_HELP;
use crate::machine_args::MachineArgs;
use crate::opset_args::OpsetArgs;
use crate::output_args::{self, ForceArgs};
use crate::report;
use crate::table::NO_NUMBERS;

/// Say how C reaches each operation, and write the LLVM plugin
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram tgen -a quad-logic -o backend --build\n  \
                        llc-22 -load=backend/plugin.so -mtriple=tcele-tut-llvm program.ll -o -",
    mut_arg("machine", |machine| machine.required(false).required_unless_present("isa")))]
pub struct Args {
    #[command(flatten)]
    machine: Option<MachineArgs>,
    #[arg(long, value_name = "TABLE", help = ISA_HELP, conflicts_with_all = ["machine", "memories"])]
    isa: Option<PathBuf>,
    #[command(flatten)]
    opsets: OpsetArgs,
    /// Write the plugin's sources into this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also build DIR/plugin.so, which stock opt and llc load
    #[arg(long, requires = "output")]
    build: bool,
    #[command(flatten)]
    force: ForceArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(name) = crate::isa::args::named(args.machine.as_ref(), args.isa.as_deref()) {
        return table::run(&args, &name).map(|()| ExitCode::SUCCESS);
    }
    let Some(target) = &args.machine else { return Ok(ExitCode::SUCCESS) };
    let (machine, opset) = target.load(&args.opsets)?;
    let backend = tram_compiler::backend_for(&machine, &opset)?;
    io::stdout().write_all(account(&backend, &machine, &opset).as_bytes())?;

    let Some(folder) = &args.output else { return Ok(ExitCode::SUCCESS) };
    let files = output_args::inputs(&target.machine, &opset)?;
    report::diagnostics(&backend.write(&mut args.force.apply(Backend::folder(folder)?, &files), args.build)?);
    args.report_written(folder, backend.triple());
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn report_written(&self, folder: &Path, triple: &str) {
        report::note(format_args!("Wrote the plugin's sources to {}", folder.display()));
        if self.build {
            report::note(format_args!("Built {}, for -mtriple={triple}", folder.join("plugin.so").display()));
        }
    }
}

fn has_lanes(opset: &Opset, op: OpId) -> bool {
    opset.operation(op).operands().any(|operand| operand.element_count > 1)
}

/// The machine's operations that plain C never becomes, and why.
fn by_macro(backend: &Backend, machine: &Machine, opset: &Opset) -> BTreeMap<String, String> {
    let reason = |name: &str| {
        let Some(op) = opset.find(name) else { return Some((name.into(), "no operation set defines it".into())) };
        let selection = backend.instructions().iter().find(|each| each.op == op).map(|each| &each.selection);
        let reason = match (selection, tram_compiler::can_choose(opset, op)) {
            (Some(Selection::Automatic(_)), _) | (Some(_), Ok(())) => return None,
            (Some(_), _) if has_lanes(opset, op) => return None,
            (_, Err(reason)) => reason.to_string(),
            (None, Ok(())) => "no unit has it with ports and routes of full width, on the default memory".into(),
        };
        Some((opset.operation(op).name.clone(), reason))
    };
    let listed = machine.units.iter().flat_map(|unit| &unit.operations);
    listed.filter_map(|operation| reason(&operation.name)).collect()
}

fn account(backend: &Backend, machine: &Machine, opset: &Opset) -> String {
    let by_macro = by_macro(backend, machine, opset);
    let mut own: [Section; 4] = [
        ("Selected automatically, for these patterns", Vec::new()),
        ("Selected automatically by its meaning, after LLVM, which has no pattern for it", Vec::new()),
        ("On vectors, for the vectoriser and for macros", Vec::new()),
        ("Reached only by macro, if at all", Vec::new()),
    ];
    for instruction in backend.instructions() {
        let name = opset.operation(instruction.op).name.as_str();
        match &instruction.selection {
            Selection::Automatic(patterns) => own[0].1.extend(patterns.iter().map(|pattern| (name, &**pattern))),
            Selection::NoPattern(_) if has_lanes(opset, instruction.op) => own[2].1.push((name, "")),
            Selection::NoPattern(reason) if !by_macro.contains_key(name) => own[1].1.push((name, reason)),
            Selection::NoPattern(_) => {}
        }
    }
    own[3].1.extend(by_macro.iter().map(|(name, reason)| (&**name, &**reason)));
    sections(own.into_iter().chain(lack_sections(backend.lacks())))
}

/// A title, and names with remarks.
type Section<'a> = (&'a str, Vec<(&'a str, &'a str)>);

fn lack_sections(lacks: &[Lack]) -> [Section<'_>; 4] {
    let mut sections = [
        ("Lacking, and emulated", Vec::new()),
        ("Lacking, and rewritten by LLVM", Vec::new()),
        ("Lacking, and left to a library routine", Vec::new()),
        ("Lacking, so that C cannot be compiled", Vec::new()),
    ];
    for lack in lacks {
        let (section, how) = match &lack.substitute {
            Substitute::Emulation(steps) => (0, &**steps),
            Substitute::Rewrite => (1, ""),
            Substitute::Library => (2, ""),
            Substitute::Nothing => (3, ""),
        };
        sections[section].1.push((&*lack.name, how));
    }
    sections
}

fn sections<'a>(all: impl Iterator<Item = Section<'a>>) -> String {
    let sections = all.filter(|(_, rows)| !rows.is_empty()).map(|(title, rows)| section(title, &rows));
    sections.collect::<Vec<_>>().join("\n")
}

/// A line for each name and remark, or if there are no remarks a few names to a line.
fn section(title: &str, rows: &[(&str, &str)]) -> String {
    let lines: String = if rows.iter().all(|(_, remark)| remark.is_empty()) {
        let names = |rows: &[(&str, &str)]| rows.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        rows.chunks(12).map(|rows| format!("  {}\n", names(rows))).collect()
    } else {
        let rows: Vec<_> = rows.iter().map(|&(name, remark)| [format!("  {name}"), remark.into()]).collect();
        crate::table::table(&rows, NO_NUMBERS)
    };
    format!("{title}:\n{lines}")
}
