//! Decides, as data, all that the back end for a table contains.

mod arithmetic;
mod compound;
mod conditions;
mod constants;
mod control;
mod floats;
mod memory;
mod operations;
mod statements;

use std::collections::HashMap;

use index_vec::IndexVec;
use tram_isa::{Column, FileId, Isa, KindId, RegisterId, RowId};
use tram_osal::{Flat, Opset};
use tram_support::Diagnostics;

use super::function::{self, Function};
use super::goal::Goal;
use super::instruction::{Instr, InstrId, Range, Slot, Step, Term};
use super::names::{self, Namer};
use super::registers::{Registers, Ty};
use super::search::{Bound, Found, Search};
use crate::node::Vocabulary;
use crate::{Lack, Selection, Substitute};
pub(super) use constants::Piece;
pub(super) use statements::Statement;

/// With shorter offsets than this, the plugin keeps a register free for the addresses of spills.
const FAIR_OFFSET: i64 = 255;

/// Straight-line code. Its inputs are given, and its last step gives any result.
#[derive(Clone, Debug, Default)]
pub(super) struct Way(pub Vec<Step>);

/// What LLVM selects for a tree of its nodes.
#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// In TableGen.
    pub source: String,
    /// Of the leaves that the way is given.
    pub names: Vec<String>,
    pub way: Way,
    /// Whether it is repeated for each kind of symbol, which it calls `Symbol`.
    pub is_for_symbols: bool,
}

/// The value of a member of the plugin's `Description`.
#[derive(Clone, Debug)]
pub(super) enum Fact {
    True,
    Instr(InstrId),
    Range(Range),
    Recipe(Vec<Step>),
}

/// How the registers of a file are copied and spilled.
pub(super) struct Moves {
    pub copy: Vec<Step>,
    pub load: Vec<Step>,
    pub store: Vec<Step>,
}

pub(super) struct Plan<'a> {
    pub isa: &'a Isa,
    pub registers: Registers<'a>,
    /// What TableGen calls the target.
    pub name: String,
    pub register_names: IndexVec<RegisterId, String>,
    pub instrs: IndexVec<InstrId, Instr>,
    /// Each with its heading.
    pub sections: Vec<(&'static str, Vec<Pattern>)>,
    pub facts: Vec<(String, Fact)>,
    /// For each of the registers' files.
    pub moves: Vec<Moves>,
    /// The ways to make a constant, the shortest first. The last takes any, in `pieces`.
    pub constants: Vec<(Range, Way)>,
    pub pieces: Vec<Piece>,
    pub statements: Vec<Statement>,
    pub numbers: Vec<(String, i64)>,
    pub lacks: Vec<Lack>,
    /// Why C cannot be compiled.
    pub errors: Diagnostics,
    /// The rows that LLVM does not choose though they compute something, each with the reason.
    pub unchosen: Vec<(InstrId, String)>,
    /// The compound rows that are functions of words, with what they compute.
    pub fusible: Vec<(InstrId, Flat)>,

    vocabulary: &'a Vocabulary<'a>,
    functions: Vec<Function>,
    holds: HashMap<KindId, Vec<Ty>>,
    namer: Namer,
    natives: arithmetic::Natives,
}

impl<'a> Plan<'a> {
    /// The vocabulary is that of the shipped operations, which say what LLVM's nodes mean.
    pub fn new(isa: &'a Isa, registers: Registers<'a>, vocabulary: &'a Vocabulary<'a>) -> Self {
        let mut namer = Namer::new();
        let name = namer.capitals(&isa.name);
        let register_names = isa.registers.iter().map(|register| namer.capitals(&register.name)).collect();
        let row = |id| Instr::of_row(isa, id, row_name(isa, id, &mut namer));
        let mut instrs = isa.rows.indices().map(row).collect();
        let functions = function::all(isa, &registers, &mut instrs);
        let mut plan = Self {
            isa,
            registers,
            name,
            register_names,
            instrs,
            sections: Vec::new(),
            facts: Vec::new(),
            moves: Vec::new(),
            constants: Vec::new(),
            pieces: Vec::new(),
            statements: Vec::new(),
            numbers: Vec::new(),
            lacks: Vec::new(),
            errors: Diagnostics::new(),
            unchosen: Vec::new(),
            fusible: Vec::new(),
            vocabulary,
            functions,
            holds: HashMap::new(),
            namer,
            natives: arithmetic::Natives::default(),
        };
        plan.settle([Some(plan.registers.words), None, None]);
        plan.plan_constants();
        plan.house_floats();
        plan.plan_arithmetic();
        plan.plan_memory();
        plan.plan_floats();
        plan.plan_conditions();
        let computed = plan.computed();
        plan.plan_compounds(&computed);
        plan.plan_control();
        plan.plan_statements(&computed);
        plan
    }

