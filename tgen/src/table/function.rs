//! What the search may choose from, each as a pure function of its operands.
//!
//! Besides the rows themselves there are pseudo-instructions for a row whose unwanted results go to the zero register,
//! and for a row that sets a flag, or a register such as `hi`, followed by one that reads it.

use std::collections::HashMap;

use index_vec::IndexVec;
use tram_isa::{Isa, Place, RegisterId};
use tram_osal::{ByteOrder, Flat, Node, NodeId, Primitive};

use super::instruction::{Instr, InstrId, Slot, Step, Term};
use super::registers::Registers;

/// What happens besides a result. Each adds the values in brackets to the outputs of a flat form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    /// So many bytes: `[address]`.
    Load(u32),
    /// `[address, value]`.
    Store(u32),
    /// `[target]`.
    Jump,
    /// `[target, condition]`.
    Branch,
}

/// After its own inputs, a flat form has these, and then any registers that are not operands.
pub(super) const LOADED: usize = 0;
pub(super) const PC: usize = 1;
pub(super) const HIDDEN: usize = 2;

pub(super) struct Function {
    pub instr: InstrId,
    /// Its outputs are any result, and then the values of the effect.
    pub flat: Flat,
    pub effect: Effect,
    pub has_result: bool,
    /// Whether the result goes to the link register, which no operand names.
    pub links: bool,
    /// The registers that it reads without naming them.
    pub fixed: Vec<RegisterId>,
}

/// A row, and the output that is kept.
type Part = (InstrId, Option<usize>);

/// Adds the pseudo-instructions to the rows, and gives all that can be searched.
pub(super) fn all(isa: &Isa, registers: &Registers, instrs: &mut IndexVec<InstrId, Instr>) -> Vec<Function> {
    let link = isa.calls.as_ref().map(|calls| calls.link);
    let mut parts: Vec<Part> = Vec::new();
    for (id, instr) in instrs.iter_enumerated() {
        let spoils = |&register: &RegisterId| {
            registers.is_data(register) && !(Some(register) == link && instr.flags.contains("isCall"))
        };
        let can_drop = |output: usize| {
            let class = instr.outputs[output].operand(isa).and_then(|operand| operand.class());
            class.is_some_and(|class| registers.sink().is_some() && class.members.contains(&registers.sink()))
                && instr.inputs.iter().all(|slot| slot.tied != Some(output))
        };
        let outputs = 0..instr.outputs.len();
        let kept = outputs.clone().map(Some).chain([None]);
        let kept = kept.filter(|&kept| outputs.clone().all(|output| Some(output) == kept || can_drop(output)));
        parts.extend(kept.filter(|_| !instr.writes.iter().any(spoils)).map(|kept| (id, kept)));
    }

    let mut sequences: Vec<_> = parts.iter().map(|&part| vec![part]).collect();
    for &(first, _) in parts.iter().filter(|(first, kept)| kept.is_none() && !instrs[*first].is_anchored) {
        let reads_it = |(second, _): &&Part| !instrs[first].writes.is_disjoint(&instrs[*second].reads);
        let is_quiet = instrs[first].flags.iter().all(|&flag| flag == "hasSideEffects");
        sequences.extend(parts.iter().filter(|_| is_quiet).filter(reads_it).map(|&second| vec![(first, None), second]));
    }
    let function = |parts: &Vec<Part>| {
        let mut function = compose(isa, instrs, parts, link)?;
        if parts.len() > 1 || instrs[parts[0].0].outputs.len() > usize::from(parts[0].1.is_some()) {
            let pseudo = pseudo(isa, instrs, parts, registers.sink(), &function);
            function.instr = instrs.push(pseudo);
        }
        Some(function)
    };
    sequences.iter().filter_map(function).collect()
}

