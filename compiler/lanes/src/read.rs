//! Builds the graph of a function's vector instructions, and finds its webs.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use tram_osal::{BinaryOp, Comparison, FloatComparison, FloatOp};

use crate::graph::{Graph, Id, Kind, Mask, Root, RootKind};
use crate::lane::LaneOp;
use crate::llvm::{Function, Instruction, Type, Typed, names};
use crate::range::Range;

/// How far the definitions of a scalar are followed for its range.
const SCALAR_DEPTH: u32 = 4;

/// Instructions that pass vectors to one another. All of them get vector operations, or none does.
#[derive(Default)]
pub struct Web {
    /// Unique in the function.
    pub number: usize,
    pub nodes: Vec<Id>,
    pub roots: Vec<Root>,
}

struct Reader<'a, 'f> {
    function: &'f Function<'a>,
    graph: Graph<'a>,
    by_name: FxHashMap<&'a str, Id>,
    roots: Vec<Root>,
}

pub fn read<'a>(function: &Function<'a>) -> (Graph<'a>, Vec<Web>) {
    let mut reader = Reader { function, graph: Graph::default(), by_name: FxHashMap::default(), roots: Vec::new() };
    let lines = function.order.iter().copied().filter(|&line| function.text.has_vector(line));
    let mut foreign = Vec::new();
    for line in lines {
        let instruction = function.text.instruction(line);
        if instruction.and_then(|instruction| reader.instruction(&instruction, line)).is_none() {
            foreign.push(line);
        }
    }
    reader.complete_phis();
    foreign.into_iter().for_each(|line| reader.foreign_uses(line));
    let webs = reader.webs();
    (reader.graph, webs)
}

