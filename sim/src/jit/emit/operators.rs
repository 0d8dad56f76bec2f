//! From the values of one block to Cranelift's instructions.
//!
//! Each value is made in the type that suits its operator, and converted where it is used. The host is little-endian,
//! so a narrow load or store of a slot reaches its low bits, and the rest stay zero.

use std::cmp::Ordering;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I16, I32, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Type};
use cranelift_frontend::FunctionBuilder;
use rustc_hash::FxHashMap;
use tram_adf::{IndexVec, SpaceId};
use tram_osal::{BinaryOp, Comparison, Primitive};

use super::{float, vector};
use crate::jit::values::{Bank, Op, Value, Values, ZERO};
use crate::lanes::LaneOp;
use crate::step::{Code, Slot, mask};

/// Accesses cannot trap. They may be misaligned: a vector always, and others until the block has made its checks.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// The type that holds this many bits.
pub(super) fn holder(bits: u8) -> Type {
    if bits > 64 { I8X16 } else { of_width(bits > 32) }
}

fn of_width(wide: bool) -> Type {
    if wide { I64 } else { I32 }
}

fn of_bytes(bytes: u8) -> Type {
    [I8, I16, I32, I64, I8X16][bytes.ilog2() as usize]
}

pub(super) fn slot_offset(slot: Slot) -> i32 {
    i32::try_from(u64::from(slot) * 8).expect("the limits on machines and programs keep the slots below 2 GiB")
}

pub(super) fn load_slot(builder: &mut FunctionBuilder, slots: ir::Value, slot: Slot, ty: Type) -> ir::Value {
    builder.ins().load(ty, MEMORY, slots, slot_offset(slot))
}

pub(super) fn store_slot(builder: &mut FunctionBuilder, slots: ir::Value, slot: Slot, value: ir::Value) {
    builder.ins().store(MEMORY, value, slots, slot_offset(slot));
}

/// Calls a function of this crate that takes and gives 64-bit integers, in the C convention.
pub(super) fn call(builder: &mut FunctionBuilder, function: *const (), arguments: &[ir::Value]) -> ir::Value {
    let mut signature = ir::Signature::new(builder.func.signature.call_conv);
    signature.params.extend(arguments.iter().map(|_| ir::AbiParam::new(I64)));
    signature.returns.push(ir::AbiParam::new(I64));
    let signature = builder.import_signature(signature);
    let callee = builder.ins().iconst(I64, function.expose_provenance() as i64);
    let call = builder.ins().call_indirect(signature, callee, arguments);
    builder.inst_results(call)[0]
}

pub(super) struct Operators<'a> {
    values: &'a Values,
    code: &'a Code,
    slots: ir::Value,
    call_operands: Slot,
    bases: &'a IndexVec<SpaceId, *mut u8>,
    made: IndexVec<Value, Option<ir::Value>>,
    converted: FxHashMap<(Value, Type), ir::Value>,
    loaded_bases: FxHashMap<SpaceId, ir::Value>,
}

impl<'a> Operators<'a> {
    pub fn new(
        values: &'a Values,
        code: &'a Code,
        slots: ir::Value,
        call_operands: Slot,
        bases: &'a IndexVec<SpaceId, *mut u8>,
    ) -> Self {
        let made = values.nodes.iter().map(|_| None).collect();
        Self {
            values,
            code,
            slots,
            call_operands,
            bases,
            made,
            converted: FxHashMap::default(),
            loaded_bases: FxHashMap::default(),
        }
    }

    /// A defined value, cut or zero-extended to the type, or a vector with its lanes.
    pub fn get(&mut self, builder: &mut FunctionBuilder, value: Value, ty: Type) -> ir::Value {
        let Some(made) = self.made[value] else {
            // A constant is made afresh for each use, where it usually becomes an immediate.
            if let Some(bits) = self.values.as_vector(value) {
                return vector::constant(builder, bits, ty);
            }
            let number = self.values.as_constant(value).expect("operands are defined first");
            return builder.ins().iconst(ty, (number & mask(ty.bits() as u8)) as i64);
        };
        let own = builder.func.dfg.value_type(made);
        if own == ty {
            return made;
        }
        let convert = || match own.bits().cmp(&ty.bits()) {
            Ordering::Less => builder.ins().uextend(ty, made),
            Ordering::Greater => builder.ins().ireduce(ty, made),
            Ordering::Equal => vector::cast(builder, made, ty),
        };
        *self.converted.entry((value, ty)).or_insert_with(convert)
    }

