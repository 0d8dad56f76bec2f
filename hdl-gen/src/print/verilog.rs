//! Prints a module as Verilog-2005.
//!
//! The operands of every operator are as wide as its result, so Verilog's rules for widening never come into play.

use super::layout::{Contents, Layout, Step};
use super::{Language, Writer};
use crate::netlist::{Gate, Net, Node};
use crate::rtl::{Connection, Driver, Instance, Module, Pin, SignalId, Type, Write};

pub(super) fn print(module: &Module) -> String {
    let mut out = Writer::file(Language::Verilog, &module.summary);
    let printer = Printer { layout: Layout::new(module), module };
    let ports: Vec<_> = module.ports.iter().map(|(pin, id)| port(pin, printer.is_register(*id))).collect();
    out.block(format!("module {} (", module.name), ");", |out| out.columns(&ports, ",", ""));
    out.indented(|out| {
        printer.declarations(out);
        (0..module.sections.len()).for_each(|section| printer.section(out, section));
        printer.first_values(out);
    });
    out.line("endmodule");
    out.finish()
}

/// The module that stands for a user's VHDL entity in a unit. It is that entity with the unit's generics.
pub(crate) fn wrapper_name(unit: &Module, instance: &Instance) -> String {
    format!("tram_{}_in_{}", instance.module, unit.name)
}

/// A declaration up to the name.
pub(super) fn typed(kind: &str, ty: Type) -> String {
    if ty.width() == 1 { kind.into() } else { format!("{kind} [{}:0]", ty.width() - 1) }
}

pub(super) fn port(pin: &Pin, is_register: bool) -> (String, String) {
    let kind = match (pin.output, is_register) {
        (false, _) => "input  wire",
        (true, false) => "output wire",
        (true, true) => "output reg ",
    };
    (typed(kind, pin.ty), pin.formal.clone())
}

pub(super) fn instance(
    out: &mut Writer,
    label: &str,
    module: &str,
    parameters: &[(String, u32)],
    joined: &[(String, String)],
) {
    let parameters: Vec<_> = parameters.iter().map(|(name, value)| format!(".{name}({value})")).collect();
    let parameters = if parameters.is_empty() { String::new() } else { format!("#({}) ", parameters.join(", ")) };
    let pins: Vec<_> = joined.iter().map(|(formal, actual)| (format!(".{formal}"), format!("({actual})"))).collect();
    out.blank();
    out.block(format!("{module} {parameters}{label} ("), ");", |out| out.columns(&pins, ",", ""));
}

struct Printer<'a> {
    layout: Layout<'a>,
    module: &'a Module,
}

