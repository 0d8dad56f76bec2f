//! Has the checker prove each schedule, and turns a failure into a report that repeats it.

use rustc_hash::FxHashMap;
use tram_schedule::{Checker, Code, Filled, Observations, Region, Skip, SpillSlot};
use tram_target::Target;

use super::build::{Jump, Piece};
use super::pool::Pool;
use crate::error::Error;

pub(super) fn region(region: &Region, target: &Target) -> Result<(), Error> {
    region.verify(target).map_err(|cause| Error::Bug(format!("a region is malformed: {cause}")))
}

/// Before delay slots are filled.
pub(super) fn schedule(piece: &Piece, checker: &Checker, target: &Target, pool: &Pool) -> Result<(), Error> {
    let (region, code) = (&piece.built.region, &piece.code);
    checker.check(region, code, &spill_slots(code, pool)).map_err(|flaw| {
        let (region, code) = (region.text(target), code.text(target));
        Error::Bug(format!("a schedule does not compute its region: {flaw}\n\n{region}\n{code}"))
    })
}

/// Where the values of each piece are, before delay slots are filled.
pub(super) fn observations(pieces: &[Piece], checker: &Checker, pool: &Pool) -> Result<Vec<Observations>, Error> {
    let observe = |piece: &Piece| checker.observe(&piece.built.region, &piece.code, &spill_slots(&piece.code, pool));
    pieces
        .iter()
        .map(observe)
        .collect::<Result<_, _>>()
        .map_err(|flaw| Error::Bug(format!("a schedule has changed: {flaw}")))
}

/// `plain` is each piece's code from before its delay slots were filled.
pub(super) fn filling(
    pieces: &[Piece],
    plain: &[Code],
    checker: &Checker,
    target: &Target,
    pool: &Pool,
) -> Result<(), Error> {
    let slots: Vec<_> = plain.iter().map(|code| spill_slots(code, pool)).collect();
    let indices: FxHashMap<_, _> = pieces.iter().enumerate().map(|(index, piece)| (piece.label, index)).collect();
    let filled = |index: usize| {
        let Piece { built, code, .. } = &pieces[index];
        Filled { region: &built.region, plain: &plain[index], filled: code, spill_slots: &slots[index] }
    };
    // Only the delay slots of jumps are filled.
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| !piece.built.jumps.is_empty()) {
        let skip = |jump: &Jump| Skip { exit: jump.exit, target: filled(indices[&jump.to]), skipped: jump.skipped };
        let (own, skips): (_, Vec<_>) = (filled(index), piece.built.jumps.iter().map(skip).collect());
        checker.check_filling(own, &skips).map_err(|flaw| {
            let mut text = format!("delay slots are filled wrongly: {flaw}\n\n{}", own.region.text(target));
            text += &format!("\nbefore:\n{}\nafter:\n{}", own.plain.text(target), own.filled.text(target));
            for Skip { exit, target: to, skipped } in skips.iter().filter(|skip| skip.skipped > 0) {
                text += &format!("\nexit {exit} skips {skipped} of:\n{}", to.plain.text(target));
            }
            Error::Bug(text)
        })?;
    }
    Ok(())
}

fn spill_slots(code: &Code, pool: &Pool) -> Vec<SpillSlot> {
    code.slots(|class, slot| pool.spill_address(class, slot))
}
