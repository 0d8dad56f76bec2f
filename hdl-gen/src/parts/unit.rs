//! A function unit, or the control unit: its [datapath](crate::datapath) with the registers of stages and ports.
//!
//! `valid_sN` says that stage N holds an operation. A stage's registers load only then, and need no reset. The register
//! that carries `x` into stage 2 is `x_s2`.

use std::cell::RefCell;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use tram_adf::{Direction, Part, PortId, Unit, UnitId};
use tram_osal::{StateRegister, Storage};
use tram_program::encoding::Terminal;

use super::{CORE_RESET, Clocking, Generator, Role, wire_type};
use crate::datapath::{Datapath, Input, Register, UnitPlan, Update, Wire, entry_name};
use crate::netlist::{Bits, Gate, Net};
use crate::rtl::{Module, ModuleBuilder, Pin};

impl Generator<'_> {
    pub fn unit(&self, id: UnitId) -> Module {
        let (unit, plan) = (&self.machine.units[id], &self.processor.units[id]);
        let name = self.names.of(Part::Unit(id), &["fu", &unit.name]);
        let module = ModuleBuilder::new(name, summary(unit, plan), Some(Part::Unit(id)));
        module.name_opcodes(unit.operations.iter().map(|it| format!("OP_{}", it.name.to_uppercase())).collect());
        let clocking = Clocking::of(&module, CORE_RESET);
        for (port, role) in plan.ports.iter_enumerated() {
            for (direction, present) in [(Direction::Input, role.written), (Direction::Output, role.read)] {
                self.port_pins(Terminal::Unit(id, port), direction)
                    .filter(|_| present)
                    .for_each(|pin| _ = module.port(&pin));
            }
        }
        UnitBuilder::new(self, id, &module, clocking).build();
        module.finish()
    }
}

fn summary(unit: &Unit, plan: &UnitPlan) -> String {
    let timed = plan.behaviours.iter().map(|behaviour| {
        let latencies: Vec<_> = behaviour.outputs.iter().map(|output| output.latency.to_string()).collect();
        if latencies.is_empty() {
            behaviour.name.clone()
        } else {
            format!("{} ({})", behaviour.name, latencies.join(", "))
        }
    });
    format!("Unit {}. Operations, with their latencies: {}.", unit.name, timed.collect::<Vec<_>>().join(", "))
}

struct UnitBuilder<'m> {
    generator: &'m Generator<'m>,
    id: UnitId,
    unit: &'m Unit,
    plan: &'m UnitPlan,
    datapath: &'m Datapath,
    module: &'m ModuleBuilder,
    clocking: Clocking<'m>,
    /// What each port holds before this cycle's moves.
    held: IndexVec<PortId, Bits<'m>>,
    state: FxHashMap<StateRegister, Bits<'m>>,
    /// The entries of declared state that are both read and written. Any other is never seen to leave zero.
    entries: FxHashMap<(Storage, usize), Bits<'m>>,
    wires: Vec<(Wire, Bits<'m>)>,
    loops: Vec<Vec<Bits<'m>>>,
    valid: Vec<Bits<'m>>,
    /// The [flag](Self::flag) that each net loads.
    flags: RefCell<FxHashMap<Net, Bits<'m>>>,
    /// Each net of the datapath, in each stage that has it, and what its registers are called.
    values: FxHashMap<(Net, u32), Bits<'m>>,
    stems: IndexVec<Net, String>,
}

