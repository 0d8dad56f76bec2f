//! Patterns for the rows that do several of LLVM's nodes at once, such as custom instructions.
//!
//! Trees come from the row's flat form and, if it runs an operation, from all the DAGs of that. A tree becomes a
//! pattern once the row is proved to compute what it means. The compiler finds other spellings by meaning, before `llc`.

use std::collections::HashSet;

use tram_osal::{BinaryOp, Comparison, Flat, NodeId, Primitive, mask};

use super::operations::Computed;
use super::{Plan, Way};
use crate::node::{Kind, Node, Type, Vocabulary};
use crate::pattern::{Expander, MAX_COMMUTATIVE_NODES, MAX_NODES, Spelling, Tree};
use crate::table::instruction::{InstrId, Range, Slot, Term};
use crate::table::registers::Ty;
use crate::table::td;

/// The trees that are kept for one value.
const MOST_TREES: usize = 4;

impl Plan<'_> {
    pub(super) fn plan_compounds(&mut self, computed: &[Computed]) {
        // A row that serves only with constants for some operands, as a multiply-add multiplies, can do more.
        let patterns = self.sections.iter().flat_map(|(_, all)| all);
        let (mut chosen, mut whole) = (HashSet::new(), HashSet::new());
        for step in patterns.flat_map(|pattern| &pattern.way.0) {
            let instr = &self.instrs[step.instr];
            let inputs = &step.terms[instr.outputs.len()..];
            let is_open = |(place, slot): (usize, &Slot)| {
                let is_fixed = matches!(inputs[place], Term::Register(_) | Term::Temporary(_))
                    || inputs[..place].contains(&inputs[place]);
                !is_fixed || slot.immediate(self.isa).is_some()
            };
            chosen.extend(instr.steps.iter().map(|step| step.instr).chain([step.instr]));
            whole.extend(instr.steps.iter().map(|step| step.instr));
            whole.extend(instr.inputs.iter().enumerate().all(is_open).then_some(step.instr));
        }
        chosen.extend(self.moves.iter().flat_map(|moves| &moves.copy).map(|step| step.instr));
        self.section("Instructions that do several nodes at once");
        let own = Vocabulary::new(&self.isa.opset, self.isa.order, 32);
        for id in self.isa.rows.indices().map(|row| InstrId::new(row.index())) {
            let instr = &self.instrs[id];
            let computes = !instr.outputs.is_empty() && !instr.flags.contains("isCall") && !instr.is_anchored;
            if computes && !whole.contains(&id) && self.isa.rows[id.index()].meaning().is_some() {
                let is_fusible = self.note_fusible(id);
                match self.compound(id, &own, computed) {
                    Ok(patterns) => {
                        for (source, way) in patterns {
                            let names: Vec<_> = self.instrs[id].inputs.iter().map(|slot| slot.name.clone()).collect();
                            self.named_pattern(source, &Vec::from_iter(names.iter().map(String::as_str)), way);
                        }
                    }
                    Err(_) if is_fusible || chosen.contains(&id) => {}
                    Err(reason) => self.unchosen.push((id, reason)),
                }
            }
        }
    }

    /// Notes a row for which the compiler is to look by meaning too, if it is a function of words. Says whether it is.
    fn note_fusible(&mut self, id: InstrId) -> bool {
        let instr = &self.instrs[id];
        let is_word = |slot: &Slot| {
            slot.operand(self.isa)
                .and_then(|operand| operand.class())
                .is_some_and(|class| self.registers.holds(class, Ty::Word))
        };
        let is_compound = |flat: &Flat| {
            let is_step =
                |primitive| !matches!(primitive, Primitive::Input(_) | Primitive::Constant(_) | Primitive::Require);
            let steps = || flat.nodes.iter().map(|node| node.primitive).filter(|&primitive| is_step(primitive));
            let is_integer = |primitive| {
                use Primitive::{Binary, Compare, Lookup, Select, SignExtend, Truncate, ZeroExtend};
                matches!(primitive, Binary(_) | Compare(_) | Select | Truncate | ZeroExtend | SignExtend | Lookup(_))
            };
            steps().count() > 1 && steps().all(is_integer)
        };
        let flat =
            self.flat_of(id).filter(|flat| instr.outputs.len() == 1 && instr.slots().all(is_word) && is_compound(flat));
        self.fusible.extend(flat.clone().map(|flat| (id, flat)));
        flat.is_some()
    }

    fn survives(&self, node: &'static Node) -> bool {
        let by_constant = || self.has_fact(&node.capabilities[0].replace("Nodes", "Word.ByConstant"));
        self.natives.legal.contains(&node)
            || node.is("SELECT")
            || node.is_shift()
            || node.touches_memory()
            || node.kind == Kind::Test && !node.is_float()
            || !node.capabilities.is_empty() && by_constant()
    }

    fn compound(&self, id: InstrId, own: &Vocabulary, computed: &[Computed]) -> Result<Vec<(String, Way)>, String> {
        if self.instrs[id].outputs.len() > 1 {
            return Err("it has several results".into());
        }
        let flat = self.flat_of(id).ok_or("it uses a register that is no operand")?;
        let survives = |node| self.survives(node);
        let (mut trees, mut obstacle) = (Vec::new(), None);
        for Computed { op, places, .. } in computed.iter().filter(|computed| computed.instr == id) {
            match Expander::new(own, &survives).patterns(*op) {
                Ok(found) => trees
                    .extend(Vec::from_iter(found.iter().map(|it| placed(it, places)).filter(|it| !trees.contains(it)))),
                Err(reason) => obstacle = Some(reason),
            }
        }
        let is_words = flat.nodes.iter().all(|node| !matches!(node.primitive, Primitive::Input(_)) || node.width == 32);
        for tree in (Reader { plan: self, flat: &flat }).trees(flat.outputs[0], 0).into_iter().filter(|_| is_words) {
            let commutative = tree.nodes().filter(|node| matches!(node.kind, Kind::Commutative(_))).count();
            if matches!(tree, Tree::Node(..))
                && commutative <= MAX_COMMUTATIVE_NODES
                && tree.count(Kind::Load) < 2
                && !trees.contains(&tree)
                && self.isa.opset.proves(&tree.flatten(self.vocabulary), &flat)
            {
                trees.push(tree);
            }
        }
        if trees.iter().any(is_plain) {
            return Err("another row does the same".into());
        }
        let patterns: Vec<_> = trees.iter().flat_map(|tree| self.spell_compound(id, tree)).collect();
        if patterns.is_empty() {
            return Err(obstacle.unwrap_or("it is no small tree of the nodes that LLVM selects".into()));
        }
        Ok(patterns)
    }

    /// The tree with the instruction's operands as leaves, if they take what it gives them.
    fn spell_compound(&self, id: InstrId, tree: &Tree) -> Vec<(String, Way)> {
        let instr = &self.instrs[id];
        let ty = |ty| if ty == Type::F32 { Ty::Single } else { Ty::Word };
        let holds = |slot: &Slot, ty| {
            slot.operand(self.isa)
                .and_then(|operand| operand.class())
                .is_some_and(|class| self.registers.holds(class, ty))
        };
        let result = match tree {
            Tree::Node(node, _) if !node.is("SELECT") => node.output,
            _ => Type::Word,
        };
        let pattern = |spelling: Spelling| {
            let (mut source, mut inputs) = (spelling.text, Vec::new());
            // From the last, since the name of the first input starts that of the tenth.
            for (index, (slot, given)) in instr.inputs.iter().zip(spelling.inputs).enumerate().rev() {
                let Some(given) = given else {
                    inputs.insert(0, Term::Number(slot.immediate(self.isa)?.default?));
                    continue;
                };
                let leaf = match slot.immediate(self.isa) {
                    Some(immediate) => {
                        Range::of(immediate).filter(|_| given == Type::Word).map(|_| td::operand_name(self, slot))
                    }
                    None => holds(slot, ty(given)).then(|| ty(given).name().to_owned()),
                };
                source =
                    source.replace(&format!("{}:$in{index}", ty(given).name()), &format!("{}:${}", leaf?, slot.name));
                inputs.insert(0, Term::Given(index));
            }
            let mut way = Way::default();
            self.push(&mut way, id, inputs);
            Some((source, way))
        };
        let spellings = tree.spellings(instr.inputs.len(), result, 32).into_iter();
        spellings
            .filter(|it| holds(&instr.outputs[0], ty(result)) && !it.text.contains("bitconvert"))
            .filter_map(pattern)
            .collect()
    }
}

