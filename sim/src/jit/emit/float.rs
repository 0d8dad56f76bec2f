//! Floating-point primitives in Cranelift's IR. Values stay integers between them.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use cranelift_frontend::FunctionBuilder;
use tram_osal::{FloatOp, Primitive};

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
        Primitive::Float(FloatOp::Add) => builder.ins().fadd(x, y),
        Primitive::Float(FloatOp::Sub) => builder.ins().fsub(x, y),
        Primitive::Float(FloatOp::Mul) => builder.ins().fmul(x, y),
        Primitive::Float(FloatOp::Div) => builder.ins().fdiv(x, y),
        Primitive::Float(FloatOp::Sqrt) => builder.ins().sqrt(x),
        Primitive::Float(FloatOp::Neg) => builder.ins().fneg(x),
        Primitive::Float(FloatOp::Abs) => builder.ins().fabs(x),
        Primitive::FloatConvert if bits > operand_bits => builder.ins().fpromote(F64, x),
        Primitive::FloatConvert if bits < operand_bits => builder.ins().fdemote(F32, x),
        Primitive::IntToFloat { signed: true } => builder.ins().fcvt_from_sint(float(bits), a),
        Primitive::IntToFloat { signed: false } => builder.ins().fcvt_from_uint(float(bits), a),
        Primitive::FloatToInt { signed: true } => return builder.ins().fcvt_to_sint_sat(holder(bits), x),
        Primitive::FloatToInt { signed: false } => return builder.ins().fcvt_to_uint_sat(holder(bits), x),
        Primitive::FloatCompare(wanted) => {
            let outcomes = [
                (wanted.less, FloatCC::LessThan),
                (wanted.equal, FloatCC::Equal),
                (wanted.greater, FloatCC::GreaterThan),
                (wanted.unordered, FloatCC::Unordered),
            ];
            let never = builder.ins().iconst(I8, 0);
            return outcomes.iter().filter(|outcome| outcome.0).fold(never, |any, &(_, outcome)| {
                let holds = builder.ins().fcmp(outcome, x, y);
                builder.ins().bor(any, holds)
            });
        }
        _ => return call_reference(builder, function, a, b),
    };
    let pattern = builder.ins().bitcast(holder(bits), MemFlagsData::new(), result);
    if matches!(primitive, Primitive::Float(FloatOp::Neg | FloatOp::Abs) | Primitive::IntToFloat { .. }) {
        return pattern;
    }
    let canonical = builder.ins().iconst(holder(bits), if bits == 64 { 0x7ff8 << 48 } else { 0x7fc0 << 16 });
    let is_nan = builder.ins().fcmp(FloatCC::Unordered, result, result);
    builder.ins().select(is_nan, canonical, pattern)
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
