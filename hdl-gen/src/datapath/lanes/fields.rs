//! Adders and shifters that span whole ports, and are parted where the running operation's lanes end.
//!
//! So sixteen bytes, eight halves and four words take one adder of 128 bits. Its operands need no multiplexer, since
//! each lane is computed where it lies in its port.

use super::wiring::{Number, join, segments};
use crate::netlist::Bits;

/// What a field is put through.
#[derive(Clone, Copy, PartialEq)]
enum Action<'a> {
    /// The same field of another word is added, inverted or not, with a carry. Its outputs are the sum and the carry.
    Add {
        addend: Bits<'a>,
        invert: bool,
        carry: bool,
    },
    ShiftRight {
        count: Bits<'a>,
        fill: Bits<'a>,
    },
}

/// One use of an operator, for some bits of an input.
pub(in crate::datapath) struct Field<'a> {
    word: Bits<'a>,
    low: u32,
    width: u32,
    action: Action<'a>,
    finish: Box<dyn Fn([Bits<'a>; 2]) -> Bits<'a> + 'a>,
}

/// The value that the running operation offers, among operations by their places.
type Choose<'c, 'a> = &'c mut dyn FnMut(&[(usize, Bits<'a>)]) -> Bits<'a>;

impl<'a> Field<'a> {
    /// `a + b + carry`, or `a - b - 1 + carry`, exactly. None unless they are like fields of two inputs.
    pub(super) fn sum(
        a: Number<'a>,
        b: Number<'a>,
        invert: bool,
        carry: bool,
        finish: impl Fn(Number<'a>) -> Bits<'a> + 'a,
    ) -> Option<Self> {
        let ((first, low), (second, other_low), width) = (a.field()?, b.field()?, a.bits.width);
        if (low, width, a.signed) != (other_low, b.bits.width, b.signed) {
            return None;
        }
        // The earlier input comes first, and b - a is the complement of a - b - 1.
        let is_swapped = first.net > second.net;
        let ([word, addend], is_reversed) =
            (if is_swapped { [second, first] } else { [first, second] }, is_swapped && invert);
        let finish = Box::new(move |[sum, carry]: [Bits<'a>; 2]| {
            let top = carry ^ (a.extension() ^ b.extension());
            let bits = if invert != is_reversed { !top } else { top }.above(if is_reversed { !sum } else { sum });
            finish(Number { bits, signed: a.signed || invert })
        });
        Some(Self { word, low, width, action: Action::Add { addend, invert, carry: carry != is_reversed }, finish })
    }

    /// None unless the value is a field of an input.
    pub(super) fn right_shift(value: Number<'a>, count: Bits<'a>, width: u32) -> Option<Self> {
        let (word, low) = value.field()?;
        let finish = Box::new(move |[bits, _]: [Bits<'a>; 2]| Number { bits, ..value }.at(width));
        let action = Action::ShiftRight { count, fill: value.extension() };
        Some(Self { word, low, width: value.bits.width, action, finish })
    }

    /// Whether one operator can serve both, for two operations.
    pub fn is_like(&self, other: &Self) -> bool {
        self.word == other.word
            && match (self.action, other.action) {
                (Action::Add { addend, .. }, Action::Add { addend: others, .. }) => addend == others,
                (Action::ShiftRight { .. }, Action::ShiftRight { .. }) => true,
                _ => false,
            }
    }

    /// Whether it can serve both at once.
    pub fn goes_with(&self, other: &Self) -> bool {
        let is_apart = self.end() <= other.low || other.end() <= self.low;
        match (self.action, other.action) {
            (Action::ShiftRight { count, .. }, Action::ShiftRight { count: others, .. }) if count != others => false,
            (own, others) => is_apart || (self.low, self.width, own) == (other.low, other.width, others),
        }
    }

    fn end(&self) -> u32 {
        self.low + self.width
    }
}

/// Builds one operator for these fields, each with its operation, and returns their values.
pub(in crate::datapath) fn build_fields<'a>(uses: &[(usize, &Field<'a>)], choose: Choose<'_, 'a>) -> Vec<Bits<'a>> {
    let cuts = segments(uses.iter().flat_map(|(_, field)| [field.low, field.end()]));
    let segment = |(low, width)| {
        let fields = uses.iter().copied().filter(|(_, field)| (field.low..field.end()).contains(&low));
        Segment { low, width, fields: fields.collect() }
    };
    let segments: Vec<_> = cuts.into_iter().map(segment).filter(|it| !it.fields.is_empty()).collect();
    let mut outputs = Vec::new();
    // What no field crosses parts the operator for good.
    for run in segments.chunk_by(|below, above| below.fields.iter().any(|(_, field)| field.end() > above.low)) {
        outputs.extend(match uses[0].1.action {
            Action::Add { .. } => adder(run, choose),
            Action::ShiftRight { .. } => shifter(run, choose),
        });
    }
    let value = |(_, field): &(usize, &Field<'a>)| {
        let [first, end] = [field.low, field.end()].map(|place| segments.partition_point(|it| it.low < place));
        (field.finish)([join(outputs[first..end].iter().map(|it| it[0])), outputs[end - 1][1]])
    };
    uses.iter().map(value).collect()
}