impl<'m> UnitBuilder<'m> {
    /// Declares every signal that the logic reads.
    fn new(generator: &'m Generator<'m>, id: UnitId, module: &'m ModuleBuilder, clocking: Clocking<'m>) -> Self {
        let (unit, plan) = (&generator.machine.units[id], &generator.processor.units[id]);
        let (datapath, pin) =
            (&plan.datapath, |port, role| module.port(&generator.port_pin(Terminal::Unit(id, port), role)));
        let held = unit.ports.iter_enumerated().map(|(port, it)| match plan.ports[port].read {
            true => pin(port, Role::Data(Direction::Output)),
            false => module.signal(format!("{}_reg", it.name), it.width),
        });
        let wire = |(wire, width): (Wire, u32)| match wire.plugin() {
            Some(_) => {
                (wire, module.actual(&Pin::input(generator.names.of(None, &[&wire.name()]), wire_type(wire, width))))
            }
            None => (wire, module.port(&generator.wire_pin(id, wire, width))),
        };
        let loops = datapath.loops.iter().map(|each| {
            let parts = each.start.iter().zip(each.recurrence.state_names());
            parts.map(|(&net, name)| module.signal(format!("loop_{name}"), datapath.netlist.nodes[net].width)).collect()
        });
        let entries =
            datapath.storage_writes.iter().filter(|it| datapath.reads(Input::Entry(it.storage, it.entry))).map(|it| {
                (
                    (it.storage, it.entry),
                    module.signal(format!("{}_reg", entry_name(it.storage, it.entry)), it.storage.width()),
                )
            });
        Self {
            generator,
            id,
            unit,
            plan,
            datapath,
            module,
            clocking,
            held: held.collect(),
            state: datapath.state().map(|it| (it, module.signal(format!("{}_reg", it.name()), it.width()))).collect(),
            entries: entries.collect(),
            wires: datapath.wires().into_iter().map(wire).collect(),
            loops: loops.collect(),
            valid: vec![unit.trigger_port().map_or(module.bit(false), |port| pin(port, Role::Load))],
            flags: RefCell::default(),
            values: FxHashMap::default(),
            stems: index_vec![String::new(); datapath.netlist.nodes.len()],
        }
    }

    fn build(mut self) {
        let Self { module, datapath, clocking: Clocking { reset, running }, .. } = self;
        let last = datapath.last_stage();
        let (mut computed, mut carried) = (vec![Vec::new(); last as usize + 1], vec![Vec::new(); last as usize + 1]);
        for net in datapath.netlist.nodes.indices() {
            datapath.pipeline.stage[net].into_iter().for_each(|stage| computed[stage as usize].push(net));
            datapath.pipeline.registers(net).for_each(|stage| carried[stage as usize - 1].push(net));
        }
        for (stage, (computed, carried)) in (0..).zip(computed.into_iter().zip(carried)) {
            module.section(format!("Stage {stage}"));
            computed.into_iter().for_each(|net| self.compute(net, stage));
            self.outputs(stage);
            carried.into_iter().for_each(|net| self.carry(net, stage));
            if stage < last {
                let valid = self.valid[stage as usize];
                self.valid.push(module.register(format!("valid_s{}", stage + 1), valid, running, reset));
            }
        }
        self.run_loops();
        self.unit.ports.indices().for_each(|port| self.port_register(port));
        self.state_registers();
        self.storage_registers();
        self.generator.plugin_instances(module, datapath, &self.wires);
    }

