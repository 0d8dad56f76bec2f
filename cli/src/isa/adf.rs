//! ADFs that describe a conventional processor, as OpenASIP's RISC-V machines do. Such a file stands for a table.

use std::path::Path;

use tram_adf::Machine;
use tram_isa::Table;
use tram_support::Diagnostic;

/// The shipped table that claims one of the machine's instruction formats, and the name of that format.
fn claim(machine: &Machine) -> Option<(&'static str, &str)> {
    machine.formats.first()?;
    tram_isa::shipped_names().find_map(|name| {
        let table = Table::read(name).ok()?;
        let prefix = table.adf_formats()?;
        let format = machine.formats.iter().find(|format| format.name.to_ascii_lowercase().starts_with(prefix))?;
        Some((name, format.name.as_str()))
    })
}

fn finding(path: &Path, table: &str, format: &str) -> String {
    format!(
        "{} has the instruction format {format}, so it is a processor for the table {table}, and no \
         transport-triggered machine",
        path.display()
    )
}

/// The machine in this file, its table, and a sentence that says so; if it is such a file.
pub fn recognise(path: &Path) -> Option<(Machine, &'static str, String)> {
    // Most machines have no format, and need not be parsed twice. A pipe cannot even be read twice.
    let text = tram_support::Source::read(Some(path).filter(|path| path.is_file())?).ok()?;
    text.text().find("ota-format")?;
    let (machine, _) = Machine::parse(text.name(), text.text()).ok()?;
    let (table, sentence) = claim(&machine).map(|(table, format)| (table, finding(path, table, format)))?;
    Some((machine, table, sentence))
}

/// For the commands that work only on transport-triggered machines.
pub fn refuse(path: &Path, machine: &Machine) -> Result<(), Diagnostic> {
    let Some((table, format)) = claim(machine) else { return Ok(()) };
    Err(Diagnostic::error("adf-conventional", finding(path, table, format)).with_remedy(
        "cc, run, sim, debug, tgen, suggest and hdl take it; to use its datapath as a transport-triggered machine, \
         remove its formats",
    ))
}
