//! Prints a module as VHDL-2008. A net is a `std_logic` if it has one bit, and else `unsigned`.
//!
//! Deep logic is computed in the variables of a process, which a simulator runs once where signals would ripple.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use tram_program::encoding::Word;

use super::layout::{Contents, Layout, Step};
use super::{Language, Writer};
use crate::netlist::{Gate, Net, Node};
use crate::rtl::{Connection, Instance, Module, Pin, SignalId, Type, Write};

/// A section in which this many named nets lie on one path becomes a process.
const DEEP_SECTION: usize = 5;

pub(super) fn print(module: &Module) -> String {
    let mut out = Writer::file(Language::Vhdl, &module.summary);
    out.lines("library ieee;\nuse ieee.std_logic_1164.all;\nuse ieee.numeric_std.all;\n\nuse work.tram_pkg.all;");
    out.blank();
    out.block(format!("entity {} is", module.name), "end entity;", |out| {
        ports(out, module.ports.iter().map(|(pin, id)| (port(pin).0, port(pin).1 + &first_value(module, *id))))
    });
    out.blank();
    let printer = Printer::new(Layout::new(module));
    out.block(format!("architecture rtl of {} is", module.name), "begin", |out| printer.declarations(out));
    out.indented(|out| (0..module.sections.len()).for_each(|section| printer.section(out, section)));
    out.line("end architecture;");
    out.finish()
}

fn type_name(ty: Type) -> String {
    match ty {
        Type::Bit => "std_logic".into(),
        Type::Unsigned(width) => format!("unsigned({} downto 0)", width - 1),
        Type::Word(width) => format!("std_logic_vector({} downto 0)", width - 1),
    }
}

pub(super) fn zero(ty: Type) -> &'static str {
    if ty == Type::Bit { "'0'" } else { "(others => '0')" }
}

pub(super) fn port(pin: &Pin) -> (String, String) {
    (pin.formal.clone(), format!(": {} {}", if pin.output { "out" } else { "in " }, type_name(pin.ty)))
}

fn ports(out: &mut Writer, rows: impl Iterator<Item = (String, String)>) {
    out.block("port (", ");", |out| out.columns(&rows.collect::<Vec<_>>(), ";", ""));
}

fn first_value(module: &Module, id: SignalId) -> String {
    if module.starts_as_zero(id) { format!(" := {}", zero(module.signals[id].ty)) } else { String::new() }
}

/// Declares objects of one class, such as `signal`.
pub(super) fn declare(out: &mut Writer, class: &str, objects: impl IntoIterator<Item = (impl Display, Type)>) {
    let rows = objects.into_iter().map(|(name, ty)| (format!("{class} {name}"), format!(": {}", type_name(ty))));
    out.columns(&rows.collect::<Vec<_>>(), ";", ";");
}

pub(super) fn instance(
    out: &mut Writer,
    label: &str,
    unit: &str,
    generics: &[(String, u32)],
    joined: &[(String, String)],
) {
    out.blank();
    out.line(format!("{label} : {unit}"));
    out.indented(|out| {
        let generics: Vec<_> = generics.iter().map(|(name, value)| (name.clone(), format!("=> {value}"))).collect();
        if !generics.is_empty() {
            out.block("generic map (", ")", |out| out.columns(&generics, ",", ""));
        }
        let pins: Vec<_> = joined.iter().map(|(formal, actual)| (formal.clone(), format!("=> {actual}"))).collect();
        out.block("port map (", ");", |out| out.columns(&pins, ",", ""));
    });
}

struct Printer<'a> {
    layout: Layout<'a>,
    module: &'a Module,
    /// Whether each section's logic is a process.
    is_process: Vec<bool>,
    /// The signals for constants that cannot be literals, with their top words.
    split_constants: BTreeMap<Net, (String, u128)>,
}

