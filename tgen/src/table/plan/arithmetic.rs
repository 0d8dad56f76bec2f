//! LLVM's nodes on integers: by one instruction where there is one, and otherwise by TGen's emulations.

use std::collections::HashMap;

use tram_osal::{BinaryOp, Comparison, Flat, OpId, Primitive, signed};

use super::{Fact, Plan, Way};
use crate::emulate::{self, Emulator};
use crate::expansion::{Action, Expansion, Value};
use crate::node::{Fallback, Kind, Node};
use crate::table::goal::{Goal, In, WORD};
use crate::table::instruction::{Instr, Slot, Term};
use crate::table::registers::Ty;
use crate::table::search::Found;
use crate::{Substitute, builtins};

/// A longer emulation is a pseudo-instruction, since a pattern spells out a value at each use.
const MOST_PATTERN_STEPS: usize = 5;
/// A comparison that takes more rows is better made by a branch, if there is one.
const MOST_TEST_ROWS: usize = 4;
/// The counts of the shipped operations that shift by a constant.
const STRIDES: [i64; 5] = [1, 2, 4, 8, 16];

/// The instructions that do one node.
#[derive(Clone, Default)]
pub(super) struct Native {
    pub plain: Option<Found>,
    /// With an immediate as the first and as the second input.
    pub immediates: [Vec<Found>; 2],
    /// Whether a shift takes its count modulo 32, as the shipped operations do.
    pub wraps: bool,
    /// The shifts by one count.
    pub fixed: Vec<(i64, Found)>,
}

#[derive(Default)]
pub(super) struct Natives {
    pub nodes: HashMap<&'static Node, Native>,
    /// The shipped operations that the emulations may run, each as a node and any count.
    operations: HashMap<OpId, (&'static Node, Option<i64>)>,
    /// The nodes that reach selection.
    pub legal: Vec<&'static Node>,
    /// The emulations of comparisons that are used only for want of a branch.
    pub long_tests: HashMap<&'static Node, Way>,
}

/// A node in TableGen, with these leaves.
pub(super) fn spell(spelling: &str, leaves: &[&str]) -> String {
    leaves.iter().enumerate().fold(spelling.into(), |text, (index, leaf)| text.replace(&format!("{{{index}}}"), leaf))
}

fn source(node: &Node, leaves: &[&str]) -> String {
    format!("(i32 {})", spell(node.spellings[0], leaves))
}

const LEAVES: [&str; 2] = ["i32:$a", "i32:$b"];

impl Plan<'_> {
    pub(super) fn plan_arithmetic(&mut self) {
        let is_wanted = |node: &&'static Node| !node.is_float() && !node.touches_memory() && !node.is("SELECT");
        let mut nodes: Vec<_> = self.vocabulary.all().filter(is_wanted).collect();
        // A division may need a shift.
        nodes.sort_by_key(|node| !node.is_shift());
        for &node in &nodes {
            let native = self.native(node);
            self.note_operations(node, &native);
            self.natives.nodes.insert(node, native);
        }
        self.section("Arithmetic");
        nodes.iter().for_each(|&node| self.select_natively(node));
        self.plan_sums();

        self.section("What no one instruction does");
        let mut operations: Vec<_> = self.natives.operations.keys().copied().collect();
        operations.sort();
        let emulator = Emulator::search(self.vocabulary, &operations);
        for &node in &nodes {
            if !self.natives.legal.contains(&node) {
                self.stand_in(node, &emulator);
            }
        }
        self.plan_constant_shifts(&emulator);
        for node in self.natives.legal.clone() {
            for capability in node.capabilities {
                self.fact(capability.replace("Nodes", "Word.Nodes"), Fact::True);
            }
        }
        if self.natives.legal.contains(&Node::named("MULHIU")) {
            self.fact("HasFastHighProduct", Fact::True);
        }
    }