    fn pin(&self, port: PortId, role: Role) -> Bits<'m> {
        self.module.port(&self.generator.port_pin(Terminal::Unit(self.id, port), role))
    }

    fn wire(&self, wanted: Wire) -> Bits<'m> {
        self.wires.iter().find(|(wire, _)| *wire == wanted).expect("the datapath lists its wires").1
    }

    fn value(&self, net: Net, stage: u32) -> Bits<'m> {
        match self.datapath.netlist.constant(net) {
            Some(value) => self.module.constant(value, self.datapath.netlist.nodes[net].width),
            None => self.values[&(net, stage)],
        }
    }

    /// Whether the stage holds an operation for which the bit is 1.
    fn happens(&self, bit: Net, stage: u32) -> Bits<'m> {
        self.valid[stage as usize] & self.value(bit, stage)
    }

    fn compute(&mut self, net: Net, stage: u32) {
        let (node, label) = (&self.datapath.netlist.nodes[net], &self.datapath.netlist.labels[net]);
        let (value, stem) = match node.gate {
            Gate::Input(input) => self.input(self.datapath.inputs[input].0),
            gate => {
                let operands: Vec<_> = node.operands.iter().map(|&operand| self.value(operand, stage)).collect();
                let value = self.module.copy(node, &operands);
                match (label, gate) {
                    (Some(label), _) => (value.named(label), label.clone()),
                    (None, Gate::Slice(low)) => (value, format!("{}_from_{low}", self.stems[node.operands[0]])),
                    (None, _) => (value, gate.noun().into()),
                }
            }
        };
        self.values.insert((net, stage), value.resize(node.width));
        self.stems[net] = stem;
    }

    /// Its value, and what to call it.
    fn input(&self, input: Input) -> (Bits<'m>, String) {
        let (module, trigger) = (self.module, self.unit.trigger_port());
        match input {
            Input::Opcode => {
                let port = trigger.expect("an operation is built only with a trigger");
                (self.pin(port, Role::Payload(Direction::Input)), "opcode".into())
            }
            Input::Operand(port) => {
                let (moved, name) = (self.pin(port, Role::Data(Direction::Input)), &self.unit.ports[port].name);
                let is_new = if Some(port) == trigger { module.bit(true) } else { self.pin(port, Role::Load) };
                (is_new.mux(moved, self.held[port]).named(name), name.clone())
            }
            Input::State(state) => (self.state[&state], state.name().into()),
            Input::Entry(storage, entry) => {
                let register = self.entries.get(&(storage, entry)).copied();
                (register.unwrap_or(module.constant(0, storage.width())), entry_name(storage, entry))
            }
            Input::Cycle => {
                let count = module.signal("cycle_count", 64);
                module.load(count, count + count.like(1), self.clocking.running, self.clocking.reset);
                (count, "cycle_count".into())
            }
            Input::ClockMegahertz => (module.clock_megahertz(), "megahertz".into()),
            Input::Wire(wire) => (self.wire(wire), wire.name()),
            Input::Loop(index, part) => {
                (self.loops[index][part], self.datapath.loops[index].recurrence.state_names()[part].into())
            }
        }
    }

    fn updates(&self, register: Register) -> impl Iterator<Item = &'m Update> + use<'m> {
        self.datapath.updates.iter().filter(move |update| update.register == register)
    }

    /// Takes a net from this stage into the next.
    fn carry(&mut self, net: Net, stage: u32) {
        let input = match self.datapath.netlist.nodes[net].gate {
            Gate::Input(input) if stage == 0 => Some(self.datapath.inputs[input].0),
            _ => None,
        };
        let value = match input {
            // In the cycle after the trigger, the port's own register still holds the operand.
            Some(Input::Operand(port)) if self.updates(Register::Port(port)).next().is_none() => self.held[port],
            _ => {
                let (name, enable) = (format!("{}_s{}", self.stems[net], stage + 1), self.valid[stage as usize]);
                self.module.register(
                    name,
                    self.value(net, stage),
                    enable & self.clocking.running,
                    self.module.bit(false),
                )
            }
        };
        self.values.insert((net, stage + 1), value.resize(self.datapath.netlist.nodes[net].width));
    }

    fn outputs(&self, stage: u32) {
        // What the stages hold at power-up must not leave the core. Jumps go to logic that is in reset too.
        let allowed = |wire: Wire| if wire.is_control() { self.module.bit(true) } else { !self.clocking.reset };
        for output in self.datapath.outputs.iter().filter(|output| output.stage == stage) {
            let value = match output.wire.is_strobe() {
                true => self.happens(output.value, stage) & self.clocking.running & allowed(output.wire),
                false => self.value(output.value, stage),
            };
            self.module.assign(self.wire(output.wire), value);
        }
    }

    /// A flag that is 1 while the stage holds an operation for which `when` is.
    fn flag(&self, name: String, when: Net, stage: u32) -> Bits<'m> {
        let Some(before) = stage.checked_sub(1) else { return self.happens(when, 0) };
        let next = self.happens(when, before);
        if next == self.valid[before as usize] {
            return self.valid[stage as usize];
        }
        let Clocking { reset, running } = self.clocking;
        *self.flags.borrow_mut().entry(next.net).or_insert_with(|| self.module.register(name, next, running, reset))
    }

    /// For each update: whether it happens now, and its value.
    fn terms(&self, updates: impl Iterator<Item = &'m Update>, width: u32) -> Vec<(Bits<'m>, Bits<'m>)> {
        let term = |it: &Update| {
            (self.flag(format!("takes_{}", it.name), it.when, it.stage), self.value(it.value, it.stage).resize(width))
        };
        updates.map(term).collect()
    }

    /// Whether any of these terms is selected, and the value if so.
    fn merged(&self, terms: &[(Bits<'m>, Bits<'m>)]) -> Option<(Bits<'m>, Bits<'m>)> {
        match *terms {
            [] => None,
            [only] => Some(only),
            [(_, first), ..] => {
                let any = self.module.any_of(terms.iter().map(|term| term.0));
                Some((any, self.module.and_or(terms, first.width).named("result")))
            }
        }
    }

    /// A result overrides a move to its port. A late result is ORed with the port's register, which is cleared for that
    /// cycle and then takes it over.
    fn port_register(&self, id: PortId) {
        let Self { module, clocking: Clocking { reset, running }, .. } = *self;
        let (port, role, held) = (&self.unit.ports[id], self.plan.ports[id], self.held[id]);
        let updates = || self.updates(Register::Port(id));
        let how = ": the OR of what is due now and of its register, which is zero then and takes that over. An \
            operation may set several terms, as an OR does those of AND and XOR.";
        module.section(format!("Port {}{}", port.name, if updates().any(|it| it.late) { how } else { "" }));
        let (late, early) = (|| updates().filter(|it| it.late), updates().filter(|it| !it.late));

        let mut cases = Vec::from_iter(self.merged(&self.terms(early, port.width)));
        cases.extend(role.written.then(|| (self.pin(id, Role::Load), self.pin(id, Role::Data(Direction::Input)))));
        if late().next().is_some() {
            let register = module.signal(format!("{}_reg", port.name), port.width);
            let mut terms = self.terms(late(), port.width);
            terms.push((module.bit(true), register));
            module.assign(held, module.and_or(&terms, port.width));
            let makes_way = module
                .any_of(late().map(|it| self.happens(it.when_any, it.stage - 1)))
                .named(format!("{}_due", port.name));
            return module.load(register, module.choose(&cases, held), running, reset | (makes_way & running));
        }
        let enable = module.any_of(cases.iter().map(|case| case.0));
        let Some((_, last)) = cases.pop() else { return module.assign(held, held.like(0)) };
        // No operation sees the trigger's register before it is written.
        let clear = if port.triggers && !role.read { module.bit(false) } else { reset };
        module.load(held, module.choose(&cases, last), enable & running, clear);
    }

    fn state_registers(&self) {
        let Self { module, clocking: Clocking { reset, running }, .. } = *self;
        for state in self.datapath.state() {
            module.section(format!("State: {}", state.name()));
            let register = self.state[&state];
            match self.merged(&self.terms(self.updates(Register::State(state)), state.width())) {
                // A request lasts for one cycle, and so through the stall that answers it.
                Some((any, value)) if state.is_request() => module.load(register, any & value, running, reset),
                Some((any, value)) => module.load(register, value, any & running, reset),
                None => module.assign(register, register.like(0)),
            }
            if state.is_output() {
                module.assign(self.wire(Wire::Board(state)), register);
            }
        }
    }

    fn storage_registers(&self) {
        let Self { module, datapath, clocking: Clocking { reset, running }, .. } = *self;
        let stage = datapath.storage_stage;
        for writes in datapath.storage_writes.chunk_by(|a, b| a.storage == b.storage) {
            module.section(format!("State: {}, which stage {stage} reads and writes", writes[0].storage));
            for write in writes {
                let Some(&register) = self.entries.get(&(write.storage, write.entry)) else { continue };
                module.load(register, self.value(write.value, stage), self.happens(write.when, stage) & running, reset);
            }
        }
    }

    fn run_loops(&self) {
        let module = self.module;
        for (each, state) in self.datapath.loops.iter().zip(&self.loops) {
            module.section(format!("A loop of {} cycles, which starts after stage {}", each.cycles, each.stage));
            let starts = self.flag("loop_starts".into(), each.when, each.stage);
            let ends = self.flag("loop_ends".into(), each.when, each.stage + each.cycles);
            let (busy, Clocking { reset, running }) = (module.signal("loop_busy", 1), self.clocking);
            module.load(busy, starts | (busy & !ends), running, reset);
            let enable = (starts | busy) & running;
            for ((&part, next), &start) in state.iter().zip(each.recurrence.steps(state, each.steps)).zip(&each.start) {
                let start = self.value(start, each.stage);
                match next == part {
                    true => module.load(part, start, starts & running, module.bit(false)),
                    false => module.load(part, starts.mux(start, next), enable, module.bit(false)),
                }
            }
        }
    }
}