    /// A defined value in any type, for testing against zero.
    pub fn condition(&mut self, builder: &mut FunctionBuilder, value: Value) -> ir::Value {
        self.made[value].unwrap_or_else(|| self.get(builder, value, I64))
    }

    fn address(&mut self, builder: &mut FunctionBuilder, bank: Bank, offset: Value) -> (ir::Value, i32) {
        let base = match bank {
            Bank::Memory(space) => {
                let start = self.bases[space].expose_provenance() as i64;
                *self.loaded_bases.entry(space).or_insert_with(|| builder.ins().iconst(I64, start))
            }
            Bank::Slots => self.slots,
        };
        match self.values.as_constant(offset).and_then(|offset| i32::try_from(offset).ok()) {
            Some(offset) => (base, offset),
            None => {
                let offset = self.get(builder, offset, I64);
                (builder.ins().iadd(base, offset), 0)
            }
        }
    }

    /// Reads memory, zero-extending to the type.
    pub fn read(&mut self, builder: &mut FunctionBuilder, bank: Bank, bytes: u8, offset: Value, ty: Type) -> ir::Value {
        let (base, offset) = self.address(builder, bank, offset);
        match bytes {
            1 => builder.ins().uload8(ty, MEMORY, base, offset),
            2 => builder.ins().uload16(ty, MEMORY, base, offset),
            4 if ty == I64 => builder.ins().uload32(MEMORY, base, offset),
            _ => builder.ins().load(ty, MEMORY, base, offset),
        }
    }

    /// Defines a value that has been made elsewhere.
    pub fn set(&mut self, value: Value, made: ir::Value) {
        self.made[value] = Some(made);
    }

    fn lanes(&mut self, builder: &mut FunctionBuilder, op: LaneOp, bits: u8, operands: [Value; 3]) -> ir::Value {
        let ty = vector::of_lanes(bits);
        if let (LaneOp::Shuffle, Some(indices)) = (op, self.values.as_vector(operands[2])) {
            let [a, b] = [operands[0], operands[1]].map(|operand| self.get(builder, operand, ty));
            return vector::shuffle(builder, a, b, indices);
        }
        let scalar = if op == LaneOp::Splat { ty.lane_type() } else { I32 };
        let operands = operands.map(|it| self.get(builder, it, if self.values.bits(it) > 64 { ty } else { scalar }));
        vector::apply(builder, op, ty, operands)
    }

