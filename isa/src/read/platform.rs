//! The parts of the companion file that say how programs use the rows.

use std::collections::BTreeMap;

use tram_support::{Diagnostic, Diagnostics};

use super::companion::{register, registers};
use super::row::fixed_instruction;
use super::tree::Node;
use crate::{Behaviour, Convention, Elf, Instruction, Isa, RegisterId, System};

pub(super) fn read(isa: &mut Isa, root: &Node, problems: &mut Diagnostics) {
    isa.calls = root.get("calls").and_then(|node| problems.collect(convention(isa, node)));
    isa.elf = root.get("elf").and_then(|node| problems.collect(elf(node)));
    // These name instructions, whose own faults have been reported.
    if !problems.has_errors() {
        isa.system = root.get("system").and_then(|node| problems.collect(system(isa, node)));
        root.get("assembly").and_then(|node| problems.collect(assembly(isa, node)));
    }
}

fn list(isa: &Isa, node: &Node, key: &str) -> Result<Vec<RegisterId>, Diagnostic> {
    Ok(node.optional(key, |list| registers(isa, list))?.unwrap_or_default())
}

fn instruction(isa: &Isa, node: &Node) -> Result<Instruction, Diagnostic> {
    let refuse = |misfit: crate::syntax::Misfit| {
        node.error(format!("is not one instruction: {}", misfit.cause)).with_remedy(misfit.remedy)
    };
    fixed_instruction(isa, node.text()?).map_err(refuse)
}

fn assembly(isa: &mut Isa, node: &Node) -> Result<(), Diagnostics> {
    node.check_keys(&["comment", "align", "nop", "ignored"])?;
    let ignored = node.get("ignored").map_or(&[][..], Node::items);
    isa.syntax.ignored = ignored.iter().map(|it| it.text().map(str::to_owned)).collect::<Result<_, _>>()?;
    isa.syntax.ignored.retain(|words| !words.trim().is_empty());
    let comments = ["#", "!", ";", "@", "|", "//"].map(|mark| (mark, mark));
    isa.syntax.comment = node.optional("comment", |it| it.choice(&comments))?.unwrap_or("#").into();
    isa.syntax.aligns_in_bytes =
        node.optional("align", |it| it.choice(&[("power", false), ("bytes", true)]))? == Some(true);
    let nops = node.get("nop").map_or(&[][..], Node::items);
    isa.syntax.nops = nops.iter().map(|nop| instruction(isa, nop)).collect::<Result<_, _>>()?;
    Ok(())
}

fn convention(isa: &Isa, node: &Node) -> Result<Convention, Diagnostics> {
    node.check_keys(&[
        "stack",
        "stack-align",
        "frame",
        "link",
        "arguments",
        "results",
        "float-arguments",
        "float-results",
        "saved",
        "reserved",
        "argument-area",
    ])?;
    Ok(Convention {
        stack: register(isa, node.require("stack")?)?,
        stack_align: node.optional("stack-align", Node::power_of_two)?.unwrap_or(8),
        frame: node.optional("frame", |it| register(isa, it))?,
        link: register(isa, node.require("link")?)?,
        arguments: registers(isa, node.require("arguments")?)?,
        results: registers(isa, node.require("results")?)?,
        float_arguments: list(isa, node, "float-arguments")?,
        float_results: list(isa, node, "float-results")?,
        saved: list(isa, node, "saved")?,
        reserved: list(isa, node, "reserved")?,
        argument_area: node.optional("argument-area", |it| it.number(0..=1024))?.unwrap_or(0),
    })
}

fn elf(node: &Node) -> Result<Elf, Diagnostics> {
    node.check_keys(&["machine", "flags", "base", "page"])?;
    let elf = Elf {
        machine: node.require("machine")?.number(0..=u16::MAX.into())? as u16,
        flags: node.optional("flags", |it| it.number(0..=u32::MAX))?.unwrap_or(0),
        base: node.optional("base", |it| it.number(0..=0x7000_0000))?.unwrap_or(0x10000),
        page: node.optional("page", Node::power_of_two)?.unwrap_or(0x1000),
    };
    if elf.page > 0x10000 || !elf.base.is_multiple_of(elf.page) {
        return Err(node.error("must have a `page` of at most 0x10000, and a `base` that is a multiple of it").into());
    }
    Ok(elf)
}

fn system(isa: &Isa, node: &Node) -> Result<System, Diagnostics> {
    node.check_keys(&["instruction", "number", "arguments", "result", "error", "clobbers", "calls", "constants"])?;
    let written = node.require("instruction")?;
    let instruction = instruction(isa, written)?;
    if !matches!(isa.rows[isa.expand(&instruction).row].behaviour, Behaviour::SystemCall) {
        let remedy = format!("give {} the meaning `syscall`", isa.rows[instruction.row].origin);
        return Err(written.error("does not make a system call").with_remedy(remedy).into());
    }
    let numbers = |table: &Node| -> Result<BTreeMap<_, _>, Diagnostic> {
        table.entries()?.iter().map(|entry| Ok((entry.key.clone(), entry.number(0..=u32::MAX)?))).collect()
    };
    Ok(System {
        instruction,
        number: register(isa, node.require("number")?)?,
        arguments: registers(isa, node.require("arguments")?)?,
        result: register(isa, node.require("result")?)?,
        error: node.optional("error", |it| register(isa, it))?,
        clobbers: list(isa, node, "clobbers")?,
        calls: numbers(node.require("calls")?)?,
        constants: node.optional("constants", numbers)?.unwrap_or_default(),
    })
}
