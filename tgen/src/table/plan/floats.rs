//! Floats. A type gets registers if the table can add, multiply, compare and move it. Routines do the rest.

use tram_isa::FileId;
use tram_osal::{Flat, Primitive};

use super::arithmetic::spell;
use super::memory::Access;
use super::{Fact, Plan};
use crate::Substitute;
use crate::node::{Fallback, Kind, Node, Type};
use crate::table::goal::{Goal, In, Sketch, WORD};
use crate::table::registers::Ty;

/// LLVM makes every comparison from one of each of these.
const NEEDED_TESTS: [&[&str]; 3] = [&["EQF"], &["LTF", "GTF"], &["LEF", "GEF"]];

impl Ty {
    /// Its member of the plugin's `Description`.
    pub(in crate::table) fn member(self) -> &'static str {
        ["Word", "Single", "Double"][self as usize]
    }
}

impl Plan<'_> {
    pub(super) fn house_floats(&mut self) {
        let (isa, words) = (self.isa, self.registers.words);
        let own = isa.files.iter_enumerated().filter(|(_, file)| file.is_float).map(|(id, _)| id);
        let candidates = own.flat_map(|file| [[Some(file); 2], [Some(file), None]]).chain([[Some(words), None]]);
        for [single, double] in candidates {
            self.settle([Some(words), single, double]);
            if self.can_house(Ty::Single, single) && self.can_house(Ty::Double, double) {
                return;
            }
        }
        self.settle([Some(words), None, None]);
    }

    fn can_house(&self, ty: Ty, file: Option<FileId>) -> bool {
        let computes = |name: &str| self.find(&self.float_goal(Node::named(name), ty)).is_some();
        let tests = |name: &&str| {
            computes(name) || self.find(&self.branch_goal(Node::named(name), ty, In::Value(ty))).is_some()
        };
        file.is_none()
            || computes("ADDF")
                && computes("MULF")
                && NEEDED_TESTS.iter().all(|names| names.iter().any(tests))
                && self.find(&Goal::copy(In::Value(ty), ty)).is_some()
                && [true, false].into_iter().all(|loads| self.find_access(Access::whole(ty, loads)).is_some())
    }

    /// The shipped operations are on singles, and each is one primitive. This is that primitive on either type.
    pub(super) fn float_meaning(&self, node: &'static Node, ty: Ty) -> Flat {
        let is_own = |primitive: &Primitive| {
            use Primitive::{Float, FloatCompare, FloatToInt, IntToFloat};
            matches!(primitive, Float(_) | FloatCompare(_) | FloatToInt { .. } | IntToFloat { .. })
        };
        let mut primitives = self.vocabulary.meaning(node).nodes.iter().map(|node| node.primitive);
        let primitive = primitives.find(is_own).expect("a node on floats has a primitive on floats");
        let mut it = Sketch::new(&float_inputs(node, ty));
        let mut operands = it.inputs.clone();
        let result = match primitive {
            Primitive::FloatCompare(_) => {
                // The shipped operation may give the primitive its inputs in the other order.
                let meaning = self.vocabulary.meaning(node);
                let first = meaning.nodes.iter().find(|it| it.primitive == primitive).map(|it| it.operands[0]);
                if first.is_some_and(|first| meaning.nodes[first].primitive == Primitive::Input(1)) {
                    operands.reverse();
                }
                let holds = it.node(primitive, &operands, 1);
                it.resize(holds, 32, false)
            }
            Primitive::IntToFloat { signed } => {
                let wide = it.resize(operands[0], ty.bits(), signed);
                it.node(primitive, &[wide], ty.bits())
            }
            Primitive::FloatToInt { signed } => {
                let end = if signed { 2f64.powi(31) } else { 2f64.powi(32) };
                it.require_between(operands[0], if signed { -end - 1.0 } else { -1.0 }, end);
                let wide = it.node(primitive, &operands, ty.bits());
                it.resize(wide, 32, false)
            }
            _ => it.node(primitive, &operands, ty.bits()),
        };
        it.finish(vec![result])
    }

    pub(super) fn float_goal(&self, node: &'static Node, ty: Ty) -> Goal {
        let result = if node.output == Type::F32 { ty } else { Ty::Word };
        let meaning = self.float_meaning(node, ty);
        let goal = Goal::value(&float_inputs(node, ty), result, |it, inputs| it.call(&meaning, inputs)[0]);
        Goal { loadable: if node.kind == Kind::Test { &[0, 1] } else { &[] }, ..goal }
    }

    /// The types of floats that have registers.
    pub(super) fn float_types(&self) -> Vec<Ty> {
        [Ty::Single, Ty::Double].into_iter().filter(|&ty| self.registers.homes[ty as usize].is_some()).collect()
    }

    pub(super) fn plan_floats(&mut self) {
        self.section("Floats");
        for ty in self.float_types() {
            for node in self.vocabulary.all().filter(|node| node.is_float() && node.kind != Kind::Test) {
                let capability = node.capabilities[0];
                if self.select_float(&self.float_goal(node, ty), node.spellings[0]) {
                    self.fact(format!("{}.{capability}", ty.member()), Fact::True);
                    self.natives.legal.extend((ty == Ty::Single).then_some(node));
                } else {
                    let substitute =
                        if node.fallback == Fallback::Rewrite { Substitute::Rewrite } else { Substitute::Library };
                    self.lack(format!("{} of {} bits", self.vocabulary.name(node), ty.bits()), substitute);
                }
            }
        }
        self.plan_casts();
    }

    fn plan_casts(&mut self) {
        let convert = |from, to: Ty| {
            Goal::value(&[In::Value(from)], to, |it, inputs| it.node(Primitive::FloatConvert, inputs, to.bits()))
                .by_itself()
        };
        let conversions = [
            (Ty::Single, Ty::Double, "(fpextend {0})", "FP_EXTEND"),
            (Ty::Double, Ty::Single, "(fpround {0})", "FP_ROUND"),
        ];
        for (from, to, spelling, node) in conversions {
            if self.float_types().len() == 2 && self.select_float(&convert(from, to), spelling) {
                self.fact(format!("Double.Nodes[ISD::{node}]"), Fact::True);
            }
        }
        // Within one file the bits need not move, and TableGen says so by itself.
        let is_shared = self.registers.homes[Ty::Single as usize] == Some(self.registers.words);
        let casts = [Goal::copy(WORD, Ty::Single), Goal::copy(In::Value(Ty::Single), Ty::Word)];
        if is_shared || casts.iter().all(|cast| self.find(cast).is_some()) {
            for cast in casts.iter().filter(|_| !is_shared) {
                self.select_float(cast, "(bitconvert {0})");
            }
            self.fact("Single.Nodes[ISD::BITCAST]", Fact::True);
        }
    }

    /// Adds the pattern for a node, and says whether there is one.
    pub(super) fn select_float(&mut self, goal: &Goal, spelling: &str) -> bool {
        let Some((way, result)) = self.find(goal).and_then(|found| self.way(&found)).zip(goal.result) else {
            return false;
        };
        let leaf = |(input, name): (&In, &str)| match input {
            In::Value(ty) => format!("{}:${name}", ty.name()),
            _ => unreachable!("floats come in registers"),
        };
        let leaves: Vec<_> = goal.inputs.iter().zip(["a", "b"]).map(leaf).collect();
        let leaves: Vec<_> = leaves.iter().map(String::as_str).collect();
        self.pattern(format!("({} {})", result.name(), spell(spelling, &leaves)), way);
        true
    }
}

fn float_inputs(node: &Node, ty: Ty) -> Vec<In> {
    vec![if node.input == Type::F32 { In::Value(ty) } else { WORD }; node.input_count()]
}
