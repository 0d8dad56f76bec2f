//! What an operation does besides computing, whether or not its file says so.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dag::Function;
use crate::{BinaryOp, DagNode, Flags, Flat, NodeId, OpId, Operation, Opset, Origin, Primitive};

impl Opset {
    /// Works out [`Opset::derived`].
    pub(crate) fn derive(&self, id: OpId) -> Operation {
        let mut operation = self.operation(id).clone();
        operation.inputs.iter_mut().for_each(|input| input.can_swap.clear());
        for part in self.parts(id) {
            let declared = self.operation(part);
            let is_opaque = self.defining_dag(part).is_none();
            operation.flags.include(declared.flags);
            operation.flags.side_effects |= is_opaque;
            if part != id {
                operation.affects.extend(declared.affects.iter().chain(is_opaque.then_some(&declared.name)).cloned());
                operation.affected_by.extend(declared.affected_by.iter().cloned());
            }
        }
        if let Ok(flat) = self.flatten(id) {
            operation.flags.include(flat.flags());
            let sharers = flat.storage().into_iter().flat_map(|storage| self.sharers(storage.name()));
            operation.affects.extend(sharers.filter(|&&other| other != id).map(|&it| self.operation(it).name.clone()));
            // What a plugin takes for an address is known only from its file.
            if !flat.nodes.iter().any(|node| matches!(node.primitive, Primitive::PluginCall(_))) {
                for (index, input) in operation.inputs.iter_mut().enumerate() {
                    let units = units_accessed(&flat, index);
                    (input.is_address, input.memory_units) = (units.is_some(), units.unwrap_or(0));
                }
            }
        }
        for names in [&mut operation.affects, &mut operation.affected_by] {
            let mut seen = FxHashSet::default();
            names.retain(|name| seen.insert(name.clone()));
        }
        operation
    }

    /// Works out [`Opset::sharers`].
    pub(crate) fn find_sharers(&self) -> FxHashMap<&'static str, Vec<OpId>> {
        let mut sharers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let has_state = |id| {
            let dag = self.defining_dag(id).and_then(|index| self.dag(id, index).ok());
            let is_state = |node: &DagNode| matches!(node.function(), Some(Function::Read(_) | Function::Write(_)));
            dag.is_some_and(|dag| dag.graph().node_weights().any(is_state))
        };
        // No shipped operation declares state, so one can use it only by calling a name that a file has taken over.
        let overrides = |id: OpId| self.origin_of(id) != Origin::Shipped && self.parts(id).into_iter().any(has_state);
        let is_any_changed = Opset::shipped().all_ids().any(overrides);
        for id in self.all_ids().filter(|&id| is_any_changed || self.origin_of(id) != Origin::Shipped) {
            if let Some(flat) = self.parts(id).into_iter().any(has_state).then(|| self.flatten(id).ok()).flatten() {
                flat.storage().into_iter().for_each(|storage| sharers.entry(storage.name()).or_default().push(id));
            }
        }
        sharers
    }

    /// Whether the operation is a shipped one that no file changes, in itself or in what its definition calls.
    pub fn is_as_shipped(&self, id: OpId) -> bool {
        self.parts(id).into_iter().all(|part| self.origin_of(part) == Origin::Shipped && self.doubt(part).is_none())
    }

    /// The operation, and all that its definition calls at any depth.
    pub(crate) fn parts(&self, id: OpId) -> Vec<OpId> {
        let (mut parts, mut seen, mut next) = (vec![id], FxHashSet::from_iter([id]), 0);
        while let Some(&part) = parts.get(next) {
            if let Some(dag) = self.defining_dag(part).and_then(|index| self.dag(part, index).ok()) {
                parts.extend(dag.calls().filter(|&callee| seen.insert(callee)));
            }
            next += 1;
        }
        parts
    }
}

impl Flat {
    /// Whether it writes to the instruction memory.
    pub fn writes_instructions(&self) -> bool {
        self.nodes.iter().any(|node| node.primitive == Primitive::WriteInstruction)
    }

    /// The flags that its primitives call for.
    pub(crate) fn flags(&self) -> Flags {
        let mut flags = Flags::default();
        for node in &self.nodes {
            match node.primitive {
                Primitive::Load(_) => flags.reads_memory = true,
                Primitive::Store(_) => flags.writes_memory = true,
                Primitive::Jump { link: true } => (flags.control_flow, flags.is_call) = (true, true),
                Primitive::Jump { link: false } => (flags.control_flow, flags.is_branch) = (true, true),
                Primitive::HardwareLoop => flags.control_flow = true,
                Primitive::Require => flags.trap = true,
                primitive if primitive.is_division() => {
                    flags.trap |= !matches!(self.nodes[node.operands[1]].primitive, Primitive::Constant(1..));
                }
                // What only reads a clock or state must stay in its place too.
                primitive => flags.side_effects |= !primitive.is_pure(),
            }
        }
        flags
    }
}

/// How many addressable units are accessed from an input on, if that input is an address and nothing else.
///
/// A compiler sends only as many bits of an address as the memory needs. So the input must itself be accessed, which
/// puts it within the memory, and may otherwise only be the base of accesses at fixed offsets.
fn units_accessed(flat: &Flat, input: usize) -> Option<u32> {
    let base = flat.nodes.position(|node| node.primitive == Primitive::Input(input))?;
    let (mut is_accessed, mut units) = (false, 0);
    let mut pending: Vec<(NodeId, u32)> = vec![(base, 0)];
    while let Some((address, offset)) = pending.pop() {
        if flat.outputs.contains(&address) {
            return None;
        }
        for (id, user) in flat.nodes.iter_enumerated().filter(|(_, user)| user.operands.contains(&address)) {
            let second = user.operands.get(1).map(|&operand| flat.nodes[operand].primitive);
            match (user.primitive, second) {
                (Primitive::Load(access) | Primitive::Store(access), _) if user.operands.get(1) != Some(&address) => {
                    is_accessed |= offset == 0;
                    units = units.max(offset.checked_add(access.maus)?);
                }
                (Primitive::Binary(BinaryOp::Add), Some(Primitive::Constant(step))) => {
                    pending.push((id, offset.checked_add(u16::try_from(step).ok()?.into())?));
                }
                (Primitive::Truncate, _) if user.width == 32 => pending.push((id, offset)),
                _ => return None,
            }
        }
    }
    is_accessed.then_some(units)
}
