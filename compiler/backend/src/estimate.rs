//! A whole program's cycles by the cycle model, without scheduling it.

use tram_interface::Hooks;
use tram_ir::Module;
use tram_select::{BlockContext, Catalogue};
use tram_target::Target;

use crate::generate::CallGraph;
use crate::passes::simplify;

/// What a [prepared](crate::prepare) module should take once its compound operations are selected. Blocks and calls
/// count by their estimated frequencies, so the figure serves only to compare two translations of one program.
pub fn estimate(module: &Module, target: &Target) -> f32 {
    let mut module = module.clone();
    tram_select::run(&mut module, target, &Hooks::default());
    module.functions_mut().for_each(|function| simplify::run(function, target));

    let (calls, catalogue) = (CallGraph::new(&module), Catalogue::new(target));
    let mut total = 0.0;
    for (symbol, function) in module.functions() {
        let runs = calls.groups[calls.group_of(Some(symbol))].frequency;
        for (id, context) in BlockContext::of_all(function, &catalogue) {
            let block = &function.blocks[id];
            // No block is shorter than the branch that ends it.
            let least = if block.end.edges().len() > 1 { target.control.delay_slots as f32 + 1.0 } else { 0.0 };
            total += runs * block.frequency * tram_select::estimate(target, &block.insts, &context).cycles.max(least);
        }
    }
    total
}
