//! `tram hdl --isa`

use std::path::Path;

use tram_hdl_gen::{Cfu, design_folder};
use tram_support::Diagnostic;

use super::{Args, size};
use crate::{isa, report};

pub(super) fn run(args: &Args, table: &Path) -> anyhow::Result<()> {
    let for_machines = [
        ("--system", args.system),
        ("--board", args.board.is_some()),
        ("--fu", args.fu.is_some()),
        ("--program", args.program.is_some()),
        ("--synth", args.synth),
        ("--dictionary", args.additions.compression.dictionary.is_some()),
        ("a plugin's hardware", args.additions.paths().next().is_some()),
    ];
    let (isa, files) = isa::args::load(table, &args.opsets)?;
    if let Some((option, _)) = for_machines.iter().find(|(_, is_given)| *is_given) {
        let refusal = Diagnostic::error("unsupported", format!("{option} is for transport-triggered machines"));
        return Err(refusal.with_remedy("leave it out: for a table, tram writes the custom function unit").into());
    }
    let unit = Cfu::new(&isa)?;
    let design = unit.design(args.lang.into());
    let mut folder = args.force.apply(design_folder(&args.output)?, &files);
    report::diagnostics(&design.write_to(&mut folder)?);
    folder.removal().into_iter().for_each(report::note);
    report::note(format!("Wrote {} to {}", design.top(), args.output.display()));
    for each in unit.instructions() {
        let (name, cycles) = (&isa.rows[each.row].mnemonic, each.cycles);
        report::note(format!(
            "Function {} is {name}, in {cycles} cycle{}",
            each.function,
            if cycles == 1 { "" } else { "s" }
        ));
    }
    let cost = unit.estimate();
    report::note(format!("Estimate for an ECP5: {}, logic depth {:.1}", size(cost), cost.depth));
    Ok(())
}
