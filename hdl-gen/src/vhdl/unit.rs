//! The entity of a function unit, or of the control unit.
//!
//! `valid_sN` says that stage N holds an operation. A stage's registers load only then, and need no reset.

use std::collections::BTreeMap;

use tram_adf::{Direction, Part, PortId, Unit, UnitId};
use tram_program::encoding::Terminal;

use super::logic::{Logic, Source};
use super::names::{Names, identifier};
use super::plugin::{operation_names, plugin_pin, stages_generic};
use super::writer::{Writer, fragment};
use super::{File, Generator, HELPERS, Link, Pin, Role, Type, file_of};
use crate::datapath::{Input, Register, UnitPlan, Update, Wire, plugin_module};
use crate::netlist::Net;

impl Generator<'_> {
    pub(super) fn unit_pins(&self, unit: UnitId) -> Vec<Pin> {
        let plan = &self.processor.units[unit];
        let mut pins = Pin::globals("core_stall");
        for (port, role) in plan.ports.iter_enumerated() {
            for (direction, present) in [(Direction::Input, role.written), (Direction::Output, role.read)] {
                pins.extend(self.port_pins(Terminal::Unit(unit, port), direction).into_iter().filter(|_| present));
            }
        }
        let wires = plan.datapath.wires().into_iter().filter(|(wire, _)| wire.plugin().is_none());
        pins.extend(wires.map(|(wire, width)| self.wire_pin(unit, wire, width)));
        pins
    }

    pub(super) fn wire_pin(&self, unit: UnitId, wire: Wire, width: u32) -> Pin {
        let (output, ty) = (!wire.is_input(), Type::of_wire(wire, width));
        if wire.is_control() {
            return Pin::same(wire.name(), output, ty, Link::Control);
        }
        let actual = self.names.of(Part::Unit(unit), &[&self.machine.units[unit].name, &wire.name()]);
        Pin { formal: self.names.of(None, &[&wire.name()]), actual, output, ty, link: Link::Outside }
    }

    pub fn unit(&self, id: UnitId) -> File {
        let (entity, pins) = (self.unit_entity(id), self.unit_pins(id));
        let writer = UnitWriter::new(self, id);
        let mut out = Writer::file(&writer.summary(), &[HELPERS]);
        out.entity(&entity, &pins);
        let logic = writer.logic();
        out.architecture(&entity, |out| writer.declarations(out, &logic), |out| writer.body(out, &logic));
        file_of(&entity, out.finish())
    }
}

struct UnitWriter<'a> {
    generator: &'a Generator<'a>,
    id: UnitId,
    unit: &'a Unit,
    plan: &'a UnitPlan,
    /// The core's names, and this unit's own.
    names: Names<'a>,
}

impl<'a> UnitWriter<'a> {
    fn new(generator: &'a Generator<'a>, id: UnitId) -> Self {
        let (unit, plan) = (&generator.machine.units[id], &generator.processor.units[id]);
        Self { generator, id, unit, plan, names: generator.names.inner() }
    }

    fn summary(&self) -> String {
        let timed = self.plan.behaviours.iter().map(|behaviour| {
            let latencies: Vec<_> = behaviour.outputs.iter().map(|output| output.latency.to_string()).collect();
            if latencies.is_empty() {
                behaviour.name.clone()
            } else {
                format!("{} ({})", behaviour.name, latencies.join(", "))
            }
        });
        format!("Unit {}. Operations, with their latencies: {}.", self.unit.name, timed.collect::<Vec<_>>().join(", "))
    }

    fn pin(&self, port: PortId, role: Role) -> String {
        let [formal, _] = self.generator.port_signal(Terminal::Unit(self.id, port), role);
        formal
    }

    /// The port's value before this cycle's moves.
    fn held(&self, port: PortId) -> String {
        if self.plan.ports[port].read {
            self.pin(port, Role::Data(Direction::Output))
        } else {
            self.register(Register::Port(port))
        }
    }

    fn register(&self, register: Register) -> String {
        match register {
            Register::Port(port) if self.has_own_register(port) => {
                self.names.of(None, &[&self.unit.ports[port].name, "reg"])
            }
            Register::Port(port) => self.pin(port, Role::Data(Direction::Output)),
            Register::State(state) => self.names.of(None, &[state.name()]),
        }
    }