/// Bits within which no field starts or ends, and the fields that hold them.
struct Segment<'f, 'a> {
    low: u32,
    width: u32,
    fields: Vec<(usize, &'f Field<'a>)>,
}

impl<'a> Segment<'_, 'a> {
    fn offers(&self, offer: impl Fn(&Field<'a>) -> Option<Bits<'a>>) -> Vec<(usize, Bits<'a>)> {
        self.fields.iter().filter_map(|&(user, field)| Some((user, offer(field)?))).collect()
    }
}

/// The sum of each segment, and the carry out of a field that ends there.
///
/// A spare bit lies between two segments. As 1 + 0 it passes a carry on. As 0 + 0 or 1 + 1 it gives the next lane
/// its own carry, and shows the last lane's.
fn adder<'a>(run: &[Segment<'_, 'a>], choose: Choose<'_, 'a>) -> Vec<[Bits<'a>; 2]> {
    let parts = |field: &Field<'a>| match field.action {
        Action::Add { addend, invert, carry } => (addend, invert, carry),
        Action::ShiftRight { .. } => unreachable!("an operator's fields are alike"),
    };
    let (first, lowest) = (run[0].fields[0].1, &run[0]);
    let ((addend, invert, carry), bit) = (parts(first), |value: bool| first.word.builder().bit(value));
    if run.len() == 1 && lowest.fields.iter().all(|(_, field)| field.action == first.action) {
        // Synthesis makes a subtraction without inverters.
        let [a, b] = [first.word, addend].map(|word| word.slice(first.low, first.width).resize(first.width + 1));
        let split = |sum: Bits<'a>| [sum.named("lane_sum").resize(first.width), sum.sign()];
        return vec![match (invert, carry) {
            (false, _) => split(a.add_with_carry(b, bit(carry))),
            (true, true) => [split(a - b)[0], !(a - b).sign()],
            (true, false) => [!split(b - a)[0], (b - a).sign()],
        }];
    }

    let (mut augends, mut addends) = (Vec::new(), Vec::new());
    for (index, segment) in run.iter().enumerate() {
        let invert = choose(&segment.offers(|field| Some(bit(parts(field).1)))).named("subtract");
        augends.push(first.word.slice(segment.low, segment.width));
        addends.push(addend.slice(segment.low, segment.width).invert_if(invert).named("addend"));
        for (operands, passing) in [(&mut augends, true), (&mut addends, false)] {
            let Some(next) = run.get(index + 1) else {
                operands.push(bit(false));
                continue;
            };
            let mut offers =
                next.offers(|field| Some(bit(if field.low < next.low { passing } else { parts(field).2 })));
            let idle = segment.fields.iter().filter(|(user, _)| next.fields.iter().all(|it| it.0 != *user));
            offers.extend(idle.map(|&(user, _)| (user, bit(false))));
            operands.push(choose(&offers));
        }
    }
    let carry = choose(&lowest.offers(|field| Some(bit(parts(field).2)))).named("carry_in");
    let sum = join(augends).add_with_carry(join(addends), carry).named("lane_sums");
    let outputs = |(segment, spares): (&Segment, u32)| {
        let low = segment.low - lowest.low + spares;
        [sum.slice(low, segment.width), sum.bit(low + segment.width)]
    };
    run.iter().zip(0..).map(outputs).collect()
}

/// The shifted bits of each segment, twice.
fn shifter<'a>(run: &[Segment<'_, 'a>], choose: Choose<'_, 'a>) -> Vec<[Bits<'a>; 2]> {
    let parts = |field: &Field<'a>| match field.action {
        Action::ShiftRight { count, fill } => (count, fill),
        Action::Add { .. } => unreachable!("an operator's fields are alike"),
    };
    let (base, whole) = (run[0].low, run[0].fields[0].1.word);
    let mut word = whole.slice(base, run.iter().map(|segment| segment.width).sum());
    let fields = || run.iter().flat_map(|segment| &segment.fields);
    for stage in (0..fields().map(|(_, field)| parts(field).0.width).max().unwrap_or(0)).rev() {
        let (distance, mut moved) = (1 << stage, Vec::new());
        for segment in run {
            let (start, end) = (segment.low, segment.low + segment.width);
            let edges = segment.fields.iter().map(|(_, field)| field.end().saturating_sub(distance).clamp(start, end));
            for (low, width) in segments(edges.chain([start, end])) {
                let is_filled = |field: &Field| low + distance >= field.end();
                let fills = segment.offers(|field| is_filled(field).then(|| parts(field).1));
                let fill = (!fills.is_empty()).then(|| choose(&fills).named("fill").sign_extend(width));
                let above = || word.slice(low + distance - base, width);
                moved.push(match fill {
                    None => above(),
                    Some(fill) if fills.len() == segment.fields.len() => fill,
                    Some(fill) => {
                        let ends = segment.offers(|field| Some(whole.builder().bit(is_filled(field))));
                        choose(&ends).mux(fill, above())
                    }
                });
            }
        }
        let bits: Vec<_> = fields().map(|&(user, it)| (user, parts(it).0.shift_right_by(stage).bit(0))).collect();
        word = choose(&bits).mux(join(moved), word).named(format!("shifted_by_{distance}"));
    }
    run.iter().map(|segment| [word.slice(segment.low - base, segment.width); 2]).collect()
}