fn compose(isa: &Isa, instrs: &IndexVec<InstrId, Instr>, parts: &[Part], link: Option<RegisterId>) -> Option<Function> {
    let count: usize = parts.iter().map(|&(id, _)| instrs[id].inputs.len()).sum();
    let (mut flat, mut effect, mut fixed) = (Flat::default(), Effect::None, Vec::new());
    let (mut state, mut values, mut result) = (HashMap::new(), Vec::new(), None);
    let mut first_slot = 0;
    for (position, &(id, kept)) in parts.iter().enumerate() {
        let instr = &instrs[id];
        let meaning = isa.rows[instr.row?].meaning()?;
        let mut renamed: IndexVec<NodeId, NodeId> = IndexVec::new();
        for node in &meaning.flat.nodes {
            let operands: Vec<_> = node.operands.iter().map(|&operand| renamed[operand]).collect();
            let mut input = |index| {
                flat.nodes.push(Node {
                    primitive: Primitive::Input(index),
                    operands: [].into_iter().collect(),
                    ..*node
                })
            };
            let is_plain = |access: tram_osal::Access| {
                (access.maus == 1 && access.order == ByteOrder::Little || access.order == isa.order)
                    && access.alignment <= access.maus
            };
            let happens = match node.primitive {
                Primitive::Load(access) if is_plain(access) => Some(Effect::Load(access.maus)),
                Primitive::Store(access) if is_plain(access) => Some(Effect::Store(access.maus)),
                Primitive::Jump { .. } => Some(if operands.len() > 1 { Effect::Branch } else { Effect::Jump }),
                _ => None,
            };
            if let Some(happens) = happens {
                if std::mem::replace(&mut effect, happens) != Effect::None {
                    return None;
                }
                values = operands;
                // Nothing reads a store or a jump.
                renamed.push(if node.width > 0 { input(count + LOADED) } else { values[0] });
                continue;
            }
            renamed.push(match node.primitive {
                Primitive::Input(index) => match meaning.inputs[index] {
                    Place::Operand(operand) => {
                        input(first_slot + instr.inputs.iter().position(|slot| slot.operand == operand)?)
                    }
                    Place::Register(register) => *state.entry(register).or_insert_with(|| {
                        fixed.push(register);
                        input(count + HIDDEN + fixed.len() - 1)
                    }),
                },
                Primitive::ProgramCounter if position == 0 => input(count + PC),
                primitive if primitive.is_pure() || primitive == Primitive::Require => {
                    flat.nodes.push(Node { operands: operands.into(), ..*node })
                }
                _ => return None,
            });
        }
        for (&place, &output) in meaning.outputs.iter().zip(&meaning.flat.outputs) {
            if let Place::Register(register) = place {
                state.insert(register, renamed[output]);
            } else if kept.is_some_and(|kept| place == Place::Operand(instr.outputs[kept].operand)) {
                result = Some(renamed[output]);
            }
        }
        first_slot += instr.inputs.len();
    }
    let (last, _) = parts[parts.len() - 1];
    let linked = link.filter(|link| instrs[last].writes.contains(link)).map(|link| state[&link]);
    if linked.is_some() && result.is_some() || linked.or(result).is_none() && effect == Effect::None {
        return None;
    }
    flat.outputs = linked.or(result).into_iter().chain(values).collect();
    Some(Function {
        instr: last,
        flat,
        effect,
        has_result: linked.or(result).is_some(),
        links: linked.is_some(),
        fixed,
    })
}

fn pseudo(
    isa: &Isa,
    instrs: &IndexVec<InstrId, Instr>,
    parts: &[Part],
    zero: Option<RegisterId>,
    function: &Function,
) -> Instr {
    let (last, kept) = parts[parts.len() - 1];
    let names: Vec<_> = parts.iter().map(|&(id, _)| instrs[id].name.as_str()).collect();
    let mut pseudo =
        Instr { name: format!("Pseudo{}", names.join("_")), reach: instrs[last].reach, ..Instr::default() };
    pseudo.outputs.extend(kept.map(|kept| instrs[last].outputs[kept].clone()));
    pseudo.reads.extend(&function.fixed);
    for &(id, kept) in parts {
        let instr = &instrs[id];
        let output = |output| if Some(output) == kept { Some(Term::Given(0)) } else { zero.map(Term::Register) };
        let mut terms: Vec<_> = (0..instr.outputs.len()).filter_map(output).collect();
        for slot in &instr.inputs {
            terms.push(Term::Given(pseudo.slots().count()));
            let is_taken = pseudo.slots().any(|other| other.name == slot.name);
            let name = if is_taken { format!("{}_{}", slot.name, pseudo.inputs.len()) } else { slot.name.clone() };
            pseudo.inputs.push(Slot { name, tied: slot.tied.map(|_| 0), ..slot.clone() });
        }
        pseudo.steps.push(Step { instr: id, terms });
        pseudo.writes.extend(&instr.writes);
        pseudo.flags.extend(instr.flags.iter().filter(|&&flag| flag != "hasDelaySlot"));
        pseudo.latency += instr.row.map_or(0, |row| isa.rows[row].latency);
    }
    // A branch that also sets a flag, or whose link is dropped, is no call.
    if function.effect == Effect::Branch && !function.has_result {
        pseudo.flags.remove("isCall");
        pseudo.flags.extend(["isBranch", "isTerminator"]);
    }
    pseudo
}