impl<'a> Reader<'a, '_> {
    /// Nothing if the instruction is not understood.
    fn instruction(&mut self, instruction: &Instruction<'a>, line: usize) -> Option<()> {
        if let Some((kind, operand)) = root(instruction) {
            let operand = self.value(operand)?;
            self.roots.push(Root { kind, operand, line });
            return Some(());
        }
        let (ty, kind, operands) = self.definition(instruction)?;
        let (text, lanes) = (instruction.result?, ty.lanes?);
        let operands = operands.into_iter().map(|operand| self.value(operand)).collect::<Option<Vec<_>>>()?;
        let id = self.graph.push(kind.clone(), &operands, ty.element.bits, lanes);
        let node = &mut self.graph.nodes[id];
        (node.value, node.line, node.weight) = (Some(Typed { ty, text }), Some(line), self.function.weight(line));
        if let Kind::Splat(scalar) = kind {
            self.graph.nodes[id].range = self.scalar_range(scalar, SCALAR_DEPTH);
        }
        self.by_name.insert(text, id);
        Some(())
    }

    fn definition(&self, instruction: &Instruction<'a>) -> Option<(Type, Kind<'a>, Vec<Typed<'a>>)> {
        if let Some((ty, op, operands)) = lane_instruction(instruction) {
            return Some((ty, Kind::Lane(op), operands));
        }
        match instruction.opcode {
            "load" => instruction.address().and(Some((Type::split(instruction.fields[0])?.0, Kind::Load, Vec::new()))),
            "phi" => {
                let (ty, incoming) = instruction.incoming()?;
                Some((ty, Kind::Phi(incoming.iter().map(|(_, block)| *block).collect()), Vec::new()))
            }
            "bitcast" => {
                let (from, ty) = instruction.cast()?;
                from.ty.lanes.map(|_| (ty, Kind::Bitcast, vec![from]))
            }
            "insertelement" => insertion(instruction),
            "shufflevector" => self.shuffle(instruction),
            _ => None,
        }
    }

    fn shuffle(&self, instruction: &Instruction<'a>) -> Option<(Type, Kind<'a>, Vec<Typed<'a>>)> {
        let (first, second, indices) = (instruction.operand(0)?, instruction.operand(1)?, instruction.operand(2)?);
        let (ty, lanes) = (Type { lanes: indices.ty.lanes, ..first.ty }, first.ty.lanes?);
        let is_unary = second.constant().is_some_and(|lanes| lanes.iter().all(Option::is_none));
        let from = |index: Option<u64>| Some(index? as u32).filter(|&index| !is_unary || index < lanes);
        let mask: Mask = indices.constant()?.into_iter().map(from).collect();
        let inserted = || {
            let source = self.function.text.instruction(self.function.definition(first.text)?)?;
            let is_first = source.opcode == "insertelement" && source.operand(2)?.constant()? == [Some(0)];
            source.operand(1).filter(|_| is_first && mask.iter().all(|from| from.unwrap_or(0) == 0))
        };
        Some(match inserted() {
            Some(scalar) => (ty, Kind::Splat(scalar), Vec::new()),
            None => (ty, Kind::Shuffle(mask), if is_unary { vec![first] } else { vec![first, second] }),
        })
    }

    fn value(&mut self, value: Typed<'a>) -> Option<Id> {
        let (bits, lanes) = (value.ty.element.bits, value.ty.lanes?);
        let id = if let Some(constant) = value.constant() {
            let any = constant.iter().flatten().copied().next().unwrap_or(0);
            self.graph.constants(constant.into_iter().map(|lane| lane.unwrap_or(any)), bits)
        } else if let Some(&id) = self.by_name.get(value.text).filter(|_| value.text.starts_with('%')) {
            id
        } else {
            let line = self.function.definition(value.text);
            let in_register = line.is_some_and(|line| passes_registers(self.function, line));
            let id = self.graph.push(Kind::Foreign { in_register }, &[], bits, lanes);
            let node = &mut self.graph.nodes[id];
            (node.value, node.line, node.weight) = (Some(value), line, line.map_or(1.0, |it| self.function.weight(it)));
            self.by_name.insert(value.text, id);
            id
        };
        self.graph.nodes[id].uses += 1;
        Some(id)
    }

    fn scalar_range(&self, scalar: Typed<'a>, depth: u32) -> Range {
        let bits = scalar.ty.element.bits;
        let computed = || {
            let line = self.function.definition(scalar.text).filter(|_| depth > 0)?;
            let (_, op, operands) = lane_instruction(&self.function.text.instruction(line)?)?;
            Some(Range::of(op, &Vec::from_iter(operands.iter().map(|&it| self.scalar_range(it, depth - 1))), bits))
        };
        let constant = || Some(Range::of_constants(&[scalar.constant()?[0]?], bits));
        constant().or_else(computed).unwrap_or(Range::full(bits))
    }

    fn complete_phis(&mut self) {
        for id in self.graph.nodes.indices() {
            if let (Kind::Phi(_), Some(line)) = (&self.graph[id].kind, self.graph[id].line) {
                let incoming = self.function.text.instruction(line).and_then(|phi| phi.incoming());
                let values = incoming.into_iter().flat_map(|(_, incoming)| incoming);
                self.graph.nodes[id].operands = values.filter_map(|(value, _)| self.value(value)).collect();
            }
        }
    }

    fn foreign_uses(&mut self, line: usize) {
        let kind = RootKind::Foreign { in_register: passes_registers(self.function, line) };
        for name in names(self.function.text.lines[line]) {
            if let Some(&operand) = self.by_name.get(name).filter(|&&id| self.graph[id].line != Some(line)) {
                self.graph.nodes[operand].uses += 1;
                self.roots.push(Root { kind, operand, line });
            }
        }
    }

    /// Constants and splats join no webs together, since each web can make its own. But only one may replace the line
    /// of a splat, as those of macros do.
    fn webs(&self) -> Vec<Web> {
        let is_shared = |id: Id| matches!(self.graph[id].kind, Kind::Constant(_) | Kind::Splat(_));
        let count = self.graph.nodes.len();
        let mut sets = UnionFind::new(count + self.roots.len());
        let edges = self
            .graph
            .nodes
            .iter_enumerated()
            .flat_map(|(id, node)| node.operands.iter().map(move |&it| (id.index(), it)));
        for (user, operand) in edges.chain((count..).zip(self.roots.iter().map(|root| root.operand))) {
            let takes_register = |root: &Root| root.kind == RootKind::Foreign { in_register: true };
            if !is_shared(operand) || user >= count && takes_register(&self.roots[user - count]) {
                sets.union(user, operand.index());
            }
        }
        let mut webs = std::collections::BTreeMap::<usize, Web>::new();
        self.graph.nodes.indices().for_each(|id| webs.entry(sets.find(id.index())).or_default().nodes.push(id));
        (count..).zip(&self.roots).for_each(|(at, &root)| webs.entry(sets.find(at)).or_default().roots.push(root));
        webs.into_iter().filter(|(_, web)| !web.roots.is_empty()).map(|(number, web)| Web { number, ..web }).collect()
    }
}

