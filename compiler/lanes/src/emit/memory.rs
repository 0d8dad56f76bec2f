//! Loads and stores, a register at a time.

use super::{Emitter, Registers, Site};
use crate::cover::Goal;
use crate::graph::{Id, Kind, Root};
use crate::llvm::Instruction;
use crate::tuning::{LANE_MOVE, UNALIGNED_BYTE};

/// What is still true of each part of an access.
const METADATA: [&str; 4] = ["tbaa", "alias.scope", "noalias", "llvm.access.group"];

impl Emitter<'_, '_, '_, '_> {
    pub(super) fn is_volatile_load(&self, id: Id) -> bool {
        let node = &self.cover.graph[id];
        let instruction =
            node.line.filter(|_| node.kind == Kind::Load).and_then(|line| self.function.text.instruction(line));
        instruction.is_some_and(|load| load.flags.contains(&"volatile"))
    }

    pub(super) fn load(&mut self, id: Id, parts: usize, site: Site) -> Option<Registers> {
        let load = self.function.text.instruction(self.cover.graph[id].line?)?;
        let part = |part| {
            let (text, cost) = self.access(&load, "", part, site)?;
            Some(self.write(text, cost, site))
        };
        (0..parts).map(part).collect()
    }

    pub(super) fn store(&mut self, root: &Root, goal: Goal, site: Site) -> Option<()> {
        let store = self.function.text.instruction(root.line)?;
        for (part, register) in self.registers(goal, site)?.iter().enumerate() {
            let (text, cost) = self.access(&store, &format!(" {register}"), part, site)?;
            self.write_effect(&text, site);
            self.code.cost += cost * site.weight;
        }
        self.code.edits.remove(root.line);
        Some(())
    }

    /// The instruction for one part, and its cost.
    fn access(&mut self, old: &Instruction, value: &str, part: usize, site: Site) -> Option<(String, f32)> {
        let (register, (base, alignment)) = (self.cover.register(), old.address()?);
        let (bytes, offset) = (register.bits / 8, part as u32 * register.bits / 8);
        let (pointer, alignment) = match offset {
            0 => (base.to_owned(), alignment),
            _ => (
                self.write(format!("getelementptr inbounds i8, ptr {base}, i32 {offset}"), 0.0, site),
                alignment.min(1 << offset.trailing_zeros()),
            ),
        };
        let cost = match register.alignment {
            Some(needed) if alignment >= needed => 1.0,
            None if alignment >= 4 => (1.0 + LANE_MOVE) * (bytes / 4) as f32,
            _ => {
                self.code.is_unaligned = true;
                UNALIGNED_BYTE * (bytes / alignment.min(4)) as f32
            }
        };
        let volatile = if old.flags.contains(&"volatile") { " volatile" } else { "" };
        let (ty, metadata) = (self.register_type(), old.tail(&METADATA));
        Some((format!("{}{volatile} {ty}{value}, ptr {pointer}, align {alignment}{metadata}", old.opcode), cost))
    }
}