impl<'a> Printer<'a> {
    fn new(layout: Layout<'a>) -> Self {
        let module = layout.module;
        let (mut is_process, mut depths) = (vec![false; module.sections.len()], Vec::new());
        let mut split_constants = BTreeMap::new();
        for (net, node) in module.netlist.nodes.iter_enumerated() {
            let section = module.section_of(net);
            let inside = node.operands.iter().filter(|&&operand| operand >= module.sections[section].start);
            let depth = inside.map(|operand| depths[operand.index()]).max().unwrap_or(0)
                + usize::from(layout.nets[net].is_some());
            is_process[section] |= depth >= DEEP_SECTION;
            depths.push(depth);
            if let Some(high) = lone_top_word(node).filter(|_| layout.is_live[net]) {
                split_constants.insert(net, (layout.scope.fresh(&format!("top_{high:08X}")), high));
            }
        }
        Self { layout, module, is_process, split_constants }
    }

    fn is_variable(&self, net: Net) -> bool {
        self.is_process[self.module.section_of(net)] && !self.layout.escapes[net]
    }

    fn typed(&self, net: Net) -> (String, Type) {
        (self.value(net), Type::of_width(self.module.width(net)))
    }

    fn declarations(&self, out: &mut Writer) {
        let Self { layout, module, .. } = self;
        let opcodes = layout.opcodes.iter().enumerate().filter_map(|(opcode, it)| {
            let (name, width) = it.as_ref()?;
            let value = if *width == 1 { format!("'{opcode}'") } else { format!("{width}d\"{opcode}\"") };
            Some((format!("constant {name}"), format!(": {} := {value}", type_name(Type::of_width(*width)))))
        });
        out.columns(&opcodes.collect::<Vec<_>>(), ";", ";");
        for Instance { module, parameters, connections, .. } in
            module.instances.iter().filter(|it| it.foreign == Some(Language::Verilog))
        {
            out.blank();
            out.block(format!("component {module} is"), "end component;", |out| {
                let generics: Vec<_> = parameters.iter().map(|(name, _)| (name.clone(), ": natural".into())).collect();
                out.block("generic (", ");", |out| out.columns(&generics, ";", ""));
                ports(out, connections.iter().map(|(pin, _)| port(pin)));
            });
        }
        for &index in layout.sections.iter().flat_map(|contents| &contents.memories) {
            let (name, memory) = (&layout.memories[index], &module.memories[index]);
            let (ty, last) = (layout.scope.fresh(&format!("{name}_t")), (1u64 << memory.address_bits) - 1);
            out.blank();
            out.line(format!("type {ty} is array (0 to {last}) of {};", type_name(Type::of_width(memory.width))));
            if memory.contents.is_empty() {
                out.line(format!("signal {name} : {ty};"));
                continue;
            }
            let word = |word: &Word| match memory.width {
                1 => literal(word.get(0, 1).into(), 1),
                width => format!("{width}x\"{word:X}\""),
            };
            let rows = memory.contents.iter().map(|(address, it)| (address.to_string(), format!("=> {}", word(it))));
            let others = ("others".into(), format!("=> {}", zero(Type::of_width(memory.width))));
            let rows: Vec<_> = rows.chain([others]).collect();
            out.block(format!("signal {name} : {ty} := ("), ");", |out| out.columns(&rows, ",", ""));
        }
        for (table, name) in &layout.tables {
            let (ty, width) = (layout.scope.fresh(&format!("{name}_t")), table.width());
            let row = |entries: &[u64]| {
                entries.iter().map(|&entry| literal(entry.into(), width)).collect::<Vec<_>>().join(", ")
            };
            let rows: Vec<_> = table.entries().chunks(if width > 32 { 4 } else { 8 }).map(row).collect();
            let last = table.entries().len() - 1;
            out.blank();
            out.line(format!("type {ty} is array (0 to {last}) of {};", type_name(Type::of_width(width))));
            out.block(format!("constant {name} : {ty} := ("), ");", |out| out.lines(&rows.join(",\n")));
        }
        out.blank();
        let signal = |id: SignalId| {
            (
                format!("signal {}", layout.signal(id)),
                format!(": {}{}", type_name(module.signals[id].ty), first_value(module, id)),
            )
        };
        out.columns(&layout.own_signals().map(signal).collect::<Vec<_>>(), ";", ";");
        out.blank();
        let nets = layout.sections.iter().flat_map(|contents| contents.nets.iter().copied());
        let nets = nets.filter(|&net| !layout.is_signal[net] && !self.is_variable(net));
        declare(out, "signal", self.split_constants.keys().copied().chain(nets).map(|net| self.typed(net)));
        out.trim();
    }

