//! Loads and stores outside address space 0, made of the operations that their space has.
//!
//! A size that the space lacks is put together from smaller accesses or, if there are none, cut out of a larger one.
//! Every address here is a multiple of its access's size.

use tram_osal::{BinaryOp, OpId};
use tram_support::Diagnostic;

use super::program::Linker;
use tram_ir::{Access, Function, Inst, Line, Op, Operand, Placement, Type, Value};
use tram_target::{Meaning, Operation, Target};

type Result<T> = std::result::Result<T, Diagnostic>;

const SIZES: [u32; 4] = [1, 2, 4, 8];

/// What fills a word above the bytes that were loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Any,
    Sign,
    Zero,
}

impl Extension {
    /// From the number of LLVM's `ISD::LoadExtType`.
    pub fn from_listing(operand: Operand) -> Self {
        match operand {
            Operand::Const(2) => Self::Sign,
            Operand::Const(3) => Self::Zero,
            _ => Self::Any,
        }
    }
}

/// The load and the store that move so many bytes of a wide register at once in a space, and the alignment that both take.
pub(super) fn whole_accesses(target: &Target, space: u32, bytes: u32) -> Option<([OpId; 2], u32)> {
    let access = Access { space, ..Access::default() };
    let best = |meaning| {
        let suits = |&(&op, it): &(&OpId, &Operation)| {
            it.meaning == meaning && it.is_whole && target.automatic(op, Some(access)) != 0
        };
        target.operations.iter().filter(suits).min_by_key(|(_, it)| (it.alignment, it.latency))
    };
    let ((&load, loading), (&store, storing)) = (best(Meaning::Load(bytes))?, best(Meaning::Store(bytes))?);
    Some(([load, store], loading.alignment.max(storing.alignment)))
}

/// Appends the instructions for one access.
pub(super) struct Lowering<'a, 'r> {
    pub linker: &'a mut Linker<'r>,
    pub function: &'a mut Function,
    pub insts: &'a mut Vec<Inst>,
    pub access: Access,
    pub line: Line,
}

/// The mask of fewer bytes than a word has.
fn low_bytes(bytes: u32) -> Operand {
    Operand::number((1 << (8 * bytes)) - 1)
}

