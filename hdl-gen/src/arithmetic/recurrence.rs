//! Division and the square root as one step that repeats, which a loop can run in place of an array.

use super::integer::restoring_step;
use crate::netlist::Bits;

/// Gives a recurrence's state after so many steps from this one, or none if there is to be no loop.
pub(crate) type Looper<'l, 'a> = &'l mut dyn FnMut(Recurrence, &[Bits<'a>], u32) -> Option<Vec<Bits<'a>>>;

/// A computation that finds one digit in each step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recurrence {
    /// The dividend leaves the quotient's register at the top, as the digits enter it at the bottom.
    Division,
    Root,
}

impl Recurrence {
    /// What each part of the state is called.
    pub fn state_names(self) -> [&'static str; 3] {
        match self {
            Self::Division => ["quotient", "remainder", "divisor"],
            Self::Root => ["root", "remainder", "radicand"],
        }
    }

    pub fn steps<'a>(self, state: &[Bits<'a>], count: u32) -> Vec<Bits<'a>> {
        let [mut digits, mut remainder, mut operand] = [state[0], state[1], state[2]];
        for _ in 0..count {
            let (digit, left) = match self {
                Self::Division => restoring_step(remainder.above(digits.sign()), operand),
                Self::Root => {
                    let partial = remainder.above(operand.top(2));
                    operand = operand.shift_left_by(2).named("radicand");
                    restoring_step(partial, digits.above(digits.builder().constant(1, 2)))
                }
            };
            digits = digits.above(digit).resize(digits.width).named("digits");
            remainder = left.resize(remainder.width);
        }
        vec![digits, remainder, operand]
    }
}
