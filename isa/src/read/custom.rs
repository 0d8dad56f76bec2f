//! The companion's `[custom]`.

use tram_support::{Diagnostic, Diagnostics};

use super::encoding;
use super::tree::Node;
use crate::{Base, CustomSpace, Immediate, Isa, Kind, KindId, Operand};

/// What the encoding calls the number of an instruction.
const FUNCTION: &str = "function";
const MOST_INPUTS: usize = 6;

pub(super) fn read(isa: &mut Isa, node: &Node) -> Result<CustomSpace, Diagnostics> {
    node.check_keys(&["encoding", "function-bits", "inputs", "output", "overhead", "adf-formats"])?;
    node.optional("adf-formats", Node::text)?;
    let (inputs, output) = (registers(isa, node.require("inputs")?)?, registers(isa, node.require("output")?)?);
    let is_repeated = |(index, kind)| output.contains(kind) || inputs[..index].contains(kind);
    if output.len() != 1 || !(1..=MOST_INPUTS).contains(&inputs.len()) || inputs.iter().enumerate().any(is_repeated) {
        return Err(node
            .error(format!("must have one `output` and 1 to {MOST_INPUTS} `inputs`, all different"))
            .into());
    }
    let (text, function_bits) = (node.require("encoding")?, node.require("function-bits")?.number(1..=16)?);
    let written = text.text()?;
    let number = Immediate {
        bits: function_bits,
        is_signed: false,
        zeros: 0,
        plus: 0,
        wrap: None,
        base: Base::Absolute,
        except: Vec::new(),
        names: Vec::new(),
        is_named_only: false,
        default: None,
    };
    // It is an operand only here.
    let function = isa.kinds.push(Operand { name: FUNCTION.into(), kind: Kind::Immediate(number) });
    let encoding = encoding::read(isa, written, &[&output[..], &inputs, &[function]].concat());
    isa.kinds.pop();
    Ok(CustomSpace {
        encoding: encoding.map_err(|it| text.error(format!("is no encoding: {}", it.cause)).with_remedy(it.remedy))?,
        output: output[0],
        inputs,
        function_bits,
        overhead: node.optional("overhead", |it| it.number(0..=100))?.unwrap_or(0),
    })
}

/// Operands that are whole words in registers.
fn registers(isa: &Isa, list: &Node) -> Result<Vec<KindId>, Diagnostic> {
    let find = |word: &String| {
        let is_word = |kind: &Operand| kind.class().is_some_and(|class| class.bits == 32);
        isa.kinds.position(|kind| kind.name == *word && is_word(kind)).ok_or_else(|| {
            list.error(format!("names `{word}`, which is not a register operand of 32 bits"))
                .with_remedy("declare it under [operands]")
        })
    };
    list.words()?.iter().map(find).collect()
}
