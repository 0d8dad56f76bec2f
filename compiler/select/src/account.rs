//! Why an operation was never chosen.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_osal::{OpId, Opset};

use super::expression::with_stores;
use tram_ir::{Line, Module};
use tram_target::{Effects, Meaning, Target};

/// What kept one match out of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    NoFewerMoves,
    SharedTemporaries,
    SharedLoad,
    UnusedResults,
    BusyUnit,
    Latency,
    Order,
    Overlap,
    /// It was taken, but the block as a whole did better in another form.
    Block,
    Interface,
}

/// Whether the interface declined a match, whether it is in earnest, and what it would gain.
type Rank = (bool, bool, f32);

/// For each operation, the match that came closest.
#[derive(Default)]
pub struct Account {
    closest: FxHashMap<OpId, (Rank, Obstacle, Line)>,
    pub(super) unproved: FxHashSet<OpId>,
    pub(super) was_searched: bool,
}

/// Why no C code could ever be compiled to an operation without its macro, whatever the machine.
pub fn can_choose(opset: &Opset, op: OpId) -> Result<(), String> {
    let (operation, flat) = (opset.derived(op), opset.flatten(op).map_err(|error| error.to_string())?);
    let has_plugin = flat.nodes.iter().any(|node| matches!(node.primitive, tram_osal::Primitive::PluginCall(_)));
    let reason = match with_stores(&flat) {
        _ if operation.flags.control_flow => "it changes the flow of control",
        _ if operation.operands().any(|operand| operand.width() > 32) => "it has an operand wider than 32 bits",
        _ if has_plugin => "it is defined by a plugin, which the compiler cannot see into; give it a DAG",
        Some(flat) if !Effects::of(operation, Some(&flat)).stateful => {
            let leaves = |node: &tram_osal::Node| node.operands.is_empty();
            if !flat.nodes.iter().all(leaves) {
                return Ok(());
            }
            "it computes nothing"
        }
        _ => "it has state or side effects",
    };
    Err(reason.into())
}

impl Account {
    pub(super) fn note(&mut self, op: OpId, obstacle: Obstacle, (is_in_earnest, gain): (bool, f32), line: Line) {
        let rank = (obstacle == Obstacle::Interface, is_in_earnest, gain);
        let closest = self.closest.entry(op).or_insert((rank, obstacle, line));
        if rank > closest.0 {
            *closest = (rank, obstacle, line);
        }
    }

    /// The report's section on the operations that do more than one primitive, if the machine has any.
    pub fn report(&self, target: &Target, module: &Module) -> Option<String> {
        let mut counts: FxHashMap<OpId, usize> = FxHashMap::default();
        let insts = module.functions().flat_map(|(_, function)| function.insts());
        insts.filter_map(|inst| inst.op.operation()).for_each(|op| *counts.entry(op).or_default() += 1);
        let rejected = target.rejected.iter().map(|it| (it.op, Err(it.reason.diagnostic.message.clone())));
        let offered = target.operations.iter().filter(|(_, operation)| operation.meaning == Meaning::Other);
        let offered = offered.map(|(&op, _)| (op, counts.get(&op).ok_or_else(|| self.reason(target, module, op))));
        let all = rejected.filter(|(op, _)| !target.operations.contains_key(op)).chain(offered);
        let operations = all.map(|(op, outcome)| (target.opset.derived(op), outcome));
        let rows: BTreeMap<_, _> =
            operations.filter(|(it, _)| !it.flags.control_flow).map(|(it, outcome)| (&it.name, outcome)).collect();
        let width = rows.keys().map(|name| name.len()).max()?;
        let lines = rows.iter().map(|(name, outcome)| match outcome {
            Ok(1) => format!("  {name:width$}  in 1 place\n"),
            Ok(count) => format!("  {name:width$}  in {count} places\n"),
            Err(reason) => format!("  {name:width$}  never chosen: {reason}\n"),
        });
        Some(format!("Compound operations\n{}", lines.collect::<String>()))
    }

    fn reason(&self, target: &Target, module: &Module, op: OpId) -> String {
        let operation = &target.operations[&op];
        if let Err(reason) = can_choose(target.opset, op) {
            return reason;
        }
        let Some(&((_, is_in_earnest, _), obstacle, line)) = self.closest.get(&op) else {
            let reason = if !self.was_searched {
                "LLVM did not select it, and the pass `fuse` did not run"
            } else if self.unproved.contains(&op) {
                "some code seems to compute what it does, but that was too hard to prove; write its DAG as the C is"
            } else if !operation.is_whole {
                "its ports are narrower than a word, and no code is known to need only those bits"
            } else if operation.automatic(target.data_space) == 0 {
                "no code computes what it does on data in its unit's address space"
            } else {
                "no code within one basic block computes what it does"
            };
            return reason.into();
        };
        let place = match module.files.get(line.file as usize) {
            Some(file) if line.line > 0 => format!("at {file}:{}", line.line),
            _ => "in the program".into(),
        };
        let cause = match obstacle {
            Obstacle::NoFewerMoves => "it takes no fewer moves than the operations that it would replace",
            Obstacle::SharedTemporaries => "other code needs its intermediate values, so nothing would be saved",
            Obstacle::SharedLoad => "other code needs the value that it would load",
            Obstacle::UnusedResults => "only some of its results are needed",
            Obstacle::BusyUnit => "its unit would be busier than what it relieves",
            Obstacle::Latency => &format!("its latency of {} would lengthen a critical path", operation.latency),
            Obstacle::Order => "other code must run between its parts",
            Obstacle::Overlap => "another operation covers the same code better",
            Obstacle::Block => "the block as a whole is quicker in another form",
            Obstacle::Interface => "the target interface declined it",
        };
        match is_in_earnest || matches!(obstacle, Obstacle::Interface | Obstacle::UnusedResults) {
            true => format!("it matches {place}, but {cause}"),
            false => format!("it matches only as a special case, as {place}, where {cause}"),
        }
    }
}
