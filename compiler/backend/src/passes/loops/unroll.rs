//! Builds the *kernel* of an isolated loop: so many copies of the body with one test, entered only if its [`Gap`]s hold.
//!
//! The old loop stays behind the kernel for whatever that leaves: the last iterations of a count that is not known, or
//! all of them if a gap fails. A known count has its odd iterations in front, with no loop.
//!
//! ```text
//! entry:   if a gap fails, or there are fewer iterations than copies, go to old
//! kernel:  copy 1, copy 2, …; repeat until fewer than that are left
//!          if the last copy's own test says so, return
//! old:     the loop as it was; return
//! ```

use tram_ir::{Block, BlockId, Condition, Edge, End, Function, Operand};
use tram_osal::BinaryOp;
use tram_target::Target;

use super::isolate::ISOLATED;
use super::simple::{Counter, SimpleLoop};
use super::streams::Gap;
use crate::linear::Linear;
use crate::passes::emit::{Emitter, Renaming, has_logic};
use crate::tuning::loops::GAP_HOLDS;

/// What a kernel is to be.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub copies: u32,
    /// The loop's iterations, if they are a constant.
    pub count: Option<u32>,
    /// Each with a sum of the function's arguments that equals its terms.
    pub gaps: &'a [(Gap, Linear)],
}

/// Gives the function and its kernel, or nothing if the machine lacks an operation that the entry needs.
pub(super) fn build(rolled: &Function, shape: Shape, target: &Target) -> Option<(Function, BlockId)> {
    let found = SimpleLoop::new(rolled, ISOLATED, target)?;
    let (mut function, line) = (rolled.clone(), found.block.line);
    let mut emitter = Emitter { target, function: &mut function, insts: Vec::new(), line };
    let mut state = found.entry?.args.clone();
    let mut conditions =
        shape.gaps.iter().map(|(gap, sum)| test_gap(&mut emitter, gap, sum)).collect::<Option<Vec<_>>>()?;
    let mut chance = if conditions.is_empty() { 1.0 } else { GAP_HOLDS };
    let (mut entry_notes, mut notes) = (Vec::new(), Vec::new());
    let copy = |emitter: &mut Emitter, state: &mut Vec<Operand>, notes: &mut Vec<_>| {
        let mut names = Renaming::new(&found.block.params, state.iter().copied());
        let insts = names.copy(&found.block.insts, emitter.function);
        emitter.insts.extend(insts);
        notes.extend(names.notes(&found.block.notes));
        *state = found.back.args.iter().map(|&arg| names.of(arg)).collect();
        names
    };

    // How often the kernel runs once it is entered, and where its counter stops if the old test will not do.
    let (mut trips, mut stop) = (found.trips(), None);
    match shape.count {
        Some(count) => {
            (0..count % shape.copies).for_each(|_| _ = copy(&mut emitter, &mut state, &mut entry_notes));
            trips = (count / shape.copies) as f32;
        }
        None if shape.copies > 1 => {
            let counter = found.counter(target)?;
            let limit = find_limit(&mut emitter, &counter, state[counter.param], shape.copies, &mut conditions)?;
            stop = Some((counter, limit));
            // The count is taken to be geometric.
            chance *= found.probability.powi(shape.copies as i32 - 1);
            trips = 1.0 / (1.0 - found.probability.powi(shape.copies as i32)).max(1e-6);
        }
        None => {}
    }
    (conditions.len() < 2 || has_logic(target)).then_some(())?;
    let enters = conditions.into_iter().reduce(|first, second| emitter.both(first, second));
    let entry_insts = std::mem::take(&mut emitter.insts);

    let params: Vec<_> = found.block.params.iter().map(|&param| emitter.function.new_value_like(param)).collect();
    let mut next: Vec<Operand> = params.iter().map(|&param| param.into()).collect();
    let last = (0..shape.copies).map(|_| copy(&mut emitter, &mut next, &mut notes)).last()?;
    let own_test = Condition { operand: last.of(found.repeats.operand), ..found.repeats };
    let repeats = match &stop {
        Some((counter, limit)) => !emitter.equal(next[counter.param], *limit)?,
        None => own_test,
    };
    let insts = emitter.insts;

    let End::Return(results) = &rolled.blocks[found.exit.target].end else { unreachable!("an isolated loop returns") };
    let (kernel, leftover) = (function.blocks.next_idx(), 1.0 - 1.0 / shape.copies as f32);
    let (after, done) = (kernel + 1, kernel + 2);
    let block = |end, frequency| Block { end, frequency, line, ..Block::default() };
    let edges = [Edge { target: kernel, args: next.clone() }, Edge::passing(after, &[])];
    let kernel_end = End::Branch(repeats, 1.0 - 1.0 / trips, edges);
    let after_end = match stop {
        Some(_) => End::Branch(own_test, leftover, [Edge { target: ISOLATED, args: next }, Edge::passing(done, &[])]),
        None => End::Jump(Edge::passing(done, &[])),
    };
    let done_share = if stop.is_some() { 1.0 - leftover } else { 1.0 };
    function.blocks.extend([
        Block { params, insts, notes, ..block(kernel_end, chance * trips) },
        block(after_end, chance),
        block(End::Return(results.iter().map(|&result| last.of(result)).collect()), chance * done_share),
    ]);
    function.blocks[found.exit.target].frequency = 1.0 - chance * done_share;

    let [quick, slow] = [kernel, ISOLATED].map(|target| Edge { target, args: state.clone() });
    let entry = &mut function.blocks[Function::ENTRY];
    (entry.insts, entry.notes) = (entry_insts, entry_notes);
    entry.end = match enters {
        Some(condition) => End::Branch(condition, chance, [quick, slow]),
        None => End::Jump(quick),
    };
    let old_entries = (1.0 - chance * done_share).max(1e-6);
    let old = &mut function.blocks[ISOLATED];
    old.frequency = (found.trips() - chance * trips * shape.copies as f32).max(old_entries);
    let again = 1.0 - old_entries / old.frequency;
    old.end = End::Branch(found.repeats, again, [found.back.clone(), found.exit.clone()]);
    Some((function, kernel))
}