impl<'r> Lowering<'_, 'r> {
    pub fn load_into(&mut self, output: Value, bytes: u32, address: Operand, extension: Extension) -> Result<()> {
        let value = self.load(bytes, address, extension)?;
        self.insts.push(Inst::new(Op::Copy, &[value], &[output], self.line));
        Ok(())
    }

    fn load(&mut self, bytes: u32, address: Operand, wanted: Extension) -> Result<Operand> {
        let size = self.nearest_size(bytes, |size| !self.loads(size).is_empty(), "load")?;
        let (value, extension) = if size == bytes {
            let best = self.loads(bytes).into_iter().min_by_key(|&(_, extension)| extension != wanted);
            let (op, extension) = best.expect("the space has a load of this size");
            (self.push(op, &[address], Some(self.access)), extension)
        } else if size < bytes {
            let (half, [low, high]) = (bytes / 2, self.halves(bytes, address)?);
            let (low, high) = (self.load(half, low, Extension::Zero)?, self.load(half, high, wanted)?);
            let high = self.binary(BinaryOp::Shl, high, Operand::Const(8 * half))?;
            (self.binary(BinaryOp::Or, low, high)?, wanted)
        } else {
            let (start, count) = self.widen(bytes, size, address)?;
            let whole = self.load(size, start, Extension::Any)?;
            (self.binary(BinaryOp::ShrU, whole, count)?, Extension::Any)
        };
        if bytes == self.target().words().bytes() || wanted == extension || wanted == Extension::Any {
            return Ok(value);
        }
        let value = self.binary(BinaryOp::And, value, low_bytes(bytes))?;
        if wanted == Extension::Zero {
            return Ok(value);
        }
        let sign = 1i64 << (8 * bytes - 1);
        let biased = self.binary(BinaryOp::Xor, value, Operand::number(sign))?;
        self.binary(BinaryOp::Add, biased, Operand::number(-sign))
    }

    pub fn store(&mut self, bytes: u32, address: Operand, value: Operand) -> Result<()> {
        let size = self.nearest_size(bytes, |size| self.operations(Meaning::Store(size)).next().is_some(), "store")?;
        if size == bytes {
            let op = self.operations(Meaning::Store(bytes)).next().expect("the space has a store of this size");
            let store = Inst::new(Op::Machine(op), &[address, value], &[], self.line);
            self.insts.push(Inst { access: Some(self.access), ..store });
            return Ok(());
        }
        if size < bytes {
            let (half, [low, high]) = (bytes / 2, self.halves(bytes, address)?);
            let upper = self.binary(BinaryOp::ShrU, value, Operand::Const(8 * half))?;
            self.store(half, low, value)?;
            return self.store(half, high, upper);
        }
        let (start, count) = self.widen(bytes, size, address)?;
        // Two variables may share the word, and rewrites of it must not be interleaved.
        self.access.volatile = true;
        let old = self.load(size, start, Extension::Any)?;
        let mask = self.binary(BinaryOp::Shl, low_bytes(bytes), count)?;
        let shifted = self.binary(BinaryOp::Shl, value, count)?;
        let difference = self.binary(BinaryOp::Xor, old, shifted)?;
        let change = self.binary(BinaryOp::And, difference, mask)?;
        let new = self.binary(BinaryOp::Xor, old, change)?;
        self.store(size, start, new)
    }

    fn target(&self) -> &'r Target<'r> {
        self.linker.request.target
    }

    /// The space's operations with this meaning.
    fn operations(&self, meaning: Meaning) -> impl Iterator<Item = OpId> + use<'r> {
        let (target, access) = (self.target(), self.access);
        let matching =
            target.operations.iter().filter(move |(_, operation)| operation.meaning == meaning && !operation.is_vector);
        matching.map(|(&op, _)| op).filter(move |&op| target.automatic(op, Some(access)) != 0)
    }

    /// The space's loads of a size. A port that holds only the loaded bytes cuts off the extension, which is no loss.
    fn loads(&self, bytes: u32) -> Vec<(Op, Extension)> {
        let (target, meaning) = (self.target(), Meaning::Load(bytes));
        let whole = self.operations(meaning).map(|op| (Op::Machine(op), self.extension_of(op, bytes)));
        let cut = target
            .operations
            .iter()
            .filter(|(_, operation)| operation.meaning == meaning && !operation.is_vector)
            .filter_map(|(&op, operation)| {
                let space = target.machine.data_space(self.access.space);
                let binding =
                    operation.bindings.iter().find(|it| it.space == space && it.cuts[..] == [None, Some(8 * bytes)])?;
                let unit = Placement::Unit(target.machine.units[binding.unit].name.clone());
                Some((Op::Requested(op, unit), Extension::Zero))
            });
        whole.chain(cut).collect()
    }

    /// The size itself if the space has it, or else the next smaller one that it has, or else the next larger.
    fn nearest_size(&self, bytes: u32, has: impl Fn(u32) -> bool, verb: &str) -> Result<u32> {
        let space = &self.target().machine.spaces[self.target().space(self.access.space)?].name;
        let available = SIZES.into_iter().filter(|&size| has(size));
        available.min_by_key(|&size| (size > bytes, size.abs_diff(bytes))).ok_or_else(|| {
            let message = format!("the program has to {verb} in address space `{space}`, where no unit can");
            Diagnostic::error("operation-missing", message)
                .with_remedy(format!("give a unit of that space a {verb} in the machine's byte order"))
        })
    }

    fn extension_of(&self, load: OpId, bytes: u32) -> Extension {
        self.target().operations[&load].flat.as_ref().map_or(Extension::Any, |flat| {
            let output = &flat.nodes[flat.outputs[0]];
            let is_direct = output.operands.first().is_some_and(|&loaded| {
                matches!(flat.nodes[loaded].primitive, tram_osal::Primitive::Load(access) if access.maus == bytes)
            });
            match output.primitive {
                tram_osal::Primitive::SignExtend if is_direct => Extension::Sign,
                tram_osal::Primitive::ZeroExtend if is_direct => Extension::Zero,
                _ => Extension::Any,
            }
        })
    }

    /// The addresses of the less and the more significant half.
    fn halves(&mut self, bytes: u32, address: Operand) -> Result<[Operand; 2]> {
        let second = self.binary(BinaryOp::Add, address, Operand::Const(bytes / 2))?;
        Ok(if self.target().machine.little_endian { [address, second] } else { [second, address] })
    }

    /// The address of the `size` bytes around an access, and how many bits of their value lie below it.
    fn widen(&mut self, bytes: u32, size: u32, address: Operand) -> Result<(Operand, Operand)> {
        self.access.class = 0;
        let start = self.binary(BinaryOp::And, address, Operand::Const(size.wrapping_neg()))?;
        let mut offset = self.binary(BinaryOp::And, address, Operand::Const(size - 1))?;
        if !self.target().machine.little_endian {
            offset = self.binary(BinaryOp::Xor, offset, Operand::Const(size - bytes))?;
        }
        Ok((start, self.binary(BinaryOp::Shl, offset, Operand::Const(3))?))
    }

    fn binary(&mut self, operator: BinaryOp, left: Operand, right: Operand) -> Result<Operand> {
        let is_long = self.target().word_bits == 64;
        let routine = match (self.target().binary(operator), operator) {
            (Some(op), _) => return Ok(self.push(Op::Machine(op), &[left, right], None)),
            (None, BinaryOp::Shl) if is_long => "__ashldi3",
            (None, BinaryOp::ShrU) if is_long => "__lshrdi3",
            (None, BinaryOp::Shl) => "__ashlsi3",
            (None, BinaryOp::ShrU) => "__lshrsi3",
            (None, _) => {
                let (number, remedy) = (self.access.space, "add AND, IOR and XOR, or the missing loads and stores");
                let message = format!("address_space({number}) lacks an access of this size, and no unit can make one");
                return Err(Diagnostic::error("operation-missing", message).with_remedy(remedy));
            }
        };
        let routine = Operand::Symbol(self.linker.routine(routine, self.line)?, 0);
        Ok(self.push(Op::Call, &[routine, left, right], None))
    }

    fn push(&mut self, op: Op, inputs: &[Operand], access: Option<Access>) -> Operand {
        let result = self.function.new_value(Type::WORD);
        self.insts.push(Inst { access, ..Inst::new(op, inputs, &[result], self.line) });
        result.into()
    }
}
