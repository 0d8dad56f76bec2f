//! `tram op show`.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::PathBuf;

use tram_osal::drawing::Drawing;
use tram_osal::{OpId, Operand, Opset, Origin};
use tram_support::{Diagnostic, Files, OutputKind, write_atomic};

use crate::output_args::opset_files;

/// Describe an operation and say which file defines it, or draw its DAG
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  tram op show XOR4 --expand -o xor4.svg")]
pub struct Args {
    /// The operation
    name: String,
    /// Write this format [default: by the extension of the output file, else text]
    #[arg(short, long, value_enum)]
    format: Option<Format>,
    /// Write it to this file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw this one of its DAGs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    dag: u32,
    /// Draw the definitions of called operations in place; in text, list the primitives
    #[arg(long)]
    expand: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Svg,
    Dot,
}

pub fn run(opset: &Opset, args: &Args) -> anyhow::Result<()> {
    let id = opset.require(&args.name)?;
    let by_extension = || clap::ValueEnum::from_str(args.output.as_ref()?.extension()?.to_str()?, true).ok();
    let name = &opset.operation(id).name;
    let text = match args.format.or_else(by_extension).unwrap_or(Format::Text) {
        Format::Text => describe(opset, id, args.expand)?,
        Format::Svg => draw(opset, id, args)?.to_svg(name),
        Format::Dot => draw(opset, id, args)?.to_dot(name),
    };
    match &args.output {
        Some(path) => {
            let mut files = Files::new();
            files.read(opset_files(opset))?;
            files.claim(path, OutputKind::Result)?;
            write_atomic(path, text)?;
        }
        None => io::stdout().write_all(text.as_bytes())?,
    }
    Ok(())
}

fn draw(opset: &Opset, id: OpId, args: &Args) -> Result<Drawing, Diagnostic> {
    let operation = opset.operation(id);
    if args.dag as usize > operation.dags.len() {
        let problem = Diagnostic::error("dag-drawing", format!("{} has no DAG {}", operation.name, args.dag));
        return Err(problem.with_remedy(format!("it has {}; `--dag` counts from 1", operation.dags.len())));
    }
    Drawing::new(opset, &*opset.dag(id, args.dag as usize - 1)?, |_| args.expand)
}

fn describe(opset: &Opset, id: OpId, expand: bool) -> Result<String, std::fmt::Error> {
    let (operation, proved) = (opset.derived(id), opset.swaps(id));
    let mut text = format!("{}  {}\n", operation.name, operation.signature());
    if !operation.description.is_empty() {
        writeln!(text, "{}", operation.description)?;
    }
    text.push('\n');

    let mut row =
        |label: &str, value: String| if value.is_empty() { Ok(()) } else { writeln!(text, "{label:12} {value}") };
    for (rank, (module, origin)) in
        opset.modules().filter(|(module, _)| module.names().contains(&operation.name)).enumerate()
    {
        let shipped = if origin == Origin::Shipped { " (shipped)" } else { "" };
        row(if rank == 0 { "Defined in" } else { "Overrides" }, format!("{}{shipped}", module.name()))?;
    }
    let is_kin = |&other: &OpId| opset.family(id).zip(opset.family(other)).is_some_and(|(a, b)| std::ptr::eq(a, b));
    let mut family: Vec<_> = opset.all_ids().filter(is_kin).map(|other| opset.operation(other)).collect();
    family.sort_by_key(|member| member.operands().map(|it| (it.element_width, it.element_count)).collect::<Vec<_>>());
    for (line, members) in family.chunks(6).enumerate() {
        row(if line == 0 { "Family" } else { "" }, members.iter().map(|it| &*it.name).collect::<Vec<_>>().join(" "))?;
    }
    for (index, operand) in operation.operands().enumerate() {
        let swaps = (0..operation.inputs.len()).filter(|&other| proved.contains(&(index.min(other), index.max(other))));
        let kind = if index < operation.inputs.len() { "Input" } else { "Output" };
        row(&format!("{kind} {}", index + 1), describe_operand(operand, swaps))?;
    }
    row("Flags", operation.flags.names().join(", "))?;
    row("Affects", operation.affects.join(", "))?;
    row("Affected by", operation.affected_by.join(", "))?;
    let flat = opset.flatten(id);
    let state = flat.iter().flat_map(|flat| flat.storage()).map(|storage| storage.describe());
    row("State", state.collect::<Vec<_>>().join(", "))?;
    let behaviour = match (&flat, opset.defining_dag(id)) {
        (Err(error), _) => format!("none: {error}"),
        (Ok(_), Some(index)) => format!("DAG {}", index + 1),
        (Ok(_), None) => opset.plugin(id).map_or(String::new(), |plugin| format!("plugin {}", plugin.path().display())),
    };
    row("Behaviour", behaviour)?;

    let dags = operation.dags.iter().enumerate().map(|(index, dag)| (format!("DAG {}", index + 1), dag.clone()));
    let primitives = flat.ok().filter(|_| expand).map(|flat| ("Primitives".to_owned(), flat.to_string()));
    for (heading, body) in dags.chain(primitives) {
        writeln!(text, "\n{heading}")?;
        body.lines().try_for_each(|line| writeln!(text, "  {line}"))?;
    }
    Ok(text)
}

fn describe_operand(operand: &Operand, swaps: impl Iterator<Item = usize>) -> String {
    let count = if operand.element_count == 1 { String::new() } else { format!("{} x ", operand.element_count) };
    let unit = if operand.element_width == 1 { "bit" } else { "bits" };
    let mut parts = vec![operand.ty.name().to_owned(), format!("{count}{} {unit}", operand.element_width)];
    parts.extend(operand.is_address.then(|| "address".to_owned()));
    parts.extend((operand.memory_units > 0).then(|| format!("accesses {}", operand.memory_units)));
    parts.extend(operand.is_memory_data.then(|| "memory data".to_owned()));
    parts.extend(swaps.map(|other| format!("swaps with {}", other + 1)));
    parts.join(", ")
}