    /// What a node means where C defines it.
    pub(super) fn goal_of(&self, node: &'static Node, meaning: &Flat, inputs: &[In], any_count: bool) -> Goal {
        let divides = |op| meaning.nodes.iter().any(|node| node.primitive == Primitive::Binary(op));
        let goal = Goal::value(inputs, Ty::Word, |it, inputs| {
            if node.is_shift() && !any_count {
                it.require_within(inputs[1], 0, 31, 1);
            } else if divides(BinaryOp::Div) || divides(BinaryOp::Rem) {
                let differences =
                    [it.with(BinaryOp::Xor, inputs[0], i32::MIN.into()), it.with(BinaryOp::Xor, inputs[1], -1)];
                let either = it.binary(BinaryOp::Or, differences[0], differences[1]);
                let fits = it.compare(Comparison::Ne, either, 0);
                it.require(fits);
            } else if node.spellings[0].contains("zero_undef") {
                let has_bits = it.compare(Comparison::Ne, inputs[0], 0);
                it.require(has_bits);
            }
            it.call(meaning, inputs)[0]
        });
        // A flag becomes a number by a choice between 0 and 1.
        Goal { loadable: if node.kind == Kind::Test { &[0, 1] } else { &[0] }, ..goal }
    }

    fn native(&self, node: &'static Node) -> Native {
        if node.is_builtin() {
            let meanings = builtins::meanings(self.vocabulary.name(node), self.opset());
            let plain = meanings.iter().find_map(|meaning| self.find(&self.goal_of(node, meaning, &[WORD], false)));
            return Native { plain, ..Native::default() };
        }
        let goal = |inputs: &[In], any_count| self.goal_of(node, self.vocabulary.meaning(node), inputs, any_count);
        if node.input_count() == 1 {
            return Native { plain: self.find(&goal(&[WORD], false)), ..Native::default() };
        }
        let wrapping = self.find(&goal(&[WORD; 2], true)).filter(|found| self.way(found).is_some());
        let mut native = Native { wraps: wrapping.is_some(), plain: wrapping, ..Native::default() };
        if node.is_shift() && !native.wraps {
            native.plain = self.find(&goal(&[WORD; 2], false));
        }
        if !matches!(node.kind, Kind::Commutative(_)) {
            native.immediates[0] = self.find_all(&goal(&[In::Immediate, WORD], false));
        }
        native.immediates[1] = self.find_all(&goal(&[WORD, In::Immediate], false));
        if node.is_shift() && !native.wraps {
            let fixed = |count| Some((count, self.find(&goal(&[WORD, In::Fixed(count)], false))?));
            native.fixed = STRIDES.into_iter().filter_map(fixed).collect();
        }
        native
    }

    /// Tells the emulations of the shipped operations that the table does in full.
    fn note_operations(&mut self, node: &'static Node, native: &Native) {
        let (opset, name) = (self.opset(), self.vocabulary.name(node));
        let whole = opset.find(name).filter(|_| native.plain.is_some() && (native.wraps || !node.is_shift()));
        self.natives.operations.extend(whole.map(|op| (op, (node, None))));
        let fixed =
            native.fixed.iter().filter_map(|&(count, _)| Some((opset.find(&format!("{name}{count}_32"))?, count)));
        self.natives.operations.extend(fixed.map(|(op, count)| (op, (node, Some(count)))));
    }

    /// Adds the best instruction for a node on these operands, of which some may be numbers.
    pub(super) fn run(&self, way: &mut Way, node: &'static Node, operands: &[Term]) -> Option<Term> {
        let native = self.natives.nodes.get(node)?;
        let mut operands = operands.to_vec();
        if matches!((node.kind, operands[0]), (Kind::Commutative(_), Term::Number(_))) {
            operands.swap(0, 1);
        }
        if operands.get(1) == Some(&Term::Number(0)) && (node.kind == Kind::Commutative(Some(0)) || node.is("SUB")) {
            return Some(operands[0]);
        }
        let with_immediate = operands.iter().zip(&native.immediates).find_map(|(operand, all)| match *operand {
            Term::Number(number) => all.iter().find(|found| found.range().is_some_and(|range| range.holds(number))),
            _ => None,
        });
        let fixed = native.fixed.iter().find(|(count, _)| operands.get(1) == Some(&Term::Number(*count)));
        self.apply(way, with_immediate.or(fixed.map(|(_, found)| found)).or(native.plain.as_ref())?, &operands)
    }