    /// The patterns that end in a row alone, or why it has none.
    pub fn selection(&self, row: RowId) -> Option<Selection> {
        let runs = |step: &Step| {
            step.instr == row.index() || self.instrs[step.instr].steps.iter().any(|it| it.instr == row.index())
        };
        let patterns = self.sections.iter().flat_map(|(_, patterns)| patterns);
        let sources = patterns.filter(|it| matches!(&it.way.0[..], [step] if runs(step))).map(|it| it.source.clone());
        let reason = self.unchosen.iter().find(|(instr, _)| *instr == row.index());
        let by_meaning =
            self.fusible.iter().filter(|(instr, _)| *instr == row.index()).map(|_| "whatever computes the same".into());
        let sources = Some(Vec::from_iter(sources.chain(by_meaning))).filter(|sources| !sources.is_empty());
        sources.map(Selection::Automatic).or_else(|| reason.map(|(_, reason)| Selection::NoPattern(reason.clone())))
    }

    /// Decides where each type is kept.
    fn settle(&mut self, homes: [Option<FileId>; 3]) {
        self.registers.homes = homes;
        let types = |class| Ty::ALL.into_iter().filter(|&ty| self.registers.holds(class, ty)).collect();
        let classes = self.isa.kinds.iter_enumerated().filter_map(|(id, kind)| Some((id, kind.class()?)));
        self.holds = classes.map(|(id, class)| (id, types(class))).collect();
    }

