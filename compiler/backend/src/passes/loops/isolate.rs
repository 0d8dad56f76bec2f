//! Takes a loop out of its function, so that its forms can be built and scheduled alone, and puts the best one back.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;
use tram_ir::{Block, BlockId, Edge, End, Function, Operand, Type, Value};
use tram_target::Target;

use super::simple::SimpleLoop;
use crate::generate::{Measure, Trial};
use crate::linear::{Linear, Linears};
use crate::passes::{dead, hoist, offsets};

/// The loop's block in a function that [`isolate`] has made.
pub(super) const ISOLATED: BlockId = BlockId::from_raw_unchecked(1);

/// A function with nothing but the loop. It runs the loop once, and its values are numbered afresh.
pub(super) struct Isolated {
    pub function: Function,
    /// How its arguments are related, as far as the code before the loop shows.
    pub outside: Linears,
    pub seam: Seam,
}

/// Where an isolated function joins the one that it came from.
pub(super) struct Seam {
    id: BlockId,
    /// What each argument stands for. The loop's own parameters stand for their first values.
    arguments: Vec<Value>,
    /// The loop's values that later code reads.
    results: Vec<Value>,
    exit: Edge,
    entries: f32,
}

/// `uses` and `linears` are the whole function's.
pub(super) fn isolate(
    found: &SimpleLoop,
    whole: &Function,
    uses: &IndexVec<Value, u32>,
    linears: &Linears,
) -> Isolated {
    let (mut function, mut block) =
        (Function { slot_count: whole.slot_count, ..Function::default() }, found.block.clone());
    let mut notes = std::mem::take(&mut block.notes);
    let mut names: FxHashMap<Value, Value> =
        found.definitions().map(|value| (value, function.new_value(whole.types[value]))).collect();
    let mut inner_uses: FxHashMap<Value, u32> = FxHashMap::default();
    let inner = found.block.insts.iter().flat_map(|inst| inst.operands()).chain(found.back.args.iter().copied());
    for value in inner.chain([found.repeats.operand]).filter_map(Operand::value) {
        *inner_uses.entry(value).or_default() += 1;
    }
    let is_read_later = |value: &Value| uses[*value] > inner_uses.get(value).copied().unwrap_or(0);
    let results: Vec<_> = found.definitions().filter(is_read_later).collect();

    let edges = [Edge { target: ISOLATED, args: found.back.args.clone() }, Edge::passing(ISOLATED + 1, &[])];
    (block.end, block.frequency) = (End::Branch(found.repeats, found.probability, edges), found.trips());
    let (mut arguments, mut params, mut forms) = (Vec::new(), Vec::new(), Vec::new());
    let mut add_argument = |function: &mut Function, value: Value, form: Option<Linear>| {
        arguments.push(value);
        params.push(function.new_value(whole.types[value]));
        forms.push(form);
        params[params.len() - 1]
    };
    block.rewrite_operands(|operand| {
        if let Operand::Value(value) = operand {
            let old = *value;
            let form = || Some(linears.of(old.into()));
            *value = *names.entry(old).or_insert_with(|| add_argument(&mut function, old, form()));
        }
    });
    // What only notes read gets no argument.
    let renamed = |operand: Operand| {
        operand.value().map_or(operand, |old| names.get(&old).map_or(Operand::Undefined, |&new| new.into()))
    };
    notes.iter_mut().for_each(|note| note.rewrite_operands(|operand| *operand = renamed(*operand)));
    block.notes = notes;
    let outputs = block.insts.iter_mut().flat_map(|inst| &mut inst.outputs);
    block.params.iter_mut().chain(outputs).for_each(|value| *value = names[value]);
    let first = |(index, &param): (usize, &Value)| match found.entry.map(|entry| entry.args[index]) {
        Some(constant @ Operand::Const(_)) => constant,
        given => add_argument(&mut function, param, given.map(|arg| linears.of(arg))).into(),
    };
    let end = End::Jump(Edge { target: ISOLATED, args: found.block.params.iter().enumerate().map(first).collect() });

    // The terms of those forms are not in the function, but need names that none of its values has.
    let (mut outside, mut terms) = (Linears::default(), FxHashMap::default());
    for (&param, form) in params.iter().zip(forms) {
        let mut rename = |term| *terms.entry(term).or_insert_with(|| function.new_value(Type::WORD));
        let form = form.and_then(|form| form.substitute(|term| Some(Linear::opaque(rename(term).into()))));
        form.into_iter().for_each(|form| outside.assume(param, form));
    }
    let returned = End::Return(results.iter().map(|value| names[value].into()).collect());
    function.blocks.extend([
        Block { params, end, frequency: 1.0, ..Block::default() },
        block,
        Block { end: returned, frequency: 1.0, ..Block::default() },
    ]);
    let entries = found.block.frequency / found.trips();
    Isolated { function, outside, seam: Seam { id: found.id, arguments, results, exit: found.exit.clone(), entries } }
}

