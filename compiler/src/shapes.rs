//! Code that LLVM rewrites beyond recognition: loops that become a table of their results, and chains of shifts and
//! logic whose steps it merges.
//!
//! Both suit a plain machine, but hide the code from an operation that does much of it at once. No operation is
//! recognised here: the program is translated both ways, and the cycle model decides.

use tram_ir::Module;
use tram_select::Needs;
use tram_target::Target;

use crate::frontend::Tuning;

/// How the names of LLVM's tables begin. No name in C can.
const TABLE_PREFIX: &str = ".crctable";

/// Whether a translation has a table where its loop might do better.
pub(crate) fn has_rival_table(module: &Module, needs: &Needs) -> bool {
    needs.may_beat_tables && module.symbols.iter().any(|symbol| symbol.name.starts_with(TABLE_PREFIX))
}

/// The same tuning, under which loops stay loops, and steps stay apart if the machine has use for that.
pub(crate) fn kept(tuning: &Tuning, needs: &Needs) -> Tuning {
    let mut tuning = tuning.clone();
    tuning.opt_options.push("-disable-loop-idiom-hashrecognize".into());
    tuning.opt_options.extend(needs.whole_steps.then(|| "-tram-keep-steps".into()));
    tuning
}

/// Compares two translations of one program.
pub(crate) fn keeping_wins(kept: &Module, rewritten: &Module, target: &Target) -> bool {
    let [kept, rewritten] = [kept, rewritten].map(|module| tram_backend::estimate(module, target));
    log::debug!("the program is estimated at {kept:.0} cycles in its own shapes, and at {rewritten:.0} in LLVM's");
    kept < rewritten
}
