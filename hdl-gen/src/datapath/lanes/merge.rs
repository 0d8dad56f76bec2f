//! One multiplexer for all the results that a port takes in one stage.
//!
//! A lane's own choice, as in a minimum or a saturation, goes into the selects. So each bit is an AND-OR with one term
//! for each *source*, however many operations take that, and all constants and extensions together are one more.

use super::wiring::{changes, join, pieces, repeated_bit, segments, source};
use crate::netlist::{Bits, Gate};

/// Bits of an operation's result, from `low` up, where the condition holds.
struct Term<'a> {
    user: usize,
    condition: Bits<'a>,
    low: u32,
    value: Bits<'a>,
}

/// Whether the running operation is one of these, by their places.
type IsOneOf<'c, 'a> = &'c mut dyn FnMut(&[usize]) -> Bits<'a>;

/// The result of the running operation, which must be one of those that offer any.
pub(in crate::datapath) fn merge_results<'a>(offers: &[(usize, Bits<'a>)], is_one_of: IsOneOf<'_, 'a>) -> Bits<'a> {
    let (first, mut terms) = (offers[0].1, Vec::new());
    if offers.iter().all(|offer| offer.1 == first) {
        return first;
    }
    for &(user, value) in offers {
        gather(Term { user, condition: first.builder().bit(true), low: 0, value }, &mut terms);
    }
    let cuts = terms.iter().flat_map(|term| [term.low, term.low + term.value.width]).chain([0, first.width]);
    join(segments(cuts).into_iter().map(|(low, width)| {
        let within = terms.iter().filter(|term| (term.low..term.low + term.value.width).contains(&low));
        let sources = grouped(within.map(|term| (term.value.slice(low - term.low, width), term)));
        let select = |(value, terms): (Bits<'a>, Vec<&Term<'a>>)| {
            let conditions = grouped(terms.iter().map(|term| (term.condition, term.user)));
            let cases: Vec<_> = conditions.into_iter().map(|(holds, users)| (is_one_of(&users), holds)).collect();
            (first.builder().and_or(&cases, 1).named("takes"), value)
        };
        and_or(&sources.into_iter().map(select).collect::<Vec<_>>(), first.builder().constant(0, width))
    }))
}

fn gather<'a>(whole: Term<'a>, terms: &mut Vec<Term<'a>>) {
    let is_wiring = |value: Bits| {
        let is_plain = |piece| matches!(source(piece).0.driver().0, Gate::Input(_) | Gate::Constant(_));
        pieces(value).into_iter().all(is_plain)
    };
    let mut low = whole.low;
    for piece in pieces(whole.value) {
        let (gate, offset) = source(piece);
        let part = |condition, value: Bits<'a>| Term {
            user: whole.user,
            condition: whole.condition & condition,
            low,
            value: value.slice(offset, piece.width),
        };
        let (always, (kind, operands)) = (piece.builder().bit(true), gate.driver());
        match (kind, &operands[..]) {
            // With logic on both sides, as in a shifter, the terms would double at each level.
            (Gate::Choose, &[holds, a, b]) if is_wiring(a) || is_wiring(b) => {
                gather(part(holds, a), terms);
                gather(part(!holds, b), terms);
            }
            (Gate::Or, &[a, b]) if is_wiring(a) && is_wiring(b) => {
                gather(part(always, a), terms);
                gather(part(always, b), terms);
            }
            (Gate::Constant(0), _) => {}
            _ => terms.push(part(always, gate)),
        }
        low += piece.width;
    }
}

fn grouped<'a, T>(items: impl Iterator<Item = (Bits<'a>, T)>) -> Vec<(Bits<'a>, Vec<T>)> {
    let mut groups: Vec<(Bits, Vec<T>)> = Vec::new();
    for (key, item) in items {
        match groups.iter_mut().find(|group| group.0 == key) {
            Some((_, items)) => items.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

/// The OR of the values whose selects are 1. Those whose bits are alike are ORed once for all those bits.
fn and_or<'a>(terms: &[(Bits<'a>, Bits<'a>)], zero: Bits<'a>) -> Bits<'a> {
    let (builder, width) = (zero.builder(), zero.width);
    let (uniform, mut others): (Vec<_>, Vec<_>) =
        terms.iter().partition(|(_, value)| value.value().is_some() || repeated_bit(*value).is_some());
    let cuts = uniform.iter().flat_map(|(_, value)| changes(value.value().unwrap_or(0), width));
    let forced = segments(cuts.chain([0, width])).into_iter().map(|(low, bits)| {
        let ones: Vec<_> = uniform.iter().map(|&(select, value)| (select, value.bit(low))).collect();
        builder.and_or(&ones, 1).named("is_set").sign_extend(bits)
    });
    others.push((builder.bit(true), join(forced)));
    builder.and_or(&others, width).named("lane")
}
