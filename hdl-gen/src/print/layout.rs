//! What is printed of a module, and under which names. Logic and registers that reach no port are left out.
//!
//! A net has a name if it is read twice, means something by itself, or would make an expression too long. Any other is
//! a part of its reader's expression.

use index_vec::{IndexVec, index_vec};
use tram_osal::Table;

use crate::netlist::{Gate, Net};
use crate::rtl::{Connection, Driver, Module, Names, Register, SignalId, Type, Write};

/// An expression holds at most this many gates before a part of it gets a name.
const LARGEST_EXPRESSION: usize = 6;

/// What one section of the module holds.
#[derive(Default)]
pub(super) struct Contents {
    /// The named nets, each after its operands.
    pub nets: Vec<Net>,
    /// The signals that are only another name for a value.
    pub assignments: Vec<(SignalId, Net)>,
    pub registers: Vec<(SignalId, Register)>,
    pub megahertz: Vec<SignalId>,
    pub memories: Vec<usize>,
    pub instances: Vec<usize>,
}

impl Contents {
    pub fn is_empty(&self) -> bool {
        self.nets.is_empty()
            && self.assignments.is_empty()
            && self.megahertz.is_empty()
            && self.instances.is_empty()
            && !self.is_clocked()
    }

    pub fn is_clocked(&self) -> bool {
        !self.registers.is_empty() || !self.memories.is_empty()
    }
}

/// Something that happens at the clock's edge.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// To the memory at this place.
    Write(usize, Write),
    Load(SignalId, Net),
    Clear(SignalId),
}

pub(super) struct Layout<'a> {
    pub module: &'a Module,
    pub scope: Names,
    /// None for a signal that is left out.
    signals: IndexVec<SignalId, Option<String>>,
    pub nets: IndexVec<Net, Option<String>>,
    /// Whether a net is computed straight into a signal, whose name it has.
    pub is_signal: IndexVec<Net, bool>,
    /// Whether anything reads a net but the named nets of its own section.
    pub escapes: IndexVec<Net, bool>,
    pub is_live: IndexVec<Net, bool>,
    pub memories: Vec<String>,
    /// The constant tables that are read.
    pub tables: Vec<(Table, String)>,
    pub labels: Vec<String>,
    /// The name and the width of each opcode that is tested.
    pub opcodes: Vec<Option<(String, u32)>>,
    pub sections: Vec<Contents>,
}