impl Printer<'_> {
    fn is_register(&self, id: SignalId) -> bool {
        matches!(self.module.signals[id].driver, Driver::Register(_))
    }

    fn declarations(&self, out: &mut Writer) {
        let Self { layout, module } = self;
        let opcodes = layout.opcodes.iter().enumerate().filter_map(|(opcode, it)| {
            let (name, width) = it.as_ref()?;
            Some((format!("{} {name}", typed("localparam", Type::Unsigned(*width))), format!("= {width}'d{opcode}")))
        });
        out.columns(&opcodes.collect::<Vec<_>>(), ";", ";");
        out.blank_after_code();
        let memories = layout.sections.iter().flat_map(|contents| &contents.memories).map(|&index| {
            let (name, memory) = (&layout.memories[index], &module.memories[index]);
            (typed("reg ", Type::Unsigned(memory.width)), format!("{name} [0:{}]", (1u64 << memory.address_bits) - 1))
        });
        let signals = layout.own_signals().map(|id| {
            (typed(if self.is_register(id) { "reg " } else { "wire" }, module.signals[id].ty), layout.signal(id).into())
        });
        out.columns(&memories.chain(signals).collect::<Vec<_>>(), ";", ";");
        for (table, name) in &layout.tables {
            let (width, index_width, index) = (table.width(), table.index_width(), layout.scope.fresh("place"));
            let [result, argument] =
                [("function", width), ("input", index_width)].map(|it| typed(it.0, Type::Unsigned(it.1)));
            out.blank();
            out.block(format!("{result} {name}({argument} {index});"), "endfunction", |out| {
                out.block(format!("case ({index})"), "endcase", |out| {
                    (0..).zip(table.entries()).for_each(|(place, &entry)| {
                        out.line(format!("{}: {name} = {};", literal(place, index_width), literal(entry.into(), width)))
                    })
                });
            });
        }
    }

    fn first_values(&self, out: &mut Writer) {
        let Self { layout, module } = self;
        let registers = layout.sections.iter().flat_map(|it| &it.registers).filter(|it| module.starts_as_zero(it.0));
        let zero = |id: SignalId| format!("= {}", literal(0, module.signals[id].ty.width()));
        let mut rows: Vec<_> = registers.map(|&(id, _)| (format!("initial {}", layout.signal(id)), zero(id))).collect();
        for &index in layout.sections.iter().flat_map(|contents| &contents.memories) {
            let (name, memory) = (&layout.memories[index], &module.memories[index]);
            let row = |(address, word)| (format!("initial {name}[{address}]"), format!("= {}'h{word:X}", memory.width));
            rows.extend(memory.contents.iter().map(row));
        }
        if !rows.is_empty() {
            out.section("As the FPGA's configuration leaves them");
            out.columns(&rows, ";", ";");
        }
    }

    fn section(&self, out: &mut Writer, index: usize) {
        let (Self { layout, module }, contents) = (self, &self.layout.sections[index]);
        if contents.is_empty() {
            return;
        }
        out.section(&module.sections[index].title);
        contents.nets.iter().for_each(|&net| self.define(out, net));
        let assignments = contents.assignments.iter().map(|&(id, net)| (id, self.value(net)));
        let assignments = assignments.chain(contents.megahertz.iter().map(|&id| (id, "`TRAM_CLOCK_MHZ".into())));
        let rows = assignments.map(|(id, value)| (format!("assign {}", layout.signal(id)), format!("= {value}")));
        out.columns(&rows.collect::<Vec<_>>(), ";", ";");
        if contents.is_clocked() {
            out.blank_after_code();
            out.block("always @(posedge clk) begin", "end", |out| self.clocked(out, contents));
        }
        contents.instances.iter().for_each(|&index| self.instance(out, index));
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
                Step::Load(id, next) => (layout.signal(id).into(), self.value(next)),
                Step::Clear(id) => (layout.signal(id).into(), literal(0, module.signals[id].ty.width())),
            };
            (target, format!("<= {value}"))
        };
        for (condition, steps) in layout.clocked(contents) {
            let rows: Vec<_> = steps.into_iter().map(row).collect();
            out.when(condition.map(|it| self.value(it)), |out| out.columns(&rows, ";", ";"));
        }
    }

    fn instance(&self, out: &mut Writer, index: usize) {
        let each = &self.module.instances[index];
        let actual = |(pin, connection): &(Pin, Connection)| match *connection {
            Connection::In(net) => (pin.formal.clone(), self.value(net)),
            Connection::Out(id) => (pin.formal.clone(), self.layout.signal(id).into()),
            Connection::Open => (pin.formal.clone(), String::new()),
        };
        let (label, joined) = (&self.layout.labels[index], each.connections.iter().map(actual).collect::<Vec<_>>());
        match each.foreign {
            Some(Language::Vhdl) => instance(out, label, &wrapper_name(self.module, each), &[], &joined),
            _ => instance(out, label, &each.module, &each.parameters, &joined),
        }
    }

    /// Declares a named net, unless it is a signal, and assigns it.
    fn define(&self, out: &mut Writer, net: Net) {
        let node = &self.module.netlist.nodes[net];
        let kind = if self.layout.is_signal[net] { "assign".into() } else { typed("wire", Type::Unsigned(node.width)) };
        let (target, pairs) = (format!("{kind} {} =", self.value(net)), node.operands.chunks_exact(2));
        match node.gate {
            Gate::Choose => {
                let cases = pairs.map(|case| format!("{} ? {} :", self.operand(case[0]), self.operand(case[1])));
                let otherwise = self.operand(node.operands[node.operands.len() - 1]);
                out.statement(&target, cases.chain([otherwise]).collect(), "");
            }
            Gate::AndOr if node.operands.len() > 2 => {
                out.statement(&target, pairs.map(|term| self.term(term)).collect(), " |")
            }
            _ => out.line(format!("{target} {};", self.gate(net).0)),
        }
    }

    fn term(&self, term: &[Net]) -> String {
        match self.module.width(term[1]) {
            _ if self.layout.is_constant(term[0], 1) => self.operand(term[1]),
            1 => format!("({} & {})", self.operand(term[0]), self.operand(term[1])),
            width => format!("({{{width}{{{}}}}} & {})", self.value(term[0]), self.operand(term[1])),
        }
    }

    fn value(&self, net: Net) -> String {
        self.expression(net).0
    }

    /// The same, fit to stand beside an operator.
    fn operand(&self, net: Net) -> String {
        match self.expression(net) {
            (text, true) => text,
            (text, false) => format!("({text})"),
        }
    }

    /// The same, with zeros above it.
    fn widened(&self, net: Net, width: u32) -> String {
        match width - self.module.width(net) {
            0 => self.operand(net),
            zeros => format!("{{{}, {}}}", literal(0, zeros), self.value(net)),
        }
    }

    fn word(&self, memory: usize, address: Net) -> String {
        format!("{}[{}]", self.layout.memories[memory], self.value(address))
    }

    /// An expression, and whether it binds tighter than any binary operator.
    fn expression(&self, net: Net) -> (String, bool) {
        self.layout.nets[net].clone().map_or_else(|| self.gate(net), |name| (name, true))
    }

    fn gate(&self, net: Net) -> (String, bool) {
        let nodes = &self.module.netlist.nodes;
        let Node { gate, ref operands, width } = nodes[net];
        let operand = |at: usize| self.operand(operands[at]);
        let infix = |operator: &str| {
            let term = |&net: &Net| match gate {
                Gate::And | Gate::Or | Gate::Xor if nodes[net].gate == gate => self.value(net),
                Gate::Add | Gate::Multiply => self.widened(net, width),
                _ => self.operand(net),
            };
            (operands.iter().map(term).collect::<Vec<_>>().join(&format!(" {operator} ")), false)
        };
        let tight = match gate {
            Gate::And => return infix("&"),
            Gate::Or => return infix("|"),
            Gate::Xor => return infix("^"),
            Gate::Add => return infix("+"),
            Gate::Subtract => return infix("-"),
            Gate::Multiply => return infix("*"),
            Gate::SignedMultiply => return (format!("$signed({}) * $signed({})", operand(0), operand(1)), false),
            Gate::Equal => return infix("=="),
            Gate::Less => return infix("<"),
            Gate::ShiftLeft => return infix("<<"),
            Gate::ShiftRight => return infix(">>"),
            Gate::IsOpcode(opcode) => return (format!("{} == {}", operand(0), self.layout.opcode(opcode)), false),
            Gate::Any if self.layout.nets[operands[0]].is_none() && nodes[operands[0]].gate == Gate::Not => {
                return (format!("|({})", operand(0)), false);
            }
            Gate::Any => return (format!("|{}", operand(0)), false),
            Gate::Not => format!("~{}", operand(0)),
            Gate::AndOr => self.term(operands),
            Gate::Read(memory) => self.word(memory, operands[0]),
            Gate::Lookup(table) => format!("{}({})", self.layout.table(table), self.value(operands[0])),
            Gate::Input(id) => self.layout.signal(id).into(),
            Gate::Constant(value) => literal(value, width),
            Gate::Slice(low) => slice(&operand(0), low, width),
            Gate::Concatenate => {
                format!("{{{}}}", operands.iter().map(|&part| self.value(part)).collect::<Vec<_>>().join(", "))
            }
            Gate::ZeroExtend => self.widened(operands[0], width),
            Gate::SignExtend => match (nodes[operands[0]].width, self.value(operands[0])) {
                (1, bit) => format!("{{{width}{{{bit}}}}}"),
                (bits, name) => format!("{{{{{}{{{}}}}}, {name}}}", width - bits, slice(&name, bits - 1, 1)),
            },
            Gate::Choose => unreachable!("a choice always has a name"),
        };
        (tight, true)
    }
}

fn literal(value: u128, width: u32) -> String {
    if width == 1 { format!("1'b{value}") } else { format!("{width}'h{value:X}") }
}

fn slice(name: &str, low: u32, width: u32) -> String {
    if width == 1 { format!("{name}[{low}]") } else { format!("{name}[{}:{low}]", low + width - 1) }
}