/// Whether a line is a macro of an operation, takes its results apart, or has a vector as one integer.
fn passes_registers(function: &Function, line: usize) -> bool {
    function.text.instruction(line).is_some_and(|instruction| match instruction.opcode {
        "call" => function.text.lines[line].contains(" asm "),
        opcode => ["extractvalue", "bitcast"].contains(&opcode),
    })
}

/// A scalar among zeros, or a zero among other lanes.
fn insertion<'a>(instruction: &Instruction<'a>) -> Option<(Type, Kind<'a>, Vec<Typed<'a>>)> {
    let (base, scalar, index) = (instruction.operand(0)?, instruction.operand(1)?, instruction.operand(2)?);
    let (index, lanes) = (index.constant()?[0]?, base.ty.lanes?);
    if scalar.constant() == Some(vec![Some(0)]) {
        let mask = (0..lanes).map(|lane| Some(if u64::from(lane) == index { lanes + lane } else { lane }));
        return Some((base.ty, Kind::Shuffle(mask.collect()), vec![base, Typed { text: "zeroinitializer", ..base }]));
    }
    let is_clear = (0..).zip(base.constant()?).all(|(lane, value)| lane == index || value == Some(0));
    is_clear.then_some((base.ty, Kind::Single(scalar), Vec::new()))
}

fn root<'a>(instruction: &Instruction<'a>) -> Option<(RootKind, Typed<'a>)> {
    if instruction.opcode == "store" {
        return instruction.address().and(Some((RootKind::Store, instruction.operand(0)?)));
    }
    let (_, name, arguments) = instruction.intrinsic()?;
    let name = name.strip_prefix("vector.reduce.")?;
    Some((RootKind::Reduce(binary(name).map(LaneOp::Binary).or_else(|| intrinsic(name))?), arguments[0]))
}

/// The type, the operation and the operands of a scalar or vector instruction that treats each lane alike.
fn lane_instruction<'a>(instruction: &Instruction<'a>) -> Option<(Type, LaneOp, Vec<Typed<'a>>)> {
    let opcode = instruction.opcode;
    let flags = |ty: Type| Type { lanes: ty.lanes, ..Type::scalar(1) };
    if let Some(op) = binary(opcode).map(LaneOp::Binary).or_else(|| float(opcode).map(LaneOp::Float)) {
        return instruction.pair().map(|pair| (pair[0].ty, op, pair.into()));
    }
    match opcode {
        "icmp" => {
            let ((comparison, is_swapped), [a, b]) = (comparison(instruction.flags.last()?)?, instruction.pair()?);
            Some((flags(a.ty), LaneOp::Compare(comparison), if is_swapped { vec![b, a] } else { vec![a, b] }))
        }
        "fcmp" => {
            let (comparison, pair) = (float_comparison(instruction.flags.last()?)?, instruction.pair()?);
            Some((flags(pair[0].ty), LaneOp::FloatCompare(comparison), pair.into()))
        }
        "fneg" => instruction.operand(0).map(|a| (a.ty, LaneOp::Float(FloatOp::Neg), vec![a])),
        "select" => {
            let operands = (0..3).map(|index| instruction.operand(index)).collect::<Option<Vec<_>>>()?;
            (operands[0].ty.lanes == operands[1].ty.lanes).then(|| (operands[1].ty, LaneOp::Select, operands))
        }
        // A register holds no poison.
        "freeze" => {
            instruction.operand(0).map(|a| (a.ty, LaneOp::Truncate, vec![a])).filter(|_| is_vector(instruction))
        }
        "call" => {
            let (ty, name, mut arguments) = instruction.intrinsic()?;
            let op = intrinsic(name)?;
            arguments.truncate(if op == LaneOp::Abs { 1 } else { 2 });
            (!matches!(op, LaneOp::Saturating { .. }) || ty.element.bits <= 32).then_some((ty, op, arguments))
        }
        _ => {
            let (from, ty) = instruction.cast()?;
            Some((ty, cast(opcode, from.ty.element.bits, ty.element.bits)?, vec![from]))
        }
    }
}