impl<'a> Layout<'a> {
    pub fn new(module: &'a Module) -> Self {
        let (nodes, scope) = (&module.netlist.nodes, Names::of_module());
        let Liveness { nets: is_live, signals: live_signals, memories: live_memories, roots } = Liveness::of(module);
        module.pins().for_each(|pin| scope.claim(&pin.formal));
        // A component is declared under its module's name.
        module.instances.iter().for_each(|instance| scope.claim(&instance.module));
        let labels = module.instances.iter().map(|instance| scope.fresh(&instance.label)).collect();
        let signals = module.signals.iter().zip(live_signals).map(|(signal, is_live)| match signal.is_port {
            true => Some(signal.name.clone()),
            false => is_live.then(|| scope.fresh(&signal.name)),
        });
        let signals: IndexVec<SignalId, _> = signals.collect();
        let memories = module.memories.iter().map(|memory| scope.fresh(&memory.name)).collect();

        let mut readers: IndexVec<Net, usize> = index_vec![0; nodes.len()];
        let mut is_sliced: IndexVec<Net, bool> = index_vec![false; nodes.len()];
        roots.iter().for_each(|&net| readers[net] += 1);
        let live = || nodes.iter_enumerated().filter(|&(net, _)| is_live[net]);
        for (_, node) in live() {
            for &operand in &node.operands {
                readers[operand] += 1;
                is_sliced[operand] |=
                    matches!(node.gate, Gate::Slice(_) | Gate::SignExtend) && module.width(operand) > 1;
            }
        }

        let mut sections: Vec<_> = module.sections.iter().map(|_| Contents::default()).collect();
        let mut nets: IndexVec<Net, Option<String>> = index_vec![None; nodes.len()];
        let mut is_signal: IndexVec<Net, bool> = index_vec![false; nodes.len()];
        for (id, signal) in module.signals.iter_enumerated().filter(|&(id, _)| signals[id].is_some()) {
            let contents = &mut sections[signal.section];
            match signal.driver {
                Driver::Logic(net)
                    if nets[net].is_none()
                        && !nodes[net].operands.is_empty()
                        && signal.ty == Type::of_width(nodes[net].width) =>
                {
                    (nets[net], is_signal[net]) = (signals[id].clone(), true);
                }
                Driver::Logic(net) => contents.assignments.push((id, net)),
                Driver::Register(register) => contents.registers.push((id, register)),
                Driver::ClockMegahertz => contents.megahertz.push(id),
                Driver::Elsewhere => {}
            }
        }
        for (index, memory) in module.memories.iter().enumerate().filter(|&(index, _)| live_memories[index]) {
            sections[memory.section].memories.push(index);
        }
        module.instances.iter().enumerate().for_each(|(index, it)| sections[it.section].instances.push(index));

        let mut sizes: IndexVec<Net, usize> = index_vec![0; nodes.len()];
        let mut opcodes = vec![None; module.opcodes.len()];
        let mut tables: Vec<(Table, String)> = Vec::new();
        for (net, node) in live() {
            let (size, label) =
                (1 + node.operands.iter().map(|&it| sizes[it]).sum::<usize>(), module.netlist.labels[net].as_deref());
            let is_named = match node.gate {
                Gate::Constant(_) => false,
                // VHDL cannot slice a conversion.
                Gate::Input(id) => is_sliced[net] && matches!(module.signals[id].ty, Type::Word(_)),
                // Within an unsigned expression, Verilog would take a signed product's operands as unsigned.
                Gate::Choose | Gate::SignedMultiply => true,
                Gate::AndOr if node.operands.len() > 2 => true,
                Gate::Slice(_) => is_sliced[net],
                Gate::Not if size == 1 => is_sliced[net],
                Gate::IsOpcode(_) => readers[net] > 1,
                _ => is_sliced[net] || readers[net] > 1 || label.is_some() || size > LARGEST_EXPRESSION,
            };
            if let Gate::IsOpcode(opcode) = node.gate {
                opcodes[opcode]
                    .get_or_insert_with(|| (scope.fresh(&module.opcodes[opcode]), module.width(node.operands[0])));
            }
            if let Gate::Lookup(table) = node.gate
                && tables.iter().all(|known| known.0 != table)
            {
                tables.push((table, scope.fresh("rom")));
            }
            if is_named && nets[net].is_none() {
                nets[net] = Some(match node.gate {
                    Gate::Input(id) => scope.fresh(&format!("{}_bits", module.signals[id].name)),
                    gate => scope.fresh(label.unwrap_or(gate.noun())),
                });
            }
            match nets[net] {
                Some(_) => sections[module.section_of(net)].nets.push(net),
                None if matches!(node.gate, Gate::Input(_) | Gate::Constant(_) | Gate::Slice(_)) => {}
                None => sizes[net] = size,
            }
        }

        let mut escapes = is_signal.clone();
        roots.iter().for_each(|&net| escapes[net] = true);
        for (net, node) in nodes.iter_enumerated().rev().filter(|&(net, _)| is_live[net]) {
            let is_elsewhere = nets[net].is_none() && escapes[net];
            for &operand in &node.operands {
                escapes[operand] |= is_elsewhere || module.section_of(operand) != module.section_of(net);
            }
        }
        Self { module, scope, signals, nets, is_signal, escapes, is_live, memories, tables, labels, opcodes, sections }
    }

    pub fn signal(&self, id: impl Into<SignalId>) -> &str {
        self.signals[id.into()].as_deref().expect("a signal that is used is live")
    }

    /// The signals that the module declares.
    pub fn own_signals(&self) -> impl Iterator<Item = SignalId> {
        self.signals.indices().filter(|&id| self.signals[id].is_some() && !self.module.signals[id].is_port)
    }

