//! Prints a pipelined netlist as expressions.
//!
//! A net that reaches a wire within its own stage is a signal. Every other net is a variable of the clocked process,
//! or part of its only reader's expression. The register that carries net `n` into stage 2 is `n_s2`.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::Type;
use super::names::Names;
use super::writer::Writer;
use crate::datapath::Datapath;
use crate::netlist::{Gate, Net, Node};

/// An expression holds at most this many gates before a part of it gets a name.
const LARGEST_EXPRESSION: usize = 6;

/// How a unit spells one input of its netlist.
pub(super) struct Source {
    pub name: String,
    /// A signal, where it is not simply the signal of that name: its value if a condition holds, and otherwise.
    pub choice: Option<[String; 3]>,
    /// Whether it is a `std_logic` and not a vector.
    pub is_bit: bool,
}

pub(super) struct Logic<'a> {
    datapath: &'a Datapath,
    sources: Vec<Source>,
    /// The constant that names each opcode.
    opcodes: Vec<String>,
    is_signal: IndexVec<Net, bool>,
    /// Of the nets that are declared.
    names: IndexVec<Net, Option<String>>,
    registers: FxHashMap<(Net, u32), String>,
}

impl<'a> Logic<'a> {
    pub fn new(datapath: &'a Datapath, sources: Vec<Source>, opcodes: Vec<String>, scope: &Names) -> Self {
        let Datapath { netlist, pipeline, .. } = datapath;
        let count = netlist.nodes.len();
        let (mut is_signal, mut readers) = (index_vec![false; count], index_vec![0usize; count]);
        let mut needs_name: IndexVec<Net, bool> = index_vec![false; count];
        let mut is_read: IndexVec<Net, bool> = index_vec![false; count];
        let updates =
            datapath.updates.iter().flat_map(|it| [it.when, it.value].map(|net| (net, it.stage, it.bypassed)));
        for (net, stage, leaves) in updates.chain(datapath.outputs.iter().map(|it| (it.value, it.stage, true))) {
            is_read[net] = true;
            if pipeline.stage[net] == Some(stage) {
                is_signal[net] |= leaves;
                readers[net] += 1;
            }
        }
        for (net, node) in netlist.nodes.iter_enumerated().rev().filter(|&(net, _)| pipeline.stage[net].is_some()) {
            node.operands.iter().for_each(|&operand| is_read[operand] = true);
            readers[net] += usize::from(!pipeline.registers(net).is_empty());
            for &operand in node.operands.iter().filter(|&&operand| pipeline.stage[operand] == pipeline.stage[net]) {
                is_signal[operand] |= is_signal[net];
                needs_name[operand] |= matches!(node.gate, Gate::Slice(_));
                readers[operand] += 1;
            }
        }

        let (mut names, mut registers) = (IndexVec::new(), FxHashMap::default());
        let mut stems: IndexVec<Net, String> = IndexVec::new();
        let mut sizes: IndexVec<Net, usize> = IndexVec::new();
        for (net, node) in netlist.nodes.iter_enumerated() {
            let in_stage = node.operands.iter().filter(|&&operand| pipeline.stage[operand] == pipeline.stage[net]);
            let size = 1 + in_stage.map(|&operand| sizes[operand]).sum::<usize>();
            let (label, declared) = match node.gate {
                Gate::Input(input) => (sources[input].name.as_str(), sources[input].choice.is_some()),
                gate => {
                    let label = netlist.labels[net].as_deref();
                    let is_short = matches!(gate, Gate::Slice(_)) || (gate == Gate::Not && size == 1);
                    let is_telling = label.is_some() && !matches!(gate, Gate::IsOpcode(_));
                    let is_long = gate == Gate::Choose || size > LARGEST_EXPRESSION;
                    let is_wanted = is_long || (!is_short && (readers[net] > 1 || is_telling));
                    (label.unwrap_or(default_label(gate)), needs_name[net] || is_wanted)
                }
            };
            let mut name = (declared && pipeline.stage[net].is_some()).then(|| scope.fresh(label));
            if let Some(high) = lone_top_word(node).filter(|_| is_read[net]) {
                (name, is_signal[net]) = (Some(scope.fresh(&format!("top_{high:08X}"))), true);
            }
            let stem = match (&name, node.gate) {
                (Some(name), _) => name.clone(),
                (None, Gate::Slice(low)) if netlist.labels[net].is_none() => {
                    let high = if node.width > 1 { format!("{}_", low + node.width - 1) } else { String::new() };
                    format!("{}_{high}{low}", stems[node.operands[0]])
                }
                (None, _) => label.to_owned(),
            };
            registers.extend(pipeline.registers(net).map(|at| ((net, at), scope.fresh(&format!("{stem}_s{at}")))));
            sizes.push(if declared || node.operands.is_empty() { 0 } else { size });
            names.push(name);
            stems.push(stem);
        }
        Self { datapath, sources, opcodes, is_signal, names, registers }
    }