fn is_vector(instruction: &Instruction) -> bool {
    instruction.fields[0].starts_with('<')
}

fn binary(name: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    let names = "add sub mul sdiv udiv srem urem and or xor shl ashr lshr".split(' ');
    let ops = [Add, Sub, Mul, Div, DivU, Rem, RemU, And, Or, Xor, Shl, Shr, ShrU];
    names.zip(ops).find_map(|(known, op)| (known == name).then_some(op))
}

fn float(name: &str) -> Option<FloatOp> {
    let ops = [("fadd", FloatOp::Add), ("fsub", FloatOp::Sub), ("fmul", FloatOp::Mul), ("fdiv", FloatOp::Div)];
    ops.into_iter().find_map(|(known, op)| (known == name).then_some(op))
}

fn intrinsic(name: &str) -> Option<LaneOp> {
    let signed = name.starts_with('s');
    Some(match name {
        "smin" | "umin" => LaneOp::Min { signed },
        "smax" | "umax" => LaneOp::Max { signed },
        "sadd.sat" | "uadd.sat" => LaneOp::Saturating { subtracts: false, signed },
        "ssub.sat" | "usub.sat" => LaneOp::Saturating { subtracts: true, signed },
        "abs" => LaneOp::Abs,
        "fabs" => LaneOp::Float(FloatOp::Abs),
        "sqrt" => LaneOp::Float(FloatOp::Sqrt),
        _ => return None,
    })
}

/// Conversions that would take two roundings, or an integer wider than the primitive's, are left out.
fn cast(opcode: &str, from: u32, to: u32) -> Option<LaneOp> {
    Some(match opcode {
        "trunc" => LaneOp::Truncate,
        "zext" | "sext" => LaneOp::Extend { signed: opcode == "sext" },
        "fpext" | "fptrunc" if from == 32 || to == 32 => LaneOp::FloatConvert,
        "sitofp" | "uitofp" if from <= to => LaneOp::IntToFloat { signed: opcode == "sitofp" },
        "fptosi" | "fptoui" if to <= from.max(32) => LaneOp::FloatToInt { signed: opcode == "fptosi" },
        _ => return None,
    })
}

/// And whether its operands trade places.
fn comparison(predicate: &str) -> Option<(Comparison, bool)> {
    let comparison = match predicate {
        "eq" => Comparison::Eq,
        "ne" => Comparison::Ne,
        "sgt" | "slt" => Comparison::Gt,
        "sge" | "sle" => Comparison::Ge,
        "ugt" | "ult" => Comparison::GtU,
        "uge" | "ule" => Comparison::GeU,
        _ => return None,
    };
    Some((comparison, predicate.contains('l')))
}

fn float_comparison(predicate: &str) -> Option<FloatComparison> {
    let [less, equal, greater] = match &predicate[1..] {
        "eq" => [false, true, false],
        "ne" => [true, false, true],
        "gt" => [false, false, true],
        "ge" => [false, true, true],
        "lt" => [true, false, false],
        "le" => [true, true, false],
        "rd" => [true; 3],
        "no" => [false; 3],
        _ => return None,
    };
    Some(FloatComparison { less, equal, greater, unordered: predicate.starts_with('u') })
}