    fn select_natively(&mut self, node: &'static Node) {
        let native = self.natives.nodes[node].clone();
        let plain = native.plain.as_ref().and_then(|found| self.way(found));
        if let Some(way) = &plain {
            self.natives.legal.push(node);
            self.pattern(source(node, &LEAVES), way.clone());
            if node.is_shift() && native.wraps {
                self.pattern(source(node, &["i32:$a", "(and i32:$b, 31)"]), way.clone());
            }
        }
        let is_rotation = node.is("ROTL") || node.is("ROTR");
        for (place, all) in native.immediates.iter().enumerate() {
            // LLVM puts the constant of a comparison second.
            for found in all.iter().filter(|_| place == 1 || node.kind != Kind::Test) {
                let (Some(way), leaf) = (self.way(found), self.immediate_leaf(found, ["a", "b"][place])) else {
                    continue;
                };
                let mut leaves = LEAVES;
                leaves[place] = &leaf;
                self.pattern(source(node, &leaves), way);
                if is_rotation && place == 1 && found.range().is_some_and(|range| range.holds(1) && range.holds(31)) {
                    self.fact(node.capabilities[0].replace("Nodes", "Word.ByConstant"), Fact::True);
                }
            }
        }
    }

    /// The additions that frames are made with.
    fn plan_sums(&mut self) {
        let add = Node::named("ADD");
        let sum = |plan: &Self, second| {
            plan.find_roomy(&plan.goal_of(add, plan.vocabulary.meaning(add), &[WORD, second], false).by_itself())
        };
        match sum(self, WORD).and_then(|found| self.way(&found)) {
            Some(way) => {
                let recipe = self.used_recipe(&way);
                self.fact("Add", Fact::Recipe(recipe));
            }
            None => self.need("the sum of two registers", "rd = ADD(rs1, rs2)"),
        }
        if let Some((way, range)) = sum(self, In::Immediate).and_then(|found| self.way(&found).zip(found.range())) {
            let recipe = self.used_recipe(&way);
            self.fact("AddImmediate", Fact::Recipe(recipe));
            self.fact("AddImmediates", Fact::Range(range));
        }
    }

    /// An emulation in the table's instructions, given its inputs. With `immediate`, the step that reads the second
    /// input takes it so, and is given back.
    fn emulate(&self, expansion: &Expansion, inputs: &[Term], immediate: bool) -> Option<(Way, Option<Found>)> {
        let (mut way, mut results, mut taker) = (Way::default(), Vec::new(), None);
        for step in &expansion.steps {
            let Action::Run(op) = step.action else { return None };
            let (node, count) = self.natives.operations[&op];
            let term = |value: &Value| match *value {
                Value::Input(index) => inputs[index],
                Value::Constant(bits) => Term::Number(signed(bits, 32)),
                Value::Step(step, _) => results[step],
            };
            let operands: Vec<_> = step.inputs.iter().map(term).chain(count.map(Term::Number)).collect();
            let result = match step.inputs.iter().position(|&value| immediate && value == Value::Input(1)) {
                Some(_) if taker.is_some() || step.inputs.iter().all(|&value| value == Value::Input(1)) => return None,
                Some(place) => {
                    let found = self.natives.nodes[node].immediates.get(place)?.first()?;
                    self.apply(&mut way, taker.insert(found.clone()), &operands)
                }
                None => self.run(&mut way, node, &operands),
            };
            results.push(result?);
        }
        let Value::Step(last, _) = expansion.results[0] else { return None };
        (results[last] == Term::Temporary(way.0.len().checked_sub(1)?)).then_some((way, taker))
    }

    fn emulation_pattern(&mut self, name: &str, source: String, input_count: usize, mut way: Way) {
        if way.0.len() > MOST_PATTERN_STEPS {
            let class = self.class_name(self.registers.words);
            let pseudo = Instr {
                name: format!("Pseudo{}", name.replace(' ', "_")),
                outputs: vec![Slot::named("result", &class)],
                inputs: ["a", "b"][..input_count].iter().map(|name| Slot::named(name, &class)).collect(),
                flags: ["usesCustomInserter"].into(),
                steps: self.used_recipe(&way),
                ..Instr::default()
            };
            let pseudo = self.add_pseudo(pseudo);
            way = Way::default();
            self.push(&mut way, pseudo, (0..input_count).map(Term::Given).collect());
        }
        self.pattern(source, way);
    }