    /// Otherwise the entity's output is the register, if there is one.
    fn has_own_register(&self, port: PortId) -> bool {
        let role = self.plan.ports[port];
        role.stored && (role.bypassed || !role.read)
    }

    fn wire(&self, wire: Wire) -> String {
        if wire.is_control() { wire.name() } else { self.names.of(None, &[&wire.name()]) }
    }

    fn valid(&self, stage: u32) -> String {
        match self.unit.trigger_port() {
            Some(trigger) if stage == 0 => self.pin(trigger, Role::Load),
            _ => self.names.of(None, &["valid", &format!("s{stage}")]),
        }
    }

    fn opcode(&self, name: &str) -> String {
        self.names.of(None, &["OP", &name.to_uppercase()])
    }

    fn logic(&self) -> Logic<'a> {
        let source = |&(input, _): &(Input, u32)| {
            let plain = |name: String| Source { name, choice: None, is_bit: false };
            match input {
                Input::Opcode => plain("opcode".into()),
                Input::Cycle => plain("cycle_count".into()),
                Input::ClockMegahertz => plain("CLOCK_MHZ".into()),
                Input::State(state) => plain(self.register(Register::State(state))),
                Input::Wire(wire) => Source { is_bit: wire.is_bit(), ..plain(self.wire(wire)) },
                Input::Operand(port) if self.unit.ports[port].triggers => {
                    plain(self.pin(port, Role::Data(Direction::Input)))
                }
                Input::Operand(port) => {
                    let moved = self.pin(port, Role::Data(Direction::Input));
                    let choice = Some([moved, self.pin(port, Role::Load), self.held(port)]);
                    Source { choice, ..plain(self.unit.ports[port].name.clone()) }
                }
            }
        };
        let sources = self.plan.datapath.inputs.iter().map(source).collect();
        let opcodes = self.unit.operations.iter().map(|operation| self.opcode(&operation.name)).collect();
        Logic::new(&self.plan.datapath, sources, opcodes, &self.names)
    }

    /// The registers that have a reset, with their widths, and whether the architecture declares them.
    fn lasting_registers(&self) -> Vec<(String, u32, bool)> {
        let ports = self.plan.ports.iter_enumerated().filter(|(_, role)| role.stored).map(|(port, _)| {
            (self.register(Register::Port(port)), self.unit.ports[port].width, self.has_own_register(port))
        });
        let state =
            self.plan.datapath.state().map(|state| (self.register(Register::State(state)), state.width(), true));
        let counter = self.plan.datapath.reads(Input::Cycle).then(|| ("cycle_count".into(), 64, true));
        ports.chain(state).chain(counter).collect()
    }

    fn declarations(&self, out: &mut Writer, logic: &Logic) {
        let (datapath, bits) = (&self.plan.datapath, self.plan.context.opcode_bits);
        if datapath.reads(Input::Opcode) {
            let opcodes = self.plan.behaviours.iter().map(|behaviour| {
                let definition = match (bits, behaviour.opcode.index()) {
                    (1, opcode) => format!("{} := '{opcode}'", Type::Bit),
                    (_, opcode) => format!("{} := {bits}d\"{opcode}\"", Type::Unsigned(bits)),
                };
                (self.opcode(&behaviour.name), definition)
            });
            out.declare("constant", opcodes);
            out.blank();
        }
        let lasting = self.lasting_registers().into_iter().filter(|register| register.2);
        let plugin_wires = datapath.wires().into_iter().filter(|(wire, _)| wire.plugin().is_some());
        let plugin_wires = plugin_wires.map(|(it, width)| (self.wire(it), Type::of_wire(it, width)));
        let signals = lasting.map(|(name, width, _)| (name, Type::Unsigned(width))).chain(plugin_wires);
        out.declare("signal", signals.chain(logic.declarations(true)));
        for stage in 1..=datapath.last_stage() {
            out.section(format!("Into stage {stage}"));
            out.declare(
                "signal",
                [(self.valid(stage), Type::Bit)].into_iter().chain(logic.register_declarations(stage)),
            );
        }
    }

    fn body(&self, out: &mut Writer, logic: &Logic) {
        let datapath = &self.plan.datapath;
        logic.constants(out);
        (0..=datapath.last_stage()).for_each(|stage| logic.assignments(out, stage, true));
        out.blank();
        for output in &datapath.outputs {
            let value = match output.wire.is_strobe() {
                true => format!("{} and not stall", self.happens(logic, output.value, output.stage)),
                false => logic.vector_value(output.value, output.stage),
            };
            out.line(format!("{} <= {value};", self.wire(output.wire)));
        }
        for port in self.plan.ports.indices().filter(|&port| self.plan.ports[port].bypassed) {
            let updates = datapath.updates.iter().filter(|it| it.bypassed && it.register == Register::Port(port));
            let case = |it: &Update| (logic.vector_value(it.value, it.stage), self.happens(logic, it.when, it.stage));
            out.section("A load is due in the cycle in which memory answers, so it passes the port's register by.");
            let (target, register) = (format!("{} <=", self.held(port)), self.register(Register::Port(port)));
            out.choice(&target, &updates.map(case).collect::<Vec<_>>(), &register);
        }
        self.plugin_instances(out);

        let mut reset: Vec<_> =
            self.lasting_registers().iter().map(|it| format!("{} <= (others => '0');", it.0)).collect();
        reset.extend((1..=datapath.last_stage()).map(|stage| format!("{} <= '0';", self.valid(stage))));
        if !reset.is_empty() {
            out.registers("pipeline", &logic.declarations(false), &reset, |out| self.clocked(out, logic));
        }
    }

    /// Whether the stage holds an operation for which the bit is 1.
    fn happens(&self, logic: &Logic, bit: Net, stage: u32) -> String {
        match self.plan.datapath.netlist.constant(bit) {
            Some(1) => self.valid(stage),
            _ => format!("{} and {}", self.valid(stage), logic.operand(bit, stage)),
        }
    }

    /// Later assignments win, so a result overrides a move to its port.
    fn clocked(&self, out: &mut Writer, logic: &Logic) {
        let datapath = &self.plan.datapath;
        for (port, role) in self.plan.ports.iter_enumerated().filter(|(_, role)| role.stored) {
            let register = self.register(Register::Port(port));
            if role.bypassed {
                out.line(format!("{register} <= {};", self.held(port)));
            }
            if role.written {
                let moved = self.pin(port, Role::Data(Direction::Input));
                out.when(Some(self.pin(port, Role::Load)), |out| out.line(format!("{register} <= {moved};")));
            }
        }
        if datapath.reads(Input::Cycle) {
            out.line("cycle_count <= cycle_count + 1;");
        }
        for stage in 0..=datapath.last_stage() {
            let work = fragment(|out| {
                logic.assignments(out, stage, false);
                logic.advance(out, stage);
                for update in datapath.updates.iter().filter(|update| update.stage == stage && !update.bypassed) {
                    let condition =
                        datapath.netlist.constant(update.when).is_none().then(|| logic.value(update.when, stage));
                    let value = logic.vector_value(update.value, stage);
                    out.when(condition, |out| out.line(format!("{} <= {value};", self.register(update.register))));
                }
            });
            if work.is_empty() && stage == datapath.last_stage() {
                break;
            }
            out.section(format!("Stage {stage}"));
            if stage < datapath.last_stage() {
                out.line(format!("{} <= {};", self.valid(stage + 1), self.valid(stage)));
            }
            if !work.is_empty() {
                out.when(Some(self.valid(stage)), |out| out.lines(&work));
            }
        }
    }

    /// One instance of the user's entity per plugin module, since a module's operations share its state.
    fn plugin_instances(&self, out: &mut Writer) {
        let (datapath, opset) = (&self.plan.datapath, self.generator.processor.opset);
        let mut modules = BTreeMap::new();
        for (index, plugin) in datapath.plugins.iter().enumerate() {
            let module = plugin_module(opset, plugin.operation);
            let (generics, pins) =
                modules.entry(identifier(module)).or_insert_with(|| (Vec::new(), Pin::globals("stall")));
            let named = operation_names(opset, module).into_iter().find(|(id, _)| *id == plugin.operation);
            let (_, name) = named.expect("an operation is one of its module's");
            generics.push((stages_generic(&name), plugin.stages.to_string()));
            for (wire, width) in datapath.wires() {
                if wire.plugin() == Some(index) {
                    pins.push(Pin { actual: self.wire(wire), ..plugin_pin(&name, wire, width) });
                }
            }
        }
        for (entity, (generics, pins)) in modules {
            out.instance(&self.names.of(None, &["u", &entity]), &entity, &generics, &pins);
        }
    }
}
