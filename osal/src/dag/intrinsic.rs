//! Intrinsics: the names, all starting with `$`, by which a DAG calls a primitive directly.
//!
//! They are where definitions end. ADD is an ordinary operation whose first DAG calls `$add32`, so evaluating,
//! simulating and making hardware need no operation's name. Some users of this crate do name shipped operations: TGen,
//! for one, says by them what LLVM's nodes mean.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Element, Function};
use crate::{Access, BinaryOp, ByteOrder, Comparison, FloatComparison, FloatOp, Primitive, StateRegister};

/// A primitive as a DAG names it, such as `$add32`, or a function of the language, such as `reduce`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    pub(super) name: &'static str,
    pub(crate) meaning: Meaning,
}

/// How an intrinsic turns a DAG's 64-bit values into nodes. A result is zero-filled unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Meaning {
    /// The primitive on inputs cut to these widths, with a result of the last width (0 for none).
    Plain(Primitive, &'static [u32], u32),
    /// Float arithmetic or a float comparison.
    Float(Primitive, FloatWidth),
    /// Extends the sign from this many bits.
    SignExtend(u32),
    /// Extends the sign from the width of the port, if the value comes straight from one.
    Signed,
    Load {
        access: Access,
        signed: bool,
    },
    Store(Access),
    /// Does nothing, for operations that act only on a circuit board.
    Nothing,
    Function(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatWidth {
    Fixed(u32),
    /// 64 bits in the outermost operation when all inputs come from 64-bit ports, else 32.
    ByPort,
}

impl Intrinsic {
    /// The intrinsic of this name, ignoring case.
    pub(crate) fn find(name: &str) -> Option<&'static Self> {
        static TABLE: LazyLock<Table> = LazyLock::new(Table::new);
        static BY_NAME: LazyLock<FxHashMap<&str, Intrinsic>> = LazyLock::new(|| {
            TABLE.0.iter().map(|(name, meaning)| (&**name, Intrinsic { name, meaning: *meaning })).collect()
        });
        BY_NAME.get(&*name.to_ascii_lowercase())
    }

    /// Its name, in lower case.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// How many inputs one that can be [found](Self::find) has, and the type of its output.
    pub(super) fn signature(self) -> (usize, Option<Element>) {
        let long = Some(Element::unsigned(64));
        match self.meaning {
            Meaning::Plain(_, inputs, result) => (inputs.len(), (result != 0).then_some(Element::unsigned(result))),
            Meaning::Float(Primitive::Float(FloatOp::Sqrt | FloatOp::Neg | FloatOp::Abs), _) => (1, long),
            Meaning::Float(..) => (2, long),
            Meaning::Load { signed: false, .. } => (1, long),
            Meaning::SignExtend(_) | Meaning::Signed | Meaning::Load { .. } => (1, Some(Element::LONG)),
            Meaning::Store(_) => (2, None),
            Meaning::Nothing | Meaning::Function(_) => (0, None),
        }
    }
}

#[derive(Default)]
struct Table(Vec<(String, Meaning)>);

impl Table {
    fn new() -> Self {
        let mut table = Self::default();
        table.add_integers(&[1, 32, 32]);
        table.add_integers(&[1, 64, 64]);
        table.add_floats();
        table.add_memory();
        table.add_control_and_state();
        for width in [1, 8, 16, 32] {
            table.add(&format!("sext{width}"), Meaning::SignExtend(width));
        }
        table.add("signed", Meaning::Signed);
        table.add("nothing", Meaning::Nothing);
        table
    }

    fn add(&mut self, name: &str, meaning: Meaning) {
        self.0.push((format!("${name}"), meaning));
    }

    /// Adds what exists at each word width, given the operand widths of a selection between two such words.
    fn add_integers(&mut self, select: &'static [u32; 3]) {
        use BinaryOp::*;
        let (one, two, width) = (&select[2..], &select[1..], select[2]);
        let mut add = |name, primitive, inputs, result| {
            self.add(&format!("{name}{width}"), Meaning::Plain(primitive, inputs, result));
        };
        let arithmetic = [("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("divu", DivU), ("rem", Rem)];
        let logic =
            [("remu", RemU), ("and", And), ("or", Or), ("xor", Xor), ("shl", Shl), ("shr", Shr), ("shru", ShrU)];
        for (name, op) in arithmetic.into_iter().chain(logic) {
            add(name, Primitive::Binary(op), two, width);
        }
        for (name, comparison) in [("eq", Comparison::Eq), ("gt", Comparison::Gt), ("gtu", Comparison::GtU)] {
            add(name, Primitive::Compare(comparison), two, 1);
        }
        add("select", Primitive::Select, select, width);
        add("itof", Primitive::IntToFloat { signed: true }, one, width);
        add("utof", Primitive::IntToFloat { signed: false }, one, width);
        add("ftoi", Primitive::FloatToInt { signed: true }, one, width);
        add("ftou", Primitive::FloatToInt { signed: false }, one, width);
    }

    fn add_floats(&mut self) {
        use FloatOp::*;
        for (suffix, width) in [("32", FloatWidth::Fixed(32)), ("64", FloatWidth::Fixed(64)), ("", FloatWidth::ByPort)]
        {
            let ops =
                [("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("sqrt", Sqrt), ("neg", Neg), ("abs", Abs)];
            for (name, op) in ops {
                self.add(&format!("f{name}{suffix}"), Meaning::Float(Primitive::Float(op), width));
            }
            for set in 1..15 {
                let [less, equal, greater, unordered] = [1, 2, 4, 8].map(|bit| set & bit != 0);
                let letters: String =
                    "legu".chars().enumerate().filter(|(i, _)| set >> i & 1 != 0).map(|it| it.1).collect();
                let primitive = Primitive::FloatCompare(FloatComparison { less, equal, greater, unordered });
                self.add(&format!("fcmp_{letters}{suffix}"), Meaning::Float(primitive, width));
            }
        }
        self.add("fma32", Meaning::Plain(Primitive::FloatMulAdd, &[32; 3], 32));
        self.add("fma64", Meaning::Plain(Primitive::FloatMulAdd, &[64; 3], 64));
        for (from, to) in [(&[16], 32), (&[32], 16), (&[32], 64), (&[64], 32)] {
            self.add(&format!("f{}_to_f{to}", from[0]), Meaning::Plain(Primitive::FloatConvert, from, to));
        }
    }

    fn add_memory(&mut self) {
        let mut add = |shape: &str, maus, alignment, order| {
            let access = Access { maus, alignment, order };
            self.add(&format!("load_{shape}"), Meaning::Load { access, signed: true });
            self.add(&format!("loadu_{shape}"), Meaning::Load { access, signed: false });
            self.add(&format!("store_{shape}"), Meaning::Store(access));
        };
        add("1", 1, 1, ByteOrder::Little);
        for (name, order) in [("le", ByteOrder::Little), ("be", ByteOrder::Big)] {
            for maus in [2, 4, 8] {
                add(&format!("{name}{maus}"), maus, maus, order);
            }
            add(&format!("{name}8_align4"), 8, 4, order);
        }
    }

    fn add_control_and_state(&mut self) {
        use Primitive::*;
        let mut add = |name: &str, primitive, inputs, result| self.add(name, Meaning::Plain(primitive, inputs, result));
        add("pc", ProgramCounter, &[], 32);
        add("jump", Jump { link: false }, &[32], 0);
        add("jump_if", Jump { link: false }, &[32, 1], 0);
        add("call", Jump { link: true }, &[32], 0);
        add("hwloop", HardwareLoop, &[32, 32], 0);
        add("write_instruction", WriteInstruction, &[32; 3], 0);
        add("cycle", Cycle, &[], 64);
        add("megahertz", ClockMegahertz, &[], 64);
        add("print", Print, &[8], 0);
        add("stream_read", StreamRead, &[], 8);
        add("stream_available", StreamAvailable, &[], 1);
        add("stream_write", StreamWrite, &[8], 0);
        add("receive", Receive, &[], 8);
        add("received_last", ReceivedLast, &[], 1);
        add("require", Require, &[1], 0);
        for register in StateRegister::ALL {
            let width: &[u32] = match register.width() {
                1 => &[1],
                16 => &[16],
                32 => &[32],
                _ => &[64],
            };
            if !matches!(register, StateRegister::Interrupt | StateRegister::SendsLast) {
                add(&format!("get_{}", register.name()), ReadState(register), &[], width[0]);
            }
            if !register.is_input() {
                add(&format!("set_{}", register.name()), WriteState(register), width, 0);
            }
        }
    }
}
