//! The variants of an operator with a late operand. `compilette.h` has the arithmetic of division.

use crate::expression::Term;
use crate::trace::Trace;
use crate::types::Scalar;

fn plain(operator: &str, a: &str, b: &str, ty: Scalar) -> String {
    let (name, unsigned) = (ty.c(), ty.unsigned().c());
    match operator {
        "*" if ty.bits > 64 => format!("H2_WIDE_PRODUCT({name}, {a}, {b})"),
        "+" | "-" | "*" | "<<" if !ty.is_float() && ty.is_signed() => {
            format!("({name})(({unsigned}){a} {operator} ({unsigned}){b})")
        }
        // LLVM has no routine for a wider division.
        "/" | "%" if ty.bits > 64 => format!("H2_WIDE_DIVISION({name}, {a}, {operator}, {b})"),
        _ => format!("({a} {operator} {b})"),
    }
}

impl Trace<'_> {
    /// The C for an operator on operands of the type that it computes in.
    pub fn operate(&mut self, operator: &str, a: Term, b: Term, ty: Scalar) -> String {
        let commutes = ["+", "*", "&", "|", "^"].contains(&operator);
        let (a, b) = if commutes && matches!(a, Term::Late(_)) { (b, a) } else { (a, b) };
        let a = self.late_or_run(a, ty);
        let b = match b {
            Term::Late(late) => match self.specialised(operator, &a, &late, ty) {
                Some(code) => return code,
                None => Term::Late(late),
            },
            run => run,
        };
        let b = self.late_or_run(b, ty);
        plain(operator, &a, &b, ty)
    }

    /// A late operand of more than 64 bits came from one of at most 64, and so is that and a sign.
    fn late_or_run(&mut self, term: Term, ty: Scalar) -> String {
        match term {
            Term::Late(late) if ty.bits > 64 => {
                let (name, low) = (ty.c(), self.typed_hole(&late, Scalar::integer(false, 64)));
                format!("(({name}){low} - (({name}){} << 64))", self.hole(&format!("{late} < 0")))
            }
            term => self.filled(term, ty),
        }
    }

    fn specialised(&mut self, operator: &str, a: &str, late: &str, ty: Scalar) -> Option<String> {
        let zero = format!("({})0", ty.c());
        if ty.is_float() {
            let has_unit = ["*", "/"].contains(&operator) && self.may_decide();
            return (has_unit && self.decide(format!("{late} == 1"))).then(|| a.into());
        }
        if ["/", "%"].contains(&operator) {
            self.require(late);
            return self.divided(operator == "%", a, late, ty);
        }
        let decides =
            ["+", "-", "*", "&", "|", "^", "<<", ">>"].contains(&operator) && ty.bits <= 64 && self.may_decide();
        if decides && self.decide(format!("{late} == 0")) {
            return Some(if ["*", "&"].contains(&operator) { zero } else { a.into() });
        }
        match operator {
            "<<" | ">>" => {
                self.require(&format!("({}){late} < {}", ty.unsigned().c(), ty.bits));
                Some(plain(operator, a, &self.hole(late), ty))
            }
            "*" if decides && self.decide(format!("{late} == 1")) => Some(a.into()),
            "*" if decides && self.decide(format!("H2_IS_POWER({late})")) => {
                Some(plain("<<", a, &self.exponent(late, ty), ty))
            }
            // Few targets can subtract an immediate.
            "-" if ty.bits <= 64 => {
                Some(plain("+", a, &self.typed_hole(&format!("-({}){late}", ty.unsigned().c()), ty), ty))
            }
            _ => None,
        }
    }

    fn exponent(&mut self, power: &str, ty: Scalar) -> String {
        let exponent = self.derive(format!("__builtin_ctzg(({}){power}, 0)", ty.unsigned().c()));
        self.hole(&exponent)
    }

    fn divided(&mut self, is_remainder: bool, a: &str, late: &str, ty: Scalar) -> Option<String> {
        let (name, decides) = (ty.c(), ty.bits <= 64 && self.may_decide());
        if decides && self.decide(format!("{late} == 1")) {
            return Some(if is_remainder { format!("({name})0") } else { a.into() });
        }
        let quotient = if decides && self.decide(format!("H2_IS_POWER({late})")) {
            if is_remainder && !ty.is_signed() {
                return Some(plain("&", a, &self.typed_hole(&format!("({late} - 1)"), ty), ty));
            }
            let exponent = self.exponent(late, ty);
            if ty.is_signed() {
                let rest = self.hole(&format!("{} - __builtin_ctzg(({}){late}, 0)", ty.bits, ty.unsigned().c()));
                format!("h2_shift_to_zero{}(h2_dividend, {exponent}, {rest})", ty.bits)
            } else {
                format!("(h2_dividend >> {exponent})")
            }
        } else if ty.bits == 32 {
            self.by_reciprocal(late, ty, decides)
        } else {
            return None;
        };
        let result = match is_remainder {
            true => plain("-", "h2_dividend", &plain("*", &quotient, &self.typed_hole(late, ty), ty), ty),
            false => quotient,
        };
        Some(format!("H2_DIVIDING({name}, {a}, {result})"))
    }

    /// The long form serves every divisor, and the short one many.
    fn by_reciprocal(&mut self, late: &str, ty: Scalar, decides: bool) -> String {
        let is_negative = ty.is_signed() && decides && self.decide(format!("{late} < 0"));
        let may_be_short = decides && !is_negative;
        let sign = if ty.is_signed() { "signed" } else { "unsigned" };
        let found = self.derive(format!("__tram_{sign}_reciprocal({late}, {})", u8::from(may_be_short)));
        let is_short = may_be_short && self.decide(format!("{found}.is_short"));
        let (multiplier, shift) =
            (self.wide_hole(&format!("{found}.multiplier")), self.hole(&format!("{found}.shift")));
        let quotient = match (is_short, ty.is_signed()) {
            (true, _) => format!("h2_{sign}_short(h2_dividend, {multiplier}, {shift})"),
            (false, true) => format!("h2_signed_long(h2_dividend, {multiplier}, {shift})"),
            (false, false) => {
                let halving = if decides { "1".into() } else { self.hole(&format!("{late} > 1")) };
                format!("h2_unsigned_long(h2_dividend, {multiplier}, {halving}, {shift})")
            }
        };
        match (ty.is_signed(), decides) {
            (true, false) => plain("*", &quotient, &self.hole(&format!("{late} < 0 ? -1 : 1")), ty),
            _ if is_negative => plain("-", "0", &quotient, ty),
            _ => quotient,
        }
    }
}
