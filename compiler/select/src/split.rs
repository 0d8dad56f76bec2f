//! Takes apart the compound operations that LLVM chose, so that they are chosen again only where they pay and hide
//! no better match.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use tram_ir::{Inst, Op, Operand, Value};
use tram_osal::{KnownBits, OpId};

use crate::catalogue::{Catalogue, Pattern, Traits};
use crate::context::BlockContext;
use crate::expression::{Action, Arg, Expression};
use crate::graph::may_rewrite;
use crate::tuning::LONGEST_SPLIT;
use crate::values::Values;

pub(crate) struct Splitter<'a> {
    catalogue: &'a Catalogue,
    spellings: FxHashMap<OpId, &'a Expression>,
}

/// The state for one block.
struct Rewrite<'a> {
    splitter: &'a Splitter<'a>,
    live_out: &'a FxHashSet<Value>,
    values: &'a mut Values,
    insts: Vec<Inst>,
    replacements: FxHashMap<Value, Operand>,
    existing: FxHashMap<(Action, SmallVec<[Operand; 3]>), Value>,
}

impl<'a> Splitter<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        let spelling = |pattern: &'a Pattern| {
            let spelling = pattern.spelling.as_ref().filter(|spelling| spelling.steps.len() <= LONGEST_SPLIT)?;
            can_run(catalogue, pattern, spelling).then_some((pattern.op, spelling))
        };
        Self { catalogue, spellings: catalogue.patterns.iter().filter_map(spelling).collect() }
    }

    fn spelling(&self, inst: &Inst) -> Option<&'a Expression> {
        let Op::Machine(op) = inst.op else { return None };
        self.spellings.get(&op).copied().filter(|_| may_rewrite(inst))
    }

    /// Nothing if there is nothing to split.
    pub fn split(&self, insts: &[Inst], context: &BlockContext, values: &mut Values) -> Option<Vec<Inst>> {
        insts.iter().find_map(|inst| self.spelling(inst))?;
        let (replacements, existing) = Default::default();
        let mut rewrite =
            Rewrite { splitter: self, live_out: &context.live_out, values, insts: Vec::new(), replacements, existing };
        insts.iter().for_each(|inst| rewrite.push(inst.clone()));
        Some(rewrite.insts)
    }
}

/// Whether the steps are valid instructions with one value for each output. One access cannot be misordered.
fn can_run(catalogue: &Catalogue, pattern: &Pattern, spelling: &Expression) -> bool {
    let outputs = &spelling.results[..pattern.output_count];
    let is_own = |(index, arg): (usize, &Arg)| matches!(arg, Arg::Result(..)) && !outputs[..index].contains(arg);
    let selects = spelling.steps.iter().filter(|step| step.action == Action::Select);
    let conditions = Expression { results: selects.map(|step| step.args[2]).collect(), steps: spelling.steps.clone() };
    let (flat, unknown) = (catalogue.flatten(&conditions), vec![Operand::Undefined; pattern.input_count]);
    let (traits, word) = (Traits::of(&flat), catalogue.word);
    outputs.iter().enumerate().all(is_own)
        && traits.loads + spelling.results.len() - outputs.len() <= 1
        && word.known(&flat, &unknown, |_| word.unknown()).into_iter().all(KnownBits::is_flag)
}

impl Rewrite<'_> {
    fn push(&mut self, mut inst: Inst) {
        for operand in inst.operands_mut() {
            *operand = operand.value().and_then(|value| self.replacements.get(&value)).copied().unwrap_or(*operand);
        }
        if let Some(spelling) = self.splitter.spelling(&inst) {
            return self.spell_out(&inst, spelling);
        }
        match self.equal_operand(&inst).filter(|_| !self.live_out.contains(&inst.outputs[0])) {
            Some(operand) => _ = self.replacements.insert(inst.outputs[0], operand),
            None => self.insts.push(inst),
        }
    }

    /// A constant or an earlier value that the instruction's one output equals. LLVM repeats a step in each operation
    /// that holds it.
    fn equal_operand(&mut self, inst: &Inst) -> Option<Operand> {
        let (action, &[output], None) = (Action::of(&inst.op)?, &inst.outputs[..], inst.guard) else { return None };
        let flat = self.splitter.catalogue.meaning(action).filter(|flat| flat.is_pure())?;
        let word = self.splitter.catalogue.word;
        if let Some(bits) = word.analyse(flat, &inst.inputs).constant(flat.outputs[0]) {
            return Some(word.operand(bits));
        }
        let first = *self.existing.entry((action, inst.inputs.clone())).or_insert(output);
        (first != output).then_some(first.into())
    }

    fn spell_out(&mut self, inst: &Inst, spelling: &Expression) {
        let mut results: Vec<SmallVec<[Value; 2]>> = Vec::new();
        for (index, step) in spelling.steps.iter().enumerate() {
            let flat = self.splitter.catalogue.meaning(step.action).expect("a step has a meaning");
            let outputs = (0..flat.outputs.len()).filter(|&result| flat.nodes[flat.outputs[result]].width > 0);
            let outputs = outputs.map(|result| {
                let own = spelling.results.iter().position(|&arg| arg == Arg::Result(index as u16, result as u16));
                own.map_or_else(|| self.values.fresh(), |output| inst.outputs[output])
            });
            let outputs: SmallVec<_> = outputs.collect();
            let inputs = step.args.iter().map(|&arg| match arg {
                Arg::Input(input) => inst.inputs[input],
                Arg::Constant(bits) => self.splitter.catalogue.word.operand(bits),
                Arg::Result(step, result) => results[usize::from(step)][usize::from(result)].into(),
            });
            let (inputs, access) = (inputs.collect(), inst.access.filter(|_| !flat.is_pure()));
            results.push(outputs.clone());
            self.push(Inst { op: step.action.op(), inputs, outputs, guard: None, access, line: inst.line });
        }
    }
}
