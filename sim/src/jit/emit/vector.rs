//! Vector operators in Cranelift's IR.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32X4};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, Type};
use cranelift_frontend::FunctionBuilder;

use super::float;
use crate::lanes::LaneOp;

/// The type of a vector of integers of this width.
pub(super) fn of_lanes(bits: u8) -> Type {
    Type::int(bits.into()).and_then(|lane| lane.by(128 / u32::from(bits))).expect("lanes have 8 to 64 bits")
}

/// The same bits as other lanes.
pub(super) fn cast(builder: &mut FunctionBuilder, vector: ir::Value, ty: Type) -> ir::Value {
    let flags = MemFlagsData::new().with_endianness(Endianness::Little);
    if builder.func.dfg.value_type(vector) == ty { vector } else { builder.ins().bitcast(ty, flags, vector) }
}

pub(super) fn constant(builder: &mut FunctionBuilder, bits: u128, ty: Type) -> ir::Value {
    let handle = builder.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
    builder.ins().vconst(ty, handle)
}

/// Both vectors have lanes of bytes.
pub(super) fn shuffle(builder: &mut FunctionBuilder, a: ir::Value, b: ir::Value, indices: u128) -> ir::Value {
    let indices = builder.func.dfg.immediates.push(indices.to_le_bytes().as_slice().into());
    builder.ins().shuffle(a, b, indices)
}

fn widen(builder: &mut FunctionBuilder, vector: ir::Value, signed: bool, is_high: bool) -> ir::Value {
    let ins = builder.ins();
    match (signed, is_high) {
        (true, false) => ins.swiden_low(vector),
        (true, true) => ins.swiden_high(vector),
        (false, false) => ins.uwiden_low(vector),
        (false, true) => ins.uwiden_high(vector),
    }
}

/// Any operator but `Shuffle`. The vectors among the operands have the type `ty`.
pub(super) fn apply(builder: &mut FunctionBuilder, op: LaneOp, ty: Type, [a, b, c]: [ir::Value; 3]) -> ir::Value {
    let ins = builder.ins();
    match op {
        LaneOp::Add => ins.iadd(a, b),
        LaneOp::Sub => ins.isub(a, b),
        LaneOp::Mul => ins.imul(a, b),
        LaneOp::And => ins.band(a, b),
        LaneOp::Or => ins.bor(a, b),
        LaneOp::Xor => ins.bxor(a, b),
        LaneOp::Min { signed: true } => ins.smin(a, b),
        LaneOp::Min { signed: false } => ins.umin(a, b),
        LaneOp::Max { signed: true } => ins.smax(a, b),
        LaneOp::Max { signed: false } => ins.umax(a, b),
        LaneOp::Abs => ins.iabs(a),
        LaneOp::SaturatingAdd { signed: true } => ins.sadd_sat(a, b),
        LaneOp::SaturatingAdd { signed: false } => ins.uadd_sat(a, b),
        LaneOp::SaturatingSub { signed: true } => ins.ssub_sat(a, b),
        LaneOp::SaturatingSub { signed: false } => ins.usub_sat(a, b),
        LaneOp::Average => ins.avg_round(a, b),
        LaneOp::Equal => ins.icmp(IntCC::Equal, a, b),
        LaneOp::Greater { signed: true } => ins.icmp(IntCC::SignedGreaterThan, a, b),
        LaneOp::Greater { signed: false } => ins.icmp(IntCC::UnsignedGreaterThan, a, b),
        LaneOp::Blend => ins.bitselect(a, b, c),
        LaneOp::ShiftLeft => ins.ishl(a, b),
        LaneOp::ShiftRight { signed: true } => ins.sshr(a, b),
        LaneOp::ShiftRight { signed: false } => ins.ushr(a, b),
        LaneOp::Splat => ins.splat(ty, a),
        LaneOp::Swizzle => ins.swizzle(a, b),
        LaneOp::Narrow { signed: true } => ins.snarrow(a, b),
        LaneOp::Narrow { signed: false } => ins.unarrow(a, b),
        LaneOp::First => ins.extractlane(a, 0),
        LaneOp::FloatToInt { .. } | LaneOp::IntToFloat { .. } | LaneOp::Float(_) | LaneOp::FloatCompare(_) => {
            on_floats(builder, op, ty, a, b)
        }
        LaneOp::Widen { signed, is_high } => widen(builder, a, signed, is_high),
        // Cranelift knows these two patterns as single instructions.
        LaneOp::PairSum { signed } => {
            let [low, high] = [false, true].map(|is_high| widen(builder, a, signed, is_high));
            builder.ins().iadd_pairwise(low, high)
        }
        LaneOp::PairProduct => {
            let [low, high] = [false, true].map(|is_high| {
                let [a, b] = [a, b].map(|factor| widen(builder, factor, true, is_high));
                builder.ins().imul(a, b)
            });
            builder.ins().iadd_pairwise(low, high)
        }
        LaneOp::Sum => {
            let sums = [8, 4].into_iter().filter(|&bytes| bytes >= ty.lane_type().bytes()).fold(a, |sums, bytes| {
                let indices = u128::from_le_bytes(std::array::from_fn(|byte| byte as u8 ^ bytes as u8));
                let whole = cast(builder, sums, I8X16);
                let swapped = shuffle(builder, whole, whole, indices);
                let swapped = cast(builder, swapped, ty);
                builder.ins().iadd(sums, swapped)
            });
            builder.ins().extractlane(sums, 0)
        }
        LaneOp::Shuffle => unreachable!("its indices are no operand in the IR"),
    }
}

fn on_floats(builder: &mut FunctionBuilder, op: LaneOp, ty: Type, a: ir::Value, b: ir::Value) -> ir::Value {
    let floats = if ty == I32X4 { F32X4 } else { F64X2 };
    let [x, y] = [a, b].map(|operand| cast(builder, operand, floats));
    match op {
        LaneOp::Float(op) => {
            let result = float::arithmetic(builder, op, x, y);
            let pattern = cast(builder, result, ty);
            if float::keeps_nan(op) {
                return pattern;
            }
            let canonical = float::canonical_nan(builder, ty.lane_type());
            let canonical = builder.ins().splat(ty, canonical);
            let is_nan = float::is_nan(builder, result);
            builder.ins().bitselect(is_nan, canonical, pattern)
        }
        LaneOp::FloatCompare(wanted) => {
            let never = constant(builder, 0, ty);
            float::compare(builder, wanted, x, y, never)
        }
        LaneOp::IntToFloat { signed: true } => builder.ins().fcvt_from_sint(floats, a),
        LaneOp::IntToFloat { signed: false } => builder.ins().fcvt_from_uint(floats, a),
        LaneOp::FloatToInt { signed: true } => builder.ins().fcvt_to_sint_sat(ty, x),
        _ => builder.ins().fcvt_to_uint_sat(ty, x),
    }
}