/// Whether it is one node, or a load from a sum. The search has chosen the best row for each of those.
fn is_plain(tree: &Tree) -> bool {
    let Tree::Node(node, operands) = tree else { return false };
    let is_address =
        |it: &Tree| node.kind == Kind::Load && matches!(it, Tree::Node(sum, _) if sum.is("ADD") && is_plain(it));
    operands.iter().all(|operand| matches!(operand, Tree::Input(_)) || is_address(operand))
}

/// A tree on an operation's inputs as one on an instruction's.
fn placed(tree: &Tree, places: &[usize]) -> Tree {
    match tree {
        Tree::Input(index) => Tree::Input(places[*index]),
        Tree::Constant(_) => tree.clone(),
        Tree::Node(node, operands) => {
            Tree::Node(node, operands.iter().map(|operand| placed(operand, places)).collect())
        }
    }
}

/// Reads a flat form as trees of LLVM's nodes, in the shapes that its combiner gives them.
struct Reader<'a> {
    plan: &'a Plan<'a>,
    flat: &'a Flat,
}

impl Reader<'_> {
    /// The trees for a node as a word: zero-extended if it is narrower.
    fn trees(&self, id: NodeId, depth: usize) -> Vec<Tree> {
        let node = &self.flat.nodes[id];
        // The depth also bounds the work on values that are used many times.
        if node.width > 32 || depth > MAX_NODES / 2 {
            return Vec::new();
        }
        let operand = |index: usize| self.trees(node.operands[index], depth + 1);
        let source = node.operands.first().map(|&first| &self.flat.nodes[first]);
        let mut trees = match (node.primitive, source.map(|source| (source.primitive, source.width))) {
            (Primitive::Input(index), _) => vec![Tree::Input(index)],
            (Primitive::Constant(bits), _) => vec![Tree::Constant(bits)],
            (Primitive::Binary(op), _) => {
                let plain = self.apply(binary_name(op), &[operand(0), operand(1)]);
                [Vec::from_iter(plain.iter().flat_map(|tree| self.rotations(tree))), plain].concat()
            }
            (Primitive::Compare(comparison), _) => {
                let ([name, mirrored], operands) = (comparison_names(comparison), [operand(0), operand(1)]);
                let mut trees = self.apply(name, &operands);
                trees.extend(self.apply(mirrored, &[operands[1].clone(), operands[0].clone()]));
                trees
            }
            (Primitive::Select, _) => self.apply("SELECT", &[operand(1), operand(2), operand(0)]),
            (Primitive::Truncate, _) => self.apply("AND", &[operand(0), vec![Tree::Constant(mask(node.width))]]),
            (Primitive::ZeroExtend, _) => operand(0),
            (Primitive::Load(_), _) => self.apply(["LDU8", "LDU16", "LD32"][(node.width / 16) as usize], &[operand(0)]),
            (Primitive::SignExtend, Some((inner, bits @ (8 | 16))))
                if inner == Primitive::Truncate || matches!(inner, Primitive::Load(_)) =>
            {
                let names = if inner == Primitive::Truncate { ["SXQW", "SXHW"] } else { ["LD8", "LD16"] };
                let below = self.flat.nodes[node.operands[0]].operands[0];
                let (below, count) = (self.trees(below, depth + 1), vec![Tree::Constant(u64::from(32 - bits))]);
                let mut trees = self.apply(names[(bits / 16) as usize], std::slice::from_ref(&below));
                if trees.is_empty() && inner == Primitive::Truncate {
                    trees = self.apply("SHR", &[self.apply("SHL", &[below, count.clone()]), count]);
                }
                trees
            }
            _ => Vec::new(),
        };
        trees.dedup();
        trees.retain(|tree| tree.nodes().count() <= MAX_NODES);
        trees.truncate(MOST_TREES);
        trees
    }

    fn apply(&self, name: &str, operands: &[Vec<Tree>]) -> Vec<Tree> {
        let node = Node::named(name);
        if !self.plan.survives(node) || operands.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        let alternative = |index: usize| {
            let operands = operands.iter().map(|each| each[index.min(each.len() - 1)].clone());
            Tree::canonical(node, operands.collect(), self.plan.vocabulary)
        };
        (0..operands.iter().map(Vec::len).max().unwrap_or(0)).map(alternative).collect()
    }

    /// Where the table rotates, LLVM makes a rotation of two opposite shifts.
    fn rotations(&self, tree: &Tree) -> Vec<Tree> {
        let Tree::Node(join, halves) = tree else { return Vec::new() };
        let shift = |name| {
            halves.iter().find_map(|half| match half {
                Tree::Node(node, operands) if node.is(name) => match operands[..] {
                    [ref value, Tree::Constant(count)] => Some((value, count)),
                    _ => None,
                },
                _ => None,
            })
        };
        match shift("SHL").zip(shift("SHRU")) {
            Some(((value, left), (same, right))) if join.is("IOR") && value == same && left + right == 32 => {
                let rotation = |(name, count)| self.apply(name, &[vec![value.clone()], vec![Tree::Constant(count)]]);
                [("ROTL", left), ("ROTR", right)].into_iter().flat_map(rotation).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn binary_name(op: BinaryOp) -> &'static str {
    use BinaryOp::*;
    match op {
        Add => "ADD",
        Sub => "SUB",
        Mul => "MUL",
        Div => "DIV",
        DivU => "DIVU",
        Rem => "MOD",
        RemU => "MODU",
        And => "AND",
        Or => "IOR",
        Xor => "XOR",
        Shl => "SHL",
        Shr => "SHR",
        ShrU => "SHRU",
    }
}

/// The node, and the one for the operands in the other order.
fn comparison_names(comparison: Comparison) -> [&'static str; 2] {
    match comparison {
        Comparison::Eq => ["EQ"; 2],
        Comparison::Ne => ["NE"; 2],
        Comparison::Gt => ["GT", "LT"],
        Comparison::Ge => ["GE", "LE"],
        Comparison::GtU => ["GTU", "LTU"],
        Comparison::GeU => ["GEU", "LEU"],
    }
}