    fn section(&self, out: &mut Writer, index: usize) {
        let Self { layout, module, .. } = self;
        for (&net, (name, high)) in self.split_constants.iter().take_while(|_| index == 0) {
            let low = module.width(net) - 32;
            out.section("Set in two parts, since GHDL 2.0 would synthesise the whole constant as zero.");
            out.line(format!("{name}({} downto {low}) <= x\"{high:08X}\";", low + 31));
            out.line(format!("{name}({} downto 0) <= (others => '0');", low - 1));
        }
        let contents = &layout.sections[index];
        if contents.is_empty() {
            return;
        }
        out.section(&module.sections[index].title);
        let logic = |out: &mut Writer| contents.nets.iter().for_each(|&net| self.define(out, net));
        if self.is_process[index] {
            let variables = contents.nets.iter().filter(|&&net| self.is_variable(net)).map(|&net| self.typed(net));
            // GHDL 2.0 fails on `all` where a variable is assigned conditionally.
            let signals = self.sensitivity(contents);
            let lines: Vec<_> = signals.chunks(6).map(|names| names.join(", ")).collect();
            out.block(format!("process ({}) is", lines.join(",\n           ")), "begin", |out| {
                declare(out, "variable", variables)
            });
            out.indented(logic);
            out.line("end process;");
        } else {
            logic(out);
        }
        let assignments = contents.assignments.iter().map(|&(id, net)| (id, self.as_type(net, module.signals[id].ty)));
        let assignments = assignments.chain(contents.megahertz.iter().map(|&id| (id, "CLOCK_MHZ".into())));
        out.columns(
            &assignments.map(|(id, value)| (layout.signal(id).into(), format!("<= {value}"))).collect::<Vec<_>>(),
            ";",
            ";",
        );
        if contents.is_clocked() {
            out.blank_after_code();
            out.lines("process (clk) is\nbegin");
            out.indented(|out| out.block("if rising_edge(clk) then", "end if;", |out| self.clocked(out, contents)));
            out.line("end process;");
        }
        contents.instances.iter().for_each(|&index| self.instance(out, index));
    }

    /// The signals that a section's named nets read.
    fn sensitivity(&self, contents: &Contents) -> Vec<String> {
        let (mut signals, mut stack) = (BTreeSet::new(), contents.nets.clone());
        while let Some(net) = stack.pop() {
            let node = &self.module.netlist.nodes[net];
            match node.gate {
                Gate::Input(id) => _ = signals.insert(self.layout.signal(id).to_owned()),
                Gate::Read(memory) => _ = signals.insert(self.layout.memories[memory].clone()),
                _ => {}
            }
            for &operand in &node.operands {
                match &self.layout.nets[operand] {
                    Some(_) if self.is_variable(operand) => {}
                    None if !self.split_constants.contains_key(&operand) => stack.push(operand),
                    _ => _ = signals.insert(self.value(operand)),
                }
            }
        }
        signals.into_iter().collect()
    }

    fn clocked(&self, out: &mut Writer, contents: &Contents) {
        let Self { layout, module, .. } = self;
        let row = |step| {
            let (target, value) = match step {
                Step::Write(memory, Write { address, low, data, .. }) => {
                    let (word, width) = (self.word(memory, address), module.width(data));
                    (
                        if width == module.memories[memory].width { word } else { slice(&word, low, width) },
                        self.value(data),
                    )
                }
                Step::Load(id, next) => (layout.signal(id).into(), self.as_type(next, module.signals[id].ty)),
                Step::Clear(id) => (layout.signal(id).into(), zero(module.signals[id].ty).into()),
            };
            (target, format!("<= {value}"))
        };
        for (condition, steps) in layout.clocked(contents) {
            let rows: Vec<_> = steps.into_iter().map(row).collect();
            out.when(condition.map(|it| self.value(it)), |out| out.columns(&rows, ";", ";"));
        }
    }

