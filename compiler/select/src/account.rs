//! How often each compound operation was chosen, or why it never was.

use std::collections::BTreeMap;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use tram_ir::Module;
use tram_osal::{OpId, Opset, Primitive};
use tram_target::{Effects, Meaning, Target};

use crate::accumulate::only_accumulates;
use crate::cover::Decision;
use crate::expression::with_stores;
use crate::reason::{Ineligible, Obstacle, Reason};

/// Whether any C code could ever be compiled to an operation without its macro, whatever the machine.
pub fn can_choose(opset: &Opset, op: OpId) -> Result<(), Ineligible> {
    let operation = opset.derived(op);
    let flat = opset.flatten(op).map_err(|error| Ineligible::Undefined(error.to_string()))?;
    if operation.flags.control_flow {
        return Err(Ineligible::ControlFlow);
    }
    if operation.operands().any(|operand| operand.element_width > u64::BITS) {
        return Err(Ineligible::WideOperand);
    }
    if flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::PluginCall(_))) {
        return Err(Ineligible::Plugin);
    }
    match with_stores(&flat).filter(|flat| !Effects::of(operation, Some(flat)).stateful) {
        None if only_accumulates(&flat) => Ok(()),
        None => Err(Ineligible::SideEffects),
        Some(flat) if flat.nodes.iter().all(|node| node.operands.is_empty()) => Err(Ineligible::Trivial),
        Some(_) => Ok(()),
    }
}

/// What selection decided. The default is that of a compilation in which it did not run.
#[derive(Default)]
pub struct Account {
    /// For each operation, the match that came closest to being in the program.
    closest: FxHashMap<OpId, Decision>,
    unproved: FxHashSet<OpId>,
    was_searched: bool,
}

/// The operations of a machine that do more than one primitive, by name. It prints as nothing if there are none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OperationUses(pub Vec<OperationUse>);

/// What a compilation made of one compound operation.
#[derive(Clone, Debug, PartialEq)]
pub struct OperationUse {
    /// The operation.
    pub name: String,
    /// How many instructions of the program are this operation, or why none is.
    pub places: Result<usize, Reason>,
}

impl Account {
    pub(crate) fn note(&mut self, decision: &Decision) {
        let rank = |it: &Decision| (it.obstacle == Some(Obstacle::Interface), !it.is_degenerate, it.gain);
        let closest = self.closest.entry(decision.op).or_insert(*decision);
        if rank(decision) > rank(closest) {
            *closest = *decision;
        }
    }

    /// Records that the whole program has been searched, and for which operations a proof was given up.
    pub(crate) fn close(&mut self, unproved: impl Iterator<Item = OpId>) {
        self.was_searched = true;
        self.unproved.extend(unproved);
    }

    /// `module` is the program after selection, without its dead code.
    pub fn report(&self, target: &Target, module: &Module) -> OperationUses {
        let mut counts: FxHashMap<OpId, usize> = FxHashMap::default();
        let insts = module.functions().flat_map(|(_, function)| function.insts());
        for op in insts.filter_map(|inst| inst.op.operation()) {
            *counts.entry(op).or_default() += 1;
        }

        let mut rows = BTreeMap::new();
        let mut add = |op, places| {
            let operation = target.opset.derived(op);
            if !operation.flags.control_flow {
                rows.insert(operation.name.clone(), places);
            }
        };
        for rejected in target.rejected.iter().filter(|it| !target.operations.contains_key(&it.op)) {
            add(rejected.op, Err(Reason::Unusable(rejected.reason.diagnostic.message.clone())));
        }
        for (&op, _) in target.operations.iter().filter(|(_, operation)| operation.meaning == Meaning::Other) {
            // Why a vector operation found no use is for the vectoriser to say.
            if counts.contains_key(&op) || target.opset.operation(op).operands().all(|it| it.element_count <= 1) {
                add(op, counts.get(&op).copied().ok_or_else(|| self.reason(target, module, op)));
            }
        }
        OperationUses(rows.into_iter().map(|(name, places)| OperationUse { name, places }).collect())
    }

    fn reason(&self, target: &Target, module: &Module, op: OpId) -> Reason {
        if let Err(cause) = can_choose(target.opset, op) {
            return Reason::Ineligible(cause);
        }
        let operation = &target.operations[&op];
        match self.closest.get(&op) {
            Some(&Decision { obstacle, line, is_degenerate, .. }) => {
                // A match that was taken and is not in the program was in a form of its block that lost.
                let obstacle = obstacle.unwrap_or(Obstacle::Block);
                let file = module.files.get(line.file as usize).filter(|_| line.line > 0);
                Reason::Declined {
                    obstacle,
                    place: file.map(|file| (file.clone(), line.line)),
                    is_special_case: is_degenerate
                        && !matches!(obstacle, Obstacle::Interface | Obstacle::UnusedResults),
                }
            }
            None if !self.was_searched => Reason::NotSearched,
            None if self.unproved.contains(&op) => Reason::Unproved,
            None if !operation.is_whole => Reason::NarrowPorts,
            None if operation.automatic(target.data_space) == 0 => Reason::OtherSpace,
            None => Reason::NoMatch,
        }
    }
}

impl fmt::Display for OperationUses {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(width) = self.0.iter().map(|row| row.name.len()).max() else { return Ok(()) };
        writeln!(f, "Compound operations")?;
        self.0.iter().try_for_each(|OperationUse { name, places }| match places {
            Ok(1) => writeln!(f, "  {name:width$}  in 1 place"),
            Ok(count) => writeln!(f, "  {name:width$}  in {count} places"),
            Err(reason) => writeln!(f, "  {name:width$}  never chosen: {reason}"),
        })
    }
}