    fn search(&self) -> Search<'_> {
        let Self { isa, registers, instrs, functions, holds, .. } = self;
        Search { isa, registers, instrs, functions, holds }
    }

    fn find_all(&self, goal: &Goal) -> Vec<Found> {
        self.search().find(goal)
    }

    fn find(&self, goal: &Goal) -> Option<Found> {
        self.find_all(goal).into_iter().next()
    }

    /// The one way for all offsets in a frame: the cheapest with a fair range, or else the one with the widest.
    fn find_roomy(&self, goal: &Goal) -> Option<Found> {
        let room = |found: &Found| found.range().map_or(0, |range| range.max.min(FAIR_OFFSET));
        self.find_all(goal).into_iter().rev().max_by_key(room)
    }

    fn opset(&self) -> &'a Opset {
        self.vocabulary.opset
    }

    /// The class of all the registers of a file, in TableGen.
    pub fn class_name(&self, file: FileId) -> String {
        format!("{}Regs", names::identifier(&self.isa.files[file].name).to_ascii_uppercase())
    }

    /// Adds a step unless it is there, and gives its result.
    fn push(&self, way: &mut Way, instr: InstrId, inputs: Vec<Term>) -> Term {
        let outputs = self.instrs[instr].outputs.len();
        let earlier = way.0.iter().position(|step| step.instr == instr && step.terms[outputs..] == inputs);
        Term::Temporary(earlier.unwrap_or_else(|| {
            let terms = [vec![Term::Temporary(way.0.len()); outputs], inputs].concat();
            way.0.push(Step { instr, terms });
            way.0.len() - 1
        }))
    }

    /// Adds what was found, given the goal's inputs. It fails if a constant cannot be put into a register.
    fn apply(&self, way: &mut Way, found: &Found, arguments: &[Term]) -> Option<Term> {
        let mut inputs = Vec::new();
        for (slot, bound) in self.instrs[found.instr].inputs.iter().zip(&found.bounds) {
            let term = match *bound {
                Bound::Input(index) => arguments[index],
                Bound::Constant(number) => Term::Number(number),
                Bound::Sign => self.run(way, crate::node::Node::named("SHR"), &[arguments[0], Term::Number(31)])?,
            };
            inputs.push(match (term, slot.operand(self.isa).and_then(|operand| operand.class())) {
                (Term::Number(0), Some(class))
                    if self.registers.zero.is_some() && class.members.contains(&self.registers.zero) =>
                {
                    Term::Register(self.registers.zero?)
                }
                (Term::Number(number), Some(_)) => self.constant(way, number)?,
                _ => term,
            });
        }
        Some(self.push(way, found.instr, inputs))
    }

    /// What was found, with the goal's inputs given in order.
    fn way(&self, found: &Found) -> Option<Way> {
        let mut way = Way::default();
        let count = found.bounds.iter().map(|bound| if let Bound::Input(it) = bound { it + 1 } else { 0 }).max();
        self.apply(&mut way, found, &Vec::from_iter((0..count.unwrap_or(0)).map(Term::Given)))?;
        Some(way)
    }

    /// The steps for the plugin, which gives them their result first and then their inputs.
    pub fn recipe(&self, way: &Way) -> Vec<Step> {
        let last = way.0.len() - 1;
        let results = self.instrs[way.0[last].instr].outputs.len();
        let shifted = |term: &Term| match *term {
            Term::Given(index) => Term::Given(index + results),
            Term::Temporary(step) if step == last => Term::Given(0),
            other => other,
        };
        way.0.iter().map(|step| Step { instr: step.instr, terms: step.terms.iter().map(shifted).collect() }).collect()
    }

    fn mark_used(&mut self, id: InstrId) {
        if !std::mem::replace(&mut self.instrs[id].is_used, true) {
            self.instrs[id].name = self.namer.unique(self.instrs[id].name.clone());
        }
    }

    /// The recipe of a way, whose pseudo-instructions must then exist.
    fn used_recipe(&mut self, way: &Way) -> Vec<Step> {
        way.0.iter().for_each(|step| self.mark_used(step.instr));
        self.recipe(way)
    }

    fn add_pseudo(&mut self, pseudo: Instr) -> InstrId {
        let id = self.instrs.push(pseudo);
        self.mark_used(id);
        id
    }

    fn section(&mut self, heading: &'static str) {
        self.sections.push((heading, Vec::new()));
    }

    /// Adds a pattern whose leaves are `$a`, `$b` and so on.
    fn pattern(&mut self, source: String, way: Way) {
        self.named_pattern(source, &["a", "b", "c", "d"], way);
    }

    fn named_pattern(&mut self, source: String, names: &[&str], way: Way) -> &mut Pattern {
        way.0.iter().for_each(|step| self.mark_used(step.instr));
        let names = names.iter().map(|&name| name.to_owned()).collect();
        let (_, patterns) = self.sections.last_mut().expect("a section is open");
        patterns.push(Pattern { source, names, way, is_for_symbols: false });
        patterns.last_mut().expect("one was just added")
    }

    /// The operand of an instruction that takes the goal's immediate.
    fn immediate_slot(&self, found: &Found) -> Option<&Slot> {
        found.immediate.map(|(place, _)| &self.instrs[found.instr].inputs[place])
    }

    /// A leaf for the constants that an instruction takes.
    fn immediate_leaf(&self, found: &Found, name: &str) -> String {
        let slot = self.immediate_slot(found).expect("the goal has an immediate");
        format!("{}:${name}", super::td::operand_name(self, slot))
    }

    fn fact(&mut self, member: impl Into<String>, fact: Fact) {
        self.facts.push((member.into(), fact));
    }

    fn has_fact(&self, member: &str) -> bool {
        self.facts.iter().any(|(known, _)| known == member)
    }

    fn rows(&self, way: &Way) -> impl Iterator<Item = &tram_isa::Row> {
        let steps = way.0.iter().flat_map(|step| self.instrs[step.instr].rows(step.instr, &step.terms));
        steps.filter_map(|step| self.instrs[step.instr].row).map(|row| &self.isa.rows[row])
    }

    /// For people: `xor; sltiu`.
    fn describe(&self, way: &Way) -> String {
        self.rows(way).map(|row| row.mnemonic.as_str()).collect::<Vec<_>>().join("; ")
    }

    fn lack(&mut self, name: impl Into<String>, substitute: Substitute) {
        self.lacks.push(Lack { name: name.into(), substitute });
    }

    /// Records that C cannot be compiled without a row like the example.
    fn need(&mut self, what: &str, example: &str) {
        let error = self.isa.missing("isa-c", format!("C needs {what}, but no row does that"));
        self.errors.push(error.with_remedy(format!("add a row with a meaning such as `{example}`")));
    }

    /// The same for a fault of one instruction.
    fn refuse(&mut self, instr: InstrId, column: Column, cause: &str, remedy: &str) {
        let last = self.instrs[instr].steps.last().map_or(instr, |step| step.instr);
        let row = &self.isa.rows[self.instrs[last].row.expect("pseudo-instructions are made of rows")];
        self.errors.push(row.origin.error(column, "isa-c", cause).with_remedy(remedy));
    }
}

/// A row's mnemonic, and if others share that, a letter for each operand.
fn row_name(isa: &Isa, id: RowId, namer: &mut Namer) -> String {
    let row = &isa.rows[id];
    if isa.rows.iter().filter(|other| other.mnemonic == row.mnemonic).count() == 1 {
        return namer.capitals(&row.mnemonic);
    }
    let letters: String =
        row.operands.iter().map(|&it| if isa.kinds[it].class().is_some() { 'r' } else { 'i' }).collect();
    namer.unique(format!("{}_{letters}", names::identifier(&row.mnemonic).to_ascii_uppercase()))
}