    fn instance(&self, out: &mut Writer, index: usize) {
        let Instance { module, foreign, parameters, connections, .. } = &self.module.instances[index];
        let actual = |(pin, connection): &(Pin, Connection)| match *connection {
            Connection::In(net) => (pin.formal.clone(), self.as_type(net, pin.ty)),
            Connection::Out(id) => (pin.formal.clone(), self.layout.signal(id).into()),
            Connection::Open => (pin.formal.clone(), "open".into()),
        };
        let unit = if *foreign == Some(Language::Verilog) { module.clone() } else { format!("entity work.{module}") };
        instance(
            out,
            &self.layout.labels[index],
            &unit,
            parameters,
            &connections.iter().map(actual).collect::<Vec<_>>(),
        );
    }

    /// Assigns a named net.
    fn define(&self, out: &mut Writer, net: Net) {
        let node = &self.module.netlist.nodes[net];
        let target = format!("{} {}", self.value(net), if self.is_variable(net) { ":=" } else { "<=" });
        let pairs = node.operands.chunks_exact(2);
        match node.gate {
            Gate::Choose => {
                let cases = pairs.map(|case| format!("{} when {} else", self.value(case[1]), self.value(case[0])));
                let otherwise = self.value(node.operands[node.operands.len() - 1]);
                out.statement(&target, cases.chain([otherwise]).collect(), "");
            }
            Gate::AndOr if node.operands.len() > 2 => {
                out.statement(&target, pairs.map(|term| self.term(term)).collect(), " or")
            }
            _ => out.line(format!("{target} {};", self.gate(net).0)),
        }
    }

    fn term(&self, term: &[Net]) -> String {
        match self.layout.is_constant(term[0], 1) {
            true => self.operand(term[1]),
            false => format!("({} and {})", self.logical(term[0]), self.qualified(term[1], self.logical(term[1]))),
        }
    }

    /// The net as the value of a signal of this type.
    fn as_type(&self, net: Net, ty: Type) -> String {
        match (self.module.netlist.nodes[net].gate, ty) {
            (Gate::Input(id), _) if self.module.signals[id].ty == ty => self.layout.signal(id).into(),
            (_, Type::Bit) => self.value(net),
            (_, Type::Unsigned(_)) => self.vector(net),
            (_, Type::Word(_)) => format!("std_logic_vector({})", self.argument(net)),
        }
    }

    fn value(&self, net: Net) -> String {
        self.expression(net).0
    }

    /// The same, always as a vector.
    fn vector(&self, net: Net) -> String {
        if self.module.width(net) == 1 { format!("to_vector({})", self.value(net)) } else { self.value(net) }
    }

    /// The same, as a vector whose type is plain even if it is a literal.
    fn argument(&self, net: Net) -> String {
        self.qualified(net, self.vector(net))
    }

    fn qualified(&self, net: Net, text: String) -> String {
        let is_literal = self.module.netlist.constant(net).is_some() && self.module.width(net) > 1;
        if is_literal { format!("unsigned'({text})") } else { text }
    }

    /// The same, fit to stand beside an operator.
    fn operand(&self, net: Net) -> String {
        match self.expression(net) {
            (text, true) => text,
            (text, false) => format!("({text})"),
        }
    }

    /// The same, beside a logical operator, which binds less tightly than these gates.
    fn logical(&self, net: Net) -> String {
        match self.module.netlist.nodes[net].gate {
            Gate::Not | Gate::IsOpcode(_) => self.value(net),
            _ => self.operand(net),
        }
    }

    fn word(&self, memory: usize, address: Net) -> String {
        format!("{}(to_index({}))", self.layout.memories[memory], self.argument(address))
    }