    fn width(&self, net: Net) -> u32 {
        self.datapath.netlist.nodes[net].width
    }

    fn typed(&self, net: Net, name: &str) -> (String, Type) {
        (name.into(), if self.width(net) == 1 { Type::Bit } else { Type::Unsigned(self.width(net)) })
    }

    fn declared(&self, signals: bool) -> impl Iterator<Item = (Net, &String)> {
        let named = self.names.iter_enumerated().filter_map(|(net, name)| Some((net, name.as_ref()?)));
        named.filter(move |&(net, _)| self.is_signal[net] == signals)
    }

    /// The names and types of the combinational signals, or of the variables.
    pub fn declarations(&self, signals: bool) -> Vec<(String, Type)> {
        self.declared(signals).map(|(net, name)| self.typed(net, name)).collect()
    }

    fn registers_into(&self, stage: u32) -> impl Iterator<Item = (Net, &String)> {
        self.names.indices().filter_map(move |net| Some((net, self.registers.get(&(net, stage))?)))
    }

    /// The names and types of the registers at the start of a stage.
    pub fn register_declarations(&self, stage: u32) -> Vec<(String, Type)> {
        self.registers_into(stage).map(|(net, name)| self.typed(net, name)).collect()
    }

    /// Assigns the constants that cannot be literals.
    pub fn constants(&self, out: &mut Writer) {
        for (net, name) in self.declared(true) {
            let Some(high) = lone_top_word(&self.datapath.netlist.nodes[net]) else { continue };
            let low = self.width(net) - 32;
            out.section("Set in two parts, since GHDL 2.0 would synthesise the whole constant as zero.");
            out.line(format!("{name}({} downto {low}) <= x\"{high:08X}\";", low + 31));
            out.line(format!("{name}({} downto 0) <= (others => '0');", low - 1));
        }
        out.blank();
    }

    /// Assigns the stage's combinational signals, or its variables.
    pub fn assignments(&self, out: &mut Writer, stage: u32, signals: bool) {
        let Datapath { netlist, pipeline, .. } = self.datapath;
        for (net, name) in self.declared(signals).filter(|&(net, _)| pipeline.stage[net] == Some(stage)) {
            let (node, target) = (&netlist.nodes[net], format!("{name} {}", if signals { "<=" } else { ":=" }));
            match node.gate {
                Gate::Input(input) => {
                    let Some([value, condition, otherwise]) = &self.sources[input].choice else { continue };
                    let as_net =
                        |signal: &String| if node.width == 1 { format!("{signal}(0)") } else { signal.clone() };
                    out.choice(&target, &[(as_net(value), condition.clone())], &as_net(otherwise));
                }
                Gate::Choose => {
                    let values: Vec<_> = node.operands.iter().map(|&operand| self.value(operand, stage)).collect();
                    let cases: Vec<_> = values.chunks_exact(2).map(|case| (case[1].clone(), case[0].clone())).collect();
                    out.choice(&target, &cases, &values[values.len() - 1]);
                }
                _ => out.line(format!("{target} {};", self.gate(net, stage).0)),
            }
        }
    }

    /// Loads the registers that follow the stage.
    pub fn advance(&self, out: &mut Writer, stage: u32) {
        let loads =
            self.registers_into(stage + 1).map(|(net, name)| (name.clone(), format!("<= {}", self.value(net, stage))));
        out.columns(&loads.collect::<Vec<_>>(), ";", ";");
    }

    /// The net's value in a stage: a `std_logic` if it has one bit, and else a vector.
    pub fn value(&self, net: Net, stage: u32) -> String {
        self.expression(net, stage).0
    }

    /// The same, always as a vector.
    pub fn vector_value(&self, net: Net, stage: u32) -> String {
        if self.width(net) == 1 { format!("to_vector({})", self.value(net, stage)) } else { self.value(net, stage) }
    }

    /// The same, fit to stand beside an operator.
    pub fn operand(&self, net: Net, stage: u32) -> String {
        match self.expression(net, stage) {
            (text, true) => text,
            (text, false) => format!("({text})"),
        }
    }

