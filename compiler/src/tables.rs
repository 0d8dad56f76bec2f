//! Loops that LLVM replaces by a table of their results.
//!
//! A table beats the loop on a plain machine, but it hides the loop from an operation that does much of it at once.
//! No operation is recognised here: the program is translated both ways, and the cycle model decides.

use tram_ir::Module;
use tram_target::Target;

use crate::frontend::Tuning;

/// How the names of LLVM's tables begin. No name in C can.
const TABLE_PREFIX: &str = ".crctable";
const NO_TABLES: &str = "-disable-loop-idiom-hashrecognize";

/// Whether a second translation could pay.
pub(crate) fn may_hide_operations(module: &Module, target: &Target) -> bool {
    module.symbols.iter().any(|symbol| symbol.name.starts_with(TABLE_PREFIX))
        && tram_select::Needs::of(target).may_beat_tables
}

/// The same tuning, under which loops stay loops.
pub(crate) fn forbidden(tuning: &Tuning) -> Tuning {
    let mut tuning = tuning.clone();
    tuning.opt_options.push(NO_TABLES.into());
    tuning
}

/// Compares two translations of one program.
pub(crate) fn loops_win(with_loops: &Module, with_tables: &Module, target: &Target) -> bool {
    let [loops, tables] = [with_loops, with_tables].map(|module| tram_backend::estimate(module, target));
    log::debug!("the program is estimated at {loops:.0} cycles with its loops, and at {tables:.0} with tables");
    loops <= tables
}