    /// An expression, and whether it binds tighter than any operator.
    fn expression(&self, net: Net) -> (String, bool) {
        match self.layout.nets[net].as_ref().or(self.split_constants.get(&net).map(|it| &it.0)) {
            Some(name) => (name.clone(), true),
            None => self.gate(net),
        }
    }

    fn gate(&self, net: Net) -> (String, bool) {
        let nodes = &self.module.netlist.nodes;
        let Node { gate, ref operands, width } = nodes[net];
        let (operand, argument) = (|at: usize| self.operand(operands[at]), |at: usize| self.argument(operands[at]));
        let infix = |operator: &str| {
            // VHDL lets a chain of one logical operator go without brackets.
            let term = |&net: &Net| match gate {
                Gate::And | Gate::Or | Gate::Xor if nodes[net].gate == gate => self.value(net),
                Gate::And | Gate::Or | Gate::Xor => self.logical(net),
                _ => self.operand(net),
            };
            operands.iter().map(term).collect::<Vec<_>>().join(&format!(" {operator} "))
        };
        let tight = match gate {
            Gate::Not => return (format!("not {}", operand(0)), false),
            Gate::Any => return (format!("or {}", operand(0)), false),
            Gate::And => return (infix("and"), false),
            Gate::Or => return (infix("or"), false),
            Gate::Xor => return (infix("xor"), false),
            Gate::Add => return (infix("+"), false),
            Gate::Subtract => return (infix("-"), false),
            Gate::Equal => return (infix("?="), false),
            Gate::Less => return (infix("?<"), false),
            Gate::IsOpcode(opcode) => return (format!("{} ?= {}", operand(0), self.layout.opcode(opcode)), false),
            Gate::Multiply if width == nodes[operands[0]].width + nodes[operands[1]].width => {
                return (infix("*"), false);
            }
            Gate::Multiply => format!("resize({}, {width})", infix("*")),
            Gate::SignedMultiply => format!("unsigned(signed({}) * signed({}))", argument(0), argument(1)),
            Gate::Lookup(table) => format!("{}(to_index({}))", self.layout.table(table), argument(0)),
            Gate::AndOr => self.term(operands),
            Gate::Read(memory) => self.word(memory, operands[0]),
            Gate::Input(id) => match (self.module.signals[id].ty, self.layout.signal(id)) {
                (Type::Unsigned(1) | Type::Word(1), name) => format!("{name}(0)"),
                (Type::Word(_), name) => format!("unsigned({name})"),
                (_, name) => name.into(),
            },
            Gate::Constant(value) => literal(value, width),
            Gate::ShiftLeft => format!("shift_left({}, to_index({}))", argument(0), argument(1)),
            Gate::ShiftRight => format!("shift_right({}, to_index({}))", argument(0), argument(1)),
            Gate::Slice(low) => slice(&operand(0), low, width),
            Gate::Concatenate => format!("unsigned'({})", infix("&")),
            Gate::ZeroExtend => format!("zero_extend({}, {width})", self.value(operands[0])),
            Gate::SignExtend => format!("sign_extend({}, {width})", self.value(operands[0])),
            Gate::Choose => unreachable!("a choice always has a name"),
        };
        (tight, true)
    }
}

fn literal(value: u128, width: u32) -> String {
    if width == 1 { format!("'{value}'") } else { format!("{width}x\"{value:X}\"") }
}

fn slice(name: &str, low: u32, width: u32) -> String {
    if width == 1 { format!("{name}({low})") } else { format!("{name}({} downto {low})", low + width - 1) }
}

/// The top word of a constant of several 32-bit words, if it is the only one that is not zero.
fn lone_top_word(node: &Node) -> Option<u128> {
    let Gate::Constant(value @ 1..) = node.gate else { return None };
    let low = node.width.checked_sub(32).filter(|&low| low > 0 && low % 32 == 0)?;
    (value.trailing_zeros() >= low).then(|| value >> low)
}