/// The counter's value after the kernel's last iteration. Adds the conditions under which there is a first.
///
/// The tests that the kernel leaves out all say "repeat". That is so even if the counter steps over its bound or wraps
/// round, because the limit comes no later than the bound would.
fn find_limit(
    emitter: &mut Emitter,
    counter: &Counter,
    start: Operand,
    copies: u32,
    conditions: &mut Vec<Condition>,
) -> Option<Operand> {
    use BinaryOp::{Add, And, Mul, Sub};
    use Operand::Const;
    let (stride, target) = (counter.step.unsigned_abs(), emitter.target);
    let odd = stride >> stride.trailing_zeros();
    let operators = [Add, And, Sub].into_iter().chain((odd > 1).then_some(Mul));
    let is_possible =
        operators.into_iter().all(|operator| target.binary(operator).is_some()) && copies.is_power_of_two();
    let whole = stride.checked_mul(copies).filter(|&whole| is_possible && whole <= i32::MAX as u32)?;

    let first = emitter.binary(Add, start, Const(counter.offset as u32));
    let (from, to) = if counter.step > 0 { (first, counter.bound) } else { (counter.bound, first) };
    let mut distance = emitter.binary(Sub, to, from);
    if let Some(is_below) = &counter.is_below {
        (counter.step > 0 && odd == 1).then_some(())?;
        conditions.push(Condition { operand: emitter.push(is_below.clone(), &[to, from]), inverted: false });
        distance = emitter.binary(Add, distance, Const(stride - 1));
    }
    conditions.push(emitter.above(distance, Const(whole - stride - 1))?);

    // The counter's whole way is the count times the stride. Its odd factor goes by its inverse, which exists mod 2⁶⁴.
    let way = emitter.binary(Add, distance, Const(stride));
    let power = whole / odd;
    let way = if odd == 1 {
        emitter.binary(And, way, Const(power.wrapping_neg()))
    } else {
        let inverse =
            (0..5).fold(odd.into(), |it: i64, _| it.wrapping_mul(2i64.wrapping_sub(it.wrapping_mul(odd.into()))));
        let scaled = emitter.binary(Mul, way, emitter.constant(inverse));
        let rounded = emitter.binary(And, scaled, Const(power.wrapping_neg()));
        emitter.binary(Mul, rounded, Const(odd))
    };
    Some(emitter.binary(if counter.step > 0 { Add } else { Sub }, start, way))
}

/// The condition that a gap holds, by one comparison: the sum less the lowest number is above the range's width.
fn test_gap(emitter: &mut Emitter, gap: &Gap, sum: &Linear) -> Option<Condition> {
    let (low, high) = gap.excluded.clone().into_inner();
    let mut total = emitter.constant(sum.constant.wrapping_sub(low));
    for &(operand, factor) in &sum.terms {
        let factor = i32::try_from(emitter.target.wrap(factor)).ok().filter(|&factor| factor != i32::MIN)?;
        let (operator, size) = (if factor < 0 { BinaryOp::Sub } else { BinaryOp::Add }, factor.unsigned_abs());
        let scaling = if size.is_power_of_two() { (BinaryOp::Shl, size.ilog2()) } else { (BinaryOp::Mul, size) };
        let term = match size {
            1 => operand,
            _ => emitter
                .target
                .binary(scaling.0)
                .map(|_| emitter.binary(scaling.0, operand, Operand::Const(scaling.1)))?,
        };
        emitter.target.binary(operator)?;
        total = emitter.binary(operator, total, term);
    }
    emitter.above(total, Operand::Const(i32::try_from(high - low).ok()? as u32))
}
