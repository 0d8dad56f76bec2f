//! Conditional branches and choices.
//!
//! A condition is tested by one branch if the table has it, and otherwise by an instruction whose result a branch
//! compares with 0. A choice is a conditional move if there is one. If not, it is a pseudo-instruction with a branch's
//! operands, which becomes that branch round one of the values.

use tram_osal::{Flat, Primitive};

use super::arithmetic::spell;
use super::{Fact, Plan, Way};
use crate::Substitute;
use crate::node::{Kind, Node};
use crate::table::function::Effect;
use crate::table::goal::{Goal, In, Sketch, WORD};
use crate::table::instruction::{Instr, InstrId, Slot, Takes, Term};
use crate::table::registers::Ty;
use crate::table::search::Found;

/// The comparisons with 0 that a second instruction may branch on, the most usual first.
const WITH_ZERO: [&str; 6] = ["NE", "EQ", "LT", "GE", "GT", "LE"];
/// LLVM writes `a >= 0` and `a <= 0` as these.
const STRICT: [(&str, &str); 2] = [("GE", "(setgt i32:$a, -1)"), ("LE", "(setlt i32:$a, 1)")];
/// A truth value in a register.
const NONZERO: &str = "i32:$a";

/// A condition of `$a` and perhaps `$b`, and the way to a branch that is taken if it holds. The target is given third.
struct Test {
    source: String,
    way: Way,
}