    pub(super) fn select_emulation(&mut self, node: &'static Node, way: Way) {
        let name = self.vocabulary.name(node);
        self.natives.legal.push(node);
        self.lack(name, Substitute::Emulation(self.describe(&way)));
        self.emulation_pattern(name, source(node, &LEAVES), node.input_count(), way);
    }

    /// Decides what becomes of a node that no instruction does.
    fn stand_in(&mut self, node: &'static Node, emulator: &Emulator) {
        let name = self.vocabulary.name(node);
        // LLVM makes a remainder from the quotient itself, and can then share that.
        let quotient = [("MOD", "DIV"), ("MODU", "DIVU")].into_iter().find(|(remainder, _)| node.is(remainder));
        let is_rewritten = node.fallback == Fallback::Rewrite
            || quotient.is_some_and(|(_, quotient)| self.natives.legal.contains(&Node::named(quotient)));
        let expansion =
            emulator.best(emulate::Goal::Node(node)).filter(|it| !is_rewritten && it.cost() <= node.step_limit);
        let given = [Term::Given(0), Term::Given(1)];
        let Some((expansion, (way, _))) = expansion.and_then(|it| Some((it, self.emulate(it, &given, false)?))) else {
            match node.fallback {
                _ if node.is_builtin() || node.kind == Kind::Test => {}
                _ if is_rewritten => self.lack(name, Substitute::Rewrite),
                Fallback::None if node.is("ADD") => {}
                Fallback::None => {
                    self.need(&format!("{name}, or what it can be made of"), &format!("rd = {name}(rs1, rs2)"))
                }
                _ => self.lack(name, Substitute::Library),
            }
            return;
        };
        let length = way.0.len();
        if node.kind == Kind::Test && self.rows(&way).count() > MOST_TEST_ROWS {
            self.natives.long_tests.insert(node, way);
            return;
        }
        self.select_emulation(node, way);
        if length > MOST_PATTERN_STEPS || !self.natives.nodes[node].immediates[1].is_empty() {
            return;
        }
        if let Some((way, Some(taker))) = self.emulate(expansion, &given, true) {
            self.pattern(source(node, &["i32:$a", &self.immediate_leaf(&taker, "b")]), way);
        }
        if let Some((way, _)) =
            self.emulate(expansion, &[given[0], Term::Number(0)], false).filter(|(it, _)| it.0.len() < length)
        {
            self.pattern(source(node, &["i32:$a", "0"]), way);
        }
    }

    /// Where a shift by a register is a routine, each constant count needs a pattern.
    fn plan_constant_shifts(&mut self, emulator: &Emulator) {
        let right = Node::named("SHRU");
        let is_quick = |goal| emulator.best(goal).is_some_and(|expansion| expansion.cost() < 16);
        let shifts_right = self.natives.legal.contains(&right) || is_quick(emulate::Goal::Shift(right, 1));
        if shifts_right {
            self.fact("HasRightShifter", Fact::True);
        }
        for node in ["SHL", "SHR", "SHRU"].map(Node::named) {
            let (native, name) = (self.natives.nodes[node].clone(), self.vocabulary.name(node));
            // The plugin calls a routine for the shorter shifts to the right, if they would take many steps.
            let first = if shifts_right || node.is("SHL") { 1 } else { 28 };
            let is_open = |&count: &u32| {
                !native.immediates[1].iter().any(|found| found.range().is_some_and(|range| range.holds(count.into())))
            };
            for count in (first..32).filter(is_open).filter(|_| native.plain.is_none()) {
                let expansion = emulator.best(emulate::Goal::Shift(node, count));
                match expansion.and_then(|expansion| self.emulate(expansion, &[Term::Given(0)], false)) {
                    Some((way, _)) => {
                        let source = source(node, &["i32:$a", &format!("(i32 {count})")]);
                        self.emulation_pattern(&format!("{name} {count}"), source, 1, way);
                    }
                    None if self.natives.legal.contains(&node) => {}
                    None => {
                        self.need(
                            &format!("{name} by a constant, or what it can be made of"),
                            &format!("rd = {name}(rs1, imm)"),
                        );
                        break;
                    }
                }
            }
        }
    }
}