    /// The same, as a vector whose type is plain even if it is a literal.
    fn argument(&self, net: Net, stage: u32) -> String {
        let value = self.vector_value(net, stage);
        if self.datapath.netlist.constant(net).is_some() { format!("unsigned'({value})") } else { value }
    }

    /// An expression, and whether it binds tighter than any operator.
    fn expression(&self, net: Net, stage: u32) -> (String, bool) {
        match self.registers.get(&(net, stage)).or(self.names[net].as_ref()) {
            Some(name) => (name.clone(), true),
            None => self.gate(net, stage),
        }
    }

    fn gate(&self, net: Net, stage: u32) -> (String, bool) {
        let nodes = &self.datapath.netlist.nodes;
        let (node, width) = (&nodes[net], self.width(net));
        let operand = |index: usize| self.operand(node.operands[index], stage);
        let argument = |index: usize| self.argument(node.operands[index], stage);
        let infix = |operator: &str| {
            // VHDL lets a chain of one logical operator go without brackets.
            let term = |&net: &Net| match nodes[net].gate {
                Gate::And | Gate::Or | Gate::Xor if nodes[net].gate == node.gate => self.value(net, stage),
                Gate::Not | Gate::IsOpcode(_) if matches!(node.gate, Gate::And | Gate::Or | Gate::Xor) => {
                    self.value(net, stage)
                }
                _ => self.operand(net, stage),
            };
            node.operands.iter().map(term).collect::<Vec<_>>().join(&format!(" {operator} "))
        };
        let tight = match node.gate {
            Gate::Not => return (format!("not {}", operand(0)), false),
            Gate::Any => return (format!("or {}", operand(0)), false),
            Gate::And => return (infix("and"), false),
            Gate::Or => return (infix("or"), false),
            Gate::Xor => return (infix("xor"), false),
            Gate::Add => return (infix("+"), false),
            Gate::Subtract => return (infix("-"), false),
            Gate::Equal => return (infix("?="), false),
            Gate::Less => return (infix("?<"), false),
            Gate::IsOpcode(opcode) => return (format!("{} ?= {}", operand(0), self.opcodes[opcode]), false),
            Gate::Multiply if width == self.width(node.operands[0]) + self.width(node.operands[1]) => {
                return (infix("*"), false);
            }
            Gate::Multiply => format!("resize({}, {width})", infix("*")),
            Gate::Input(input) if width == 1 && !self.sources[input].is_bit => {
                format!("{}(0)", self.sources[input].name)
            }
            Gate::Input(input) => self.sources[input].name.clone(),
            Gate::Constant(value) if width == 1 => format!("'{value}'"),
            Gate::Constant(value) => format!("{width}x\"{value:X}\""),
            Gate::ShiftLeft => format!("shift_left({}, to_index({}))", argument(0), argument(1)),
            Gate::ShiftRight => format!("shift_right({}, to_index({}))", argument(0), argument(1)),
            Gate::Slice(low) if width == 1 => format!("{}({low})", operand(0)),
            Gate::Slice(low) => format!("{}({} downto {low})", operand(0), low + width - 1),
            Gate::Concatenate => format!("unsigned'({})", infix("&")),
            Gate::ZeroExtend => format!("zero_extend({}, {width})", self.value(node.operands[0], stage)),
            Gate::SignExtend => format!("sign_extend({}, {width})", self.value(node.operands[0], stage)),
            Gate::Choose => unreachable!("a choice is always declared"),
        };
        (tight, true)
    }
}

/// The top word of a constant of several 32-bit words, if it is the only one that is not zero.
fn lone_top_word(node: &Node) -> Option<u128> {
    let Gate::Constant(value @ 1..) = node.gate else { return None };
    let low = node.width.checked_sub(32).filter(|&low| low > 0 && low % 32 == 0)?;
    (value.trailing_zeros() >= low).then(|| value >> low)
}

fn default_label(gate: Gate) -> &'static str {
    match gate {
        Gate::Not => "inverted",
        Gate::And => "conjunction",
        Gate::Or => "disjunction",
        Gate::Xor => "differing",
        Gate::Add => "sum",
        Gate::Subtract => "difference",
        Gate::Multiply => "product",
        Gate::Equal | Gate::IsOpcode(_) => "equal",
        Gate::Less => "less",
        Gate::Any => "nonzero",
        Gate::Choose => "chosen",
        Gate::ShiftLeft | Gate::ShiftRight => "shifted",
        Gate::Slice(_) | Gate::Input(_) | Gate::Constant(_) => "part",
        Gate::Concatenate => "joined",
        Gate::ZeroExtend | Gate::SignExtend => "extended",
    }
}