impl Seam {
    /// Puts a form of the isolated function in the loop's place. Gives what is added to the numbers of its blocks.
    pub fn splice(&self, mut form: Function, whole: &mut Function) -> usize {
        let (first, line) = (whole.blocks.next_idx(), whole.blocks[self.id].line);
        let after = first + form.blocks.len();
        whole.slot_count = whole.slot_count.max(form.slot_count);
        let mut names: IndexVec<Value, Value> = form.types.iter().map(|&ty| whole.new_value(ty)).collect();

        // The old block keeps only its parameters. Their names go to the block after the loop, with those of all results.
        let old = std::mem::take(&mut whole.blocks[self.id].params);
        let params: Vec<_> = old.iter().map(|&param| whole.new_value_like(param)).collect();
        for (param, argument) in std::mem::take(&mut form.blocks[Function::ENTRY].params).iter().zip(&self.arguments) {
            names[*param] = old.iter().position(|it| it == argument).map_or(*argument, |index| params[index]);
        }
        let (frequency, end) = (self.entries, End::Jump(Edge::passing(first, &[])));
        whole.blocks[self.id] = Block { params, end, line, frequency, ..Block::default() };

        for mut block in form.blocks {
            block.rewrite_operands(|operand| *operand = operand.value().map_or(*operand, |value| names[value].into()));
            let outputs = block.insts.iter_mut().flat_map(|inst| &mut inst.outputs);
            block.params.iter_mut().chain(outputs).for_each(|value| *value = names[*value]);
            block.end.edges_mut().iter_mut().for_each(|edge| edge.target += first.index());
            if let End::Return(args) = block.end {
                block.end = End::Jump(Edge { target: after, args });
            }
            block.frequency *= self.entries;
            whole.blocks.push(block);
        }
        let (params, end) = (self.results.clone(), End::Jump(self.exit.clone()));
        whole.blocks.push(Block { params, end, line, frequency, ..Block::default() });
        first.index()
    }
}

/// Schedules a form as the later passes will leave it. Gives nothing if `kernel` is wanted in hardware and cannot be.
pub(super) fn measure(
    form: &Function,
    kernel: BlockId,
    in_hardware: bool,
    target: &Target,
    trial: &Trial,
) -> Option<Measure> {
    let mut function = form.clone();
    function.blocks.iter_mut().for_each(|block| block.notes.clear());
    if in_hardware {
        super::hardware::convert(&mut function, kernel, target)?;
    }
    // There is no frame. The offsets must stay, since they tell accesses apart.
    for block in &mut function.blocks {
        block.rewrite_operands(|operand| {
            if let Operand::Local(_, offset) = *operand {
                *operand = Operand::Const(offset as u32);
            }
        });
    }
    dead::remove(&mut function, target);
    offsets::run(&mut function, target);
    hoist::run(&mut function, target);
    trial.measure(function, kernel)
}
