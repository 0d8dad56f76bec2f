//! Floating-point primitives in Cranelift's IR. Values stay integers between them.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use cranelift_frontend::FunctionBuilder;
use tram_osal::{FloatComparison, FloatOp, Primitive};

use super::operators::{call, holder};
use crate::step::Function;

/// The function must outlive the code.
pub(super) fn apply(builder: &mut FunctionBuilder, function: &Function, a: ir::Value, b: ir::Value) -> ir::Value {
    let &Function { primitive, bits, operand_bits } = function;
    if !matches!((operand_bits, bits), (32 | 64, 1 | 32 | 64)) {
        return call_reference(builder, function, a, b);
    }
    let float = |bits| if bits == 64 { F64 } else { F32 };
    let [x, y] = [a, b].map(|operand| builder.ins().bitcast(float(operand_bits), MemFlagsData::new(), operand));
    let result = match primitive {
        Primitive::Float(op) => arithmetic(builder, op, x, y),
        Primitive::FloatConvert if bits > operand_bits => builder.ins().fpromote(F64, x),
        Primitive::FloatConvert if bits < operand_bits => builder.ins().fdemote(F32, x),
        Primitive::IntToFloat { signed: true } => builder.ins().fcvt_from_sint(float(bits), a),
        Primitive::IntToFloat { signed: false } => builder.ins().fcvt_from_uint(float(bits), a),
        Primitive::FloatToInt { signed: true } => return builder.ins().fcvt_to_sint_sat(holder(bits), x),
        Primitive::FloatToInt { signed: false } => return builder.ins().fcvt_to_uint_sat(holder(bits), x),
        Primitive::FloatCompare(wanted) => {
            let never = builder.ins().iconst(I8, 0);
            return compare(builder, wanted, x, y, never);
        }
        _ => return call_reference(builder, function, a, b),
    };
    let pattern = builder.ins().bitcast(holder(bits), MemFlagsData::new(), result);
    if matches!(primitive, Primitive::Float(op) if keeps_nan(op)) || matches!(primitive, Primitive::IntToFloat { .. }) {
        return pattern;
    }
    let (canonical, is_nan) = (canonical_nan(builder, holder(bits)), is_nan(builder, result));
    builder.ins().select(is_nan, canonical, pattern)
}

pub(super) fn multiply_add(builder: &mut FunctionBuilder, bits: u8, operands: [ir::Value; 3]) -> ir::Value {
    let [x, y, z] =
        operands.map(|it| builder.ins().bitcast(if bits == 64 { F64 } else { F32 }, MemFlagsData::new(), it));
    let result = builder.ins().fma(x, y, z);
    let pattern = builder.ins().bitcast(holder(bits), MemFlagsData::new(), result);
    let (canonical, is_nan) = (canonical_nan(builder, holder(bits)), is_nan(builder, result));
    builder.ins().select(is_nan, canonical, pattern)
}

/// On floats or on vectors of them. A NaN may be any.
pub(super) fn arithmetic(builder: &mut FunctionBuilder, op: FloatOp, x: ir::Value, y: ir::Value) -> ir::Value {
    let ins = builder.ins();
    match op {
        FloatOp::Add => ins.fadd(x, y),
        FloatOp::Sub => ins.fsub(x, y),
        FloatOp::Mul => ins.fmul(x, y),
        FloatOp::Div => ins.fdiv(x, y),
        FloatOp::Sqrt => ins.sqrt(x),
        FloatOp::Neg => ins.fneg(x),
        FloatOp::Abs => ins.fabs(x),
    }
}

/// `never` is a zero of the result's type.
pub(super) fn compare(
    builder: &mut FunctionBuilder,
    wanted: FloatComparison,
    x: ir::Value,
    y: ir::Value,
    never: ir::Value,
) -> ir::Value {
    let outcomes = [
        (wanted.less, FloatCC::LessThan),
        (wanted.equal, FloatCC::Equal),
        (wanted.greater, FloatCC::GreaterThan),
        (wanted.unordered, FloatCC::Unordered),
    ];
    outcomes.iter().filter(|outcome| outcome.0).fold(never, |any, &(_, outcome)| {
        let holds = builder.ins().fcmp(outcome, x, y);
        builder.ins().bor(any, holds)
    })
}

pub(super) fn keeps_nan(op: FloatOp) -> bool {
    matches!(op, FloatOp::Neg | FloatOp::Abs)
}

pub(super) fn is_nan(builder: &mut FunctionBuilder, float: ir::Value) -> ir::Value {
    builder.ins().fcmp(FloatCC::Unordered, float, float)
}

/// As an integer of this type.
pub(super) fn canonical_nan(builder: &mut FunctionBuilder, ty: ir::Type) -> ir::Value {
    builder.ins().iconst(ty, if ty == I64 { 0x7ff8 << 48 } else { 0x7fc0 << 16 })
}

/// Calls the interpreter's own code, for what the host has no instruction for: half floats.
fn call_reference(builder: &mut FunctionBuilder, function: &Function, a: ir::Value, b: ir::Value) -> ir::Value {
    extern "C" fn reference(function: &Function, a: u64, b: u64) -> u64 {
        function.apply([a, b, 0]).unwrap_or(0)
    }
    let [a, b] = [a, b].map(|it| if function.operand_bits > 32 { it } else { builder.ins().uextend(I64, it) });
    let function = builder.ins().iconst(I64, std::ptr::from_ref(function).expose_provenance() as i64);
    call(builder, reference as *const (), &[function, a, b])
}