impl Plan<'_> {
    fn condition(&self, node: &'static Node, ty: Ty) -> Flat {
        if ty == Ty::Word { self.vocabulary.meaning(node).clone() } else { self.float_meaning(node, ty) }
    }

    pub(super) fn branch_goal(&self, node: &'static Node, ty: Ty, second: In) -> Goal {
        Goal::new(&[In::Value(ty), second, In::Target], None, Effect::Branch, |it, inputs| {
            let holds = it.call(&self.condition(node, ty), inputs)[0];
            vec![inputs[2], it.resize(holds, 1, false)]
        })
    }

    pub(super) fn plan_conditions(&mut self) {
        let is_test = |node: &&'static Node| node.kind == Kind::Test;
        let (floats, words): (Vec<_>, Vec<_>) = self.vocabulary.all().filter(is_test).partition(|node| node.is_float());
        let with_zero =
            |&node: &&'static Node| Some((node, self.find(&self.branch_goal(node, Ty::Word, In::Fixed(0)))?));
        let zero: Vec<_> = WITH_ZERO.map(Node::named).iter().filter_map(with_zero).collect();
        let Some(nonzero) = zero.first().filter(|(node, _)| node.is("NE")).and_then(|(_, found)| self.way(found))
        else {
            return self.need("a branch that is taken if a register is not 0", "OP(BNE, rs1, rs2, target)");
        };

        let mut tests = Vec::new();
        self.section("Comparisons");
        for node in words {
            let found = self.word_tests(node, &zero);
            let name = self.vocabulary.name(node);
            if !self.natives.legal.contains(&node) {
                match (
                    found.first().filter(|test| test.source.contains("i32:$b")),
                    self.natives.long_tests.remove(node),
                ) {
                    (Some(test), _) => self.compare_by_branch(name, test),
                    (None, Some(way)) => self.select_emulation(node, way),
                    (None, None) => self.need(
                        &format!("the comparison {name}, or what it can be made of"),
                        &format!("rd = {name}(rs1, rs2)"),
                    ),
                }
            }
            tests.extend(found);
        }
        for (ty, node) in self.float_types().into_iter().flat_map(|ty| floats.iter().map(move |&node| (ty, node))) {
            tests.extend(self.float_tests(node, ty));
        }
        tests.push(Test { source: NONZERO.into(), way: nonzero });

        self.section("Branches");
        for Test { source, way } in &tests {
            self.named_pattern(format!("(brcond {source}, bb:$target)"), &["a", "b", "target"], way.clone());
        }
        self.plan_choices(&tests);
        self.pair_opposites(&tests);
    }

    /// The tests for one comparison: of two registers first, if there is one, and then with constants.
    fn word_tests(&mut self, node: &'static Node, zero: &[(&'static Node, Found)]) -> Vec<Test> {
        let source = |second: &str| format!("(i32 {})", spell(node.spellings[0], &["i32:$a", second]));
        let mut tests = Vec::new();
        let mut is_direct = false;
        for second in [WORD, In::Immediate] {
            let direct = self.find_all(&self.branch_goal(node, Ty::Word, second));
            is_direct |= !direct.is_empty();
            let mut ways: Vec<_> = direct.into_iter().filter_map(|found| Some((self.way(&found)?, found))).collect();
            if !is_direct {
                ways = zero
                    .iter()
                    .find_map(|(last, branch)| self.two_steps(node, second, last, branch))
                    .unwrap_or_default();
            }
            for (way, found) in ways {
                let leaf = if second == WORD { "i32:$b".into() } else { self.immediate_leaf(&found, "b") };
                if let Some(range) = found.range().filter(|_| !self.has_fact("CompareImmediates")) {
                    self.fact("CompareImmediates", Fact::Range(range));
                }
                tests.push(Test { source: source(&leaf), way });
            }
        }
        if let Some(way) = zero.iter().find(|(known, _)| *known == node).and_then(|(_, found)| self.way(found)) {
            let strict = STRICT.iter().find(|(name, _)| node.is(name));
            let same = |test: &Test| test.way.0.len() == 1 && test.way.0[0].instr == way.0[way.0.len() - 1].instr;
            if !tests.iter().any(same) {
                tests.push(Test { source: source("0"), way: way.clone() });
            }
            tests.extend(strict.map(|(_, source)| Test { source: format!("(i32 {source})"), way }));
        }
        tests
    }

    /// An instruction for whose result `last` holds, against 0, just when the comparison does; and then that branch.
    fn two_steps(
        &self,
        node: &'static Node,
        second: In,
        last: &'static Node,
        branch: &Found,
    ) -> Option<Vec<(Way, Found)>> {
        let mut then = Sketch::new(&[WORD, In::Fixed(0)]);
        let holds = then.call(self.vocabulary.meaning(last), &then.inputs.clone());
        let goal = self.goal_of(node, self.vocabulary.meaning(node), &[WORD, second], false);
        let way = |found: Found| {
            let mut way = self.way(&found)?;
            let value = Term::Temporary(way.0.len() - 1);
            self.apply(&mut way, branch, &[value, Term::Number(0), Term::Given(2)])?;
            Some((way, found))
        };
        let found = self.find_all(&Goal { then: Some(then.finish(holds)), ..goal });
        Some(Vec::from_iter(found.into_iter().filter_map(way))).filter(|ways| !ways.is_empty())
    }

    fn float_tests(&mut self, node: &'static Node, ty: Ty) -> Vec<Test> {
        let branch = self.find(&self.branch_goal(node, ty, In::Value(ty))).and_then(|found| self.way(&found));
        let leaves = ["a", "b"].map(|name| format!("{}:${name}", ty.name()));
        let (goal, mut tests) = (self.float_goal(node, ty), Vec::new());
        // The second spelling is for where NaNs do not matter.
        for (spelling, capability) in node.spellings.iter().zip(node.capabilities) {
            let source = format!("(i32 {})", spell(spelling, &[&leaves[0], &leaves[1]]));
            let test = branch.clone().map(|way| Test { source, way });
            match (self.select_float(&goal, spelling), &test) {
                (true, _) => {}
                (false, Some(test)) => self.compare_by_branch("", test),
                (false, None) => break,
            }
            self.fact(capability.replace("FloatTests", &format!("{}.Tests", ty.member())), Fact::True);
            tests.extend(test);
        }
        tests
    }

    /// Makes the value of a comparison as a choice between 1 and 0.
    fn compare_by_branch(&mut self, name: &str, test: &Test) {
        if let Some(way) = self.choose_by_branch(test, Ty::Word, [Term::Number(1), Term::Number(0)]) {
            if !name.is_empty() {
                self.lack(name, Substitute::Emulation(self.describe(&test.way)));
            }
            self.pattern(test.source.clone(), way);
        }
    }

    fn choose_by_branch(&mut self, test: &Test, ty: Ty, values: [Term; 2]) -> Option<Way> {
        let mut way = test.way.clone();
        let branch = way.0.pop()?;
        let class = self.class_name(self.registers.homes[ty as usize]?);
        let slots = self.instrs[branch.instr].inputs.clone().into_iter().zip(branch.terms);
        let (slots, operands): (Vec<_>, Vec<_>) =
            slots.filter(|(slot, _)| !matches!(slot.takes, Takes::Target(_))).unzip();
        let result = Slot::named("Chosen", &class);
        let is_it = |instr: &Instr| instr.test == Some(branch.instr) && instr.outputs[0] == result;
        let pseudo = self.instrs.position(is_it).unwrap_or_else(|| {
            self.mark_used(branch.instr);
            let tested = &self.instrs[branch.instr];
            self.add_pseudo(Instr {
                name: format!("Select{}_{}", class.trim_end_matches("Regs"), tested.name.trim_start_matches("Pseudo")),
                outputs: vec![result.clone()],
                inputs: [vec![Slot::named("Yes", &class), Slot::named("No", &class)], slots].concat(),
                flags: ["usesCustomInserter"].into(),
                test: Some(branch.instr),
                ..Instr::default()
            })
        });
        let mut inputs = Vec::new();
        for value in values {
            inputs.push(if let Term::Number(number) = value { self.constant(&mut way, number)? } else { value });
        }
        self.push(&mut way, pseudo, [inputs, operands].concat());
        Some(way)
    }

    fn plan_choices(&mut self, tests: &[Test]) {
        self.section("Choices");
        for ty in [Ty::Word].into_iter().chain(self.float_types()) {
            let moves = self.conditional_moves(ty);
            let chosen = if moves.iter().any(|test| test.source == NONZERO) {
                moves
            } else {
                let values = [Term::Given(2), Term::Given(3)];
                let choose = |test: &Test| {
                    Some(Test { way: self.choose_by_branch(test, ty, values)?, source: test.source.clone() })
                };
                tests.iter().filter_map(choose).collect()
            };
            for Test { source, way } in chosen {
                let source = format!("({0} (select {source}, {0}:$yes, {0}:$no))", ty.name());
                self.named_pattern(source, &["a", "b", "yes", "no"], way);
            }
        }
    }

    /// Here each way makes the choice, and is given the two values third and fourth.
    fn conditional_moves(&self, ty: Ty) -> Vec<Test> {
        let goal = |node: &'static Node, second| {
            Goal::value(&[WORD, second, In::Value(ty), In::Value(ty)], ty, |it, inputs| {
                let holds = it.call(self.vocabulary.meaning(node), inputs)[0];
                let holds = it.resize(holds, 1, false);
                it.node(Primitive::Select, &[holds, inputs[2], inputs[3]], ty.bits())
            })
        };
        let Some(nonzero) = self.find(&goal(Node::named("NE"), In::Fixed(0))).and_then(|found| self.way(&found)) else {
            return Vec::new();
        };
        let mut moves = Vec::new();
        for node in self.vocabulary.all().filter(|node| node.kind == Kind::Test && !node.is_float()) {
            let mut found: Vec<_> =
                self.find(&goal(node, WORD)).map(|found| ("i32:$b".to_owned(), found)).into_iter().collect();
            let immediates = self.find_all(&goal(node, In::Immediate)).into_iter();
            found.extend(immediates.map(|found| (self.immediate_leaf(&found, "b"), found)));
            if found.is_empty() {
                found.extend(self.find(&goal(node, In::Fixed(0))).map(|found| ("0".to_owned(), found)));
            }
            moves.extend(found.into_iter().filter_map(|(leaf, found)| {
                let source = format!("(i32 {})", spell(node.spellings[0], &["i32:$a", &leaf]));
                Some(Test { source, way: self.way(&found)? })
            }));
        }
        moves.push(Test { source: NONZERO.into(), way: nonzero });
        moves
    }

    fn pair_opposites(&mut self, tests: &[Test]) {
        let branches: Vec<InstrId> = tests.iter().filter_map(|test| Some(test.way.0.last()?.instr)).collect();
        for branch in branches {
            if self.instrs[branch].opposite.is_none()
                && let Some(opposite) = self.search().opposite(branch)
            {
                self.mark_used(opposite);
                self.instrs[branch].opposite = Some(opposite);
                self.instrs[opposite].opposite.get_or_insert(branch);
            }
        }
    }
}