    /// What a section does at the clock's edge, in runs with one condition or none. Of two steps the later counts.
    pub fn clocked(&self, contents: &Contents) -> Vec<(Option<Net>, Vec<Step>)> {
        let writes = |&memory: &usize| {
            self.module.memories[memory].writes.iter().map(move |&it| (it.enable, Step::Write(memory, it)))
        };
        let by_condition = |step: fn(SignalId, Register) -> (Net, Step)| {
            let mut steps: Vec<_> = contents.registers.iter().map(|&(id, register)| step(id, register)).collect();
            steps.sort_by_key(|step| step.0);
            steps
        };
        let mut steps: Vec<_> = contents.memories.iter().flat_map(writes).collect();
        steps.extend(by_condition(|id, register| (register.enable, Step::Load(id, register.next))));
        steps.extend(by_condition(|id, register| (register.clear, Step::Clear(id))));
        steps.retain(|step| !self.is_constant(step.0, 0));
        let run = |run: &[(Net, Step)]| {
            (Some(run[0].0).filter(|&it| !self.is_constant(it, 1)), run.iter().map(|it| it.1).collect())
        };
        steps.chunk_by(|a, b| a.0 == b.0).map(run).collect()
    }

    pub fn opcode(&self, opcode: usize) -> &str {
        &self.opcodes[opcode].as_ref().expect("it is tested").0
    }

    pub fn table(&self, table: Table) -> &str {
        &self.tables.iter().find(|known| known.0 == table).expect("it is read").1
    }

    pub fn is_constant(&self, net: Net, value: u128) -> bool {
        self.module.netlist.constant(net) == Some(value)
    }
}

/// What the ports and the instances depend on.
struct Liveness {
    nets: IndexVec<Net, bool>,
    signals: IndexVec<SignalId, bool>,
    memories: Vec<bool>,
    /// The nets that signals, memories and instances read.
    roots: Vec<Net>,
}

impl Liveness {
    fn of(module: &Module) -> Self {
        let mut live = Self {
            nets: index_vec![false; module.netlist.nodes.len()],
            signals: index_vec![false; module.signals.len()],
            memories: vec![false; module.memories.len()],
            roots: Vec::new(),
        };
        module.ports.iter().for_each(|&(_, id)| live.reach(module, id));
        for (_, connection) in module.instances.iter().flat_map(|instance| &instance.connections) {
            match *connection {
                Connection::In(net) => live.roots.push(net),
                Connection::Out(id) => live.reach(module, id),
                Connection::Open => {}
            }
        }
        let (mut stack, mut next_root) = (Vec::new(), 0);
        while let Some(&root) = live.roots.get(next_root) {
            next_root += 1;
            stack.push(root);
            while let Some(net) = stack.pop() {
                if std::mem::replace(&mut live.nets[net], true) {
                    continue;
                }
                let node = &module.netlist.nodes[net];
                stack.extend(&node.operands);
                match node.gate {
                    Gate::Input(id) => live.reach(module, id.into()),
                    Gate::Read(memory) if !std::mem::replace(&mut live.memories[memory], true) => {
                        live.roots.extend(
                            module.memories[memory].writes.iter().flat_map(|it| [it.enable, it.address, it.data]),
                        );
                    }
                    _ => {}
                }
            }
        }
        // Registers that share a control are printed under one test of it.
        let controls = module.signals.iter().zip(&live.signals).filter_map(|(signal, &is_live)| match signal.driver {
            Driver::Register(Register { enable, clear, .. }) if is_live => Some([enable, clear]),
            _ => None,
        });
        let controls: rustc_hash::FxHashSet<_> = controls.flatten().collect();
        let mut seen = rustc_hash::FxHashSet::default();
        live.roots.retain(|net| !controls.contains(net) || seen.insert(*net));
        live
    }

    fn reach(&mut self, module: &Module, id: SignalId) {
        if std::mem::replace(&mut self.signals[id], true) {
            return;
        }
        match module.signals[id].driver {
            Driver::Logic(net) => self.roots.push(net),
            Driver::Register(Register { next, enable, clear }) => self.roots.extend([next, enable, clear]),
            Driver::Elsewhere | Driver::ClockMegahertz => {}
        }
    }
}