    /// Emits the instructions of a value whose operands are defined.
    pub fn define(&mut self, builder: &mut FunctionBuilder, value: Value) {
        let (values, node, code) = (self.values, self.values.nodes[value], self.code);
        let mut pair = |builder: &mut FunctionBuilder, a, b, ty| (self.get(builder, a, ty), self.get(builder, b, ty));
        let made = match node.op {
            Op::Constant(_) => return,
            Op::Slot(slot) => load_slot(builder, self.slots, slot, holder(node.bits)),
            Op::Slots(first) => load_slot(builder, self.slots, first, I8X16),
            Op::Join { .. } if values.as_vector(value).is_some() => return,
            Op::Join { low, high } => {
                let low = self.get(builder, low, I64);
                let vector = builder.ins().scalar_to_vector(I64X2, low);
                if high == ZERO {
                    vector
                } else {
                    let high = self.get(builder, high, I64);
                    builder.ins().insertlane(vector, high, 1)
                }
            }
            Op::Limb { vector, is_high } => {
                let vector = self.get(builder, vector, I64X2);
                builder.ins().extractlane(vector, u8::from(is_high))
            }
            Op::Lanes { op, bits, operands } => self.lanes(builder, op, bits, operands),
            Op::Binary { op, wide, a, b } => {
                let (a, b) = pair(builder, a, b, of_width(wide));
                binary(builder, op, a, b)
            }
            Op::RotateLeft { wide, a, count } => {
                let (a, count) = pair(builder, a, count, of_width(wide));
                builder.ins().rotl(a, count)
            }
            Op::Max { a, b } => {
                let (a, b) = pair(builder, a, b, holder(node.bits));
                builder.ins().umax(a, b)
            }
            Op::Compare { op, wide, a, b } => {
                let (a, b) = pair(builder, a, b, of_width(wide));
                builder.ins().icmp(condition_code(op), a, b)
            }
            Op::Select { condition, set, clear } => {
                let (set, clear) = pair(builder, set, clear, holder(node.bits));
                let condition = self.condition(builder, condition);
                builder.ins().select(condition, set, clear)
            }
            Op::SignExtend { from_bits, wide, a } => {
                let a = self.get(builder, a, of_bytes(from_bits / 8));
                builder.ins().sextend(of_width(wide), a)
            }
            Op::SwapBytes { bytes, a } => {
                let a = self.get(builder, a, of_bytes(bytes));
                builder.ins().bswap(a)
            }
            Op::Function { index, a, .. }
                if let Primitive::Lookup(table) = code.functions[index as usize].primitive =>
            {
                let (index, entries) = (self.get(builder, a, I64), table.entries());
                let index = builder.ins().band_imm_u(index, entries.len() as i64 - 1);
                let offset = builder.ins().ishl_imm_u(index, 3);
                let start = builder.ins().iconst(I64, entries.as_ptr().expose_provenance() as i64);
                let address = builder.ins().iadd(start, offset);
                builder.ins().load(holder(node.bits), MemFlagsData::trusted(), address, 0)
            }
            Op::Function { index, a, b } => {
                let function = &code.functions[index as usize];
                let (a, b) = pair(builder, a, b, holder(function.operand_bits));
                float::apply(builder, function, a, b)
            }
            Op::MulAdd(operands, bits) => {
                let operands = operands.map(|operand| self.get(builder, operand, holder(bits)));
                float::multiply_add(builder, bits, operands)
            }
            Op::Read { bank, bytes, offset } => self.read(builder, bank, bytes, offset, holder(8 * bytes)),
            Op::Write { bank, bytes, offset, value } => {
                let ((base, offset), value) =
                    (self.address(builder, bank, offset), self.get(builder, value, of_bytes(bytes)));
                builder.ins().store(MEMORY, value, base, offset);
                return;
            }
            Op::Argument { index, value } => {
                let value = self.get(builder, value, I64);
                return store_slot(builder, self.slots, self.call_operands + index, value);
            }
            Op::Call { .. } => unreachable!("a call has control flow, and is made by the emitter"),
            Op::Answer { index } => load_slot(builder, self.slots, self.call_operands + index, holder(node.bits)),
        };
        self.made[value] = Some(made);
    }
}

fn binary(builder: &mut FunctionBuilder, op: BinaryOp, a: ir::Value, b: ir::Value) -> ir::Value {
    let ins = builder.ins();
    match op {
        BinaryOp::Add => ins.iadd(a, b),
        BinaryOp::Sub => ins.isub(a, b),
        BinaryOp::Mul => ins.imul(a, b),
        BinaryOp::Div => ins.sdiv(a, b),
        BinaryOp::DivU => ins.udiv(a, b),
        BinaryOp::Rem => ins.srem(a, b),
        BinaryOp::RemU => ins.urem(a, b),
        BinaryOp::And => ins.band(a, b),
        BinaryOp::Or => ins.bor(a, b),
        BinaryOp::Xor => ins.bxor(a, b),
        BinaryOp::Shl => ins.ishl(a, b),
        BinaryOp::Shr => ins.sshr(a, b),
        BinaryOp::ShrU => ins.ushr(a, b),
    }
}

fn condition_code(comparison: Comparison) -> IntCC {
    match comparison {
        Comparison::Eq => IntCC::Equal,
        Comparison::Ne => IntCC::NotEqual,
        Comparison::Gt => IntCC::SignedGreaterThan,
        Comparison::Ge => IntCC::SignedGreaterThanOrEqual,
        Comparison::GtU => IntCC::UnsignedGreaterThan,
        Comparison::GeU => IntCC::UnsignedGreaterThanOrEqual,
    }
}
