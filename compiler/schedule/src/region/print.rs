//! Writes a region as text. `docs/design/scheduler.md` gives the form.

use std::fmt;

use index_vec::{IndexVec, index_vec};
use tram_ir::Type;
use tram_target::{CellId, Range, Target, members};

use super::{Backing, Exit, Immediate, NodeId, Region, Val, Work};

impl Region {
    /// The text that [`Region::parse`] reads back, for the same machine.
    pub fn text(&self, target: &Target) -> String {
        let mut lines = Vec::new();
        if self.shares_operands {
            lines.push("share-operands".to_owned());
        }
        if self.cheap_registers != 0 {
            let names = members(self.cheap_registers).map(|register| target.cell_name(target.registers[register]));
            lines.push(format!("cheap {}", join(names, " ")));
        }
        lines.extend(self.values.indices().filter_map(|value| self.declaration(value, target)));
        if !self.entry.is_empty() {
            lines.push(format!("entry {}", self.bindings_text(&self.entry, target)));
        }

        // Each exit comes as early as it can, which is mostly where the source has it.
        let mut producers: IndexVec<Val, Option<NodeId>> = index_vec![None; self.values.len()];
        for (id, node) in self.nodes.iter_enumerated() {
            node.outputs.iter().for_each(|&value| producers[value] = Some(id));
        }
        let mut nodes = self.nodes.indices().peekable();
        for exit in &self.exits {
            let bound = exit.bindings.iter().filter_map(|&(_, value)| producers[value]);
            let last = bound.chain(exit.effects.iter().copied()).chain(exit.transfer).max();
            while let Some(id) = nodes.next_if(|&id| Some(id) <= last) {
                lines.push(self.node_line(id, target));
            }
            lines.push(self.exit_line(exit, target));
        }
        lines.extend(nodes.map(|id| self.node_line(id, target)));
        lines.join("\n") + "\n"
    }

    /// A plain immediate goes by its number.
    pub(crate) fn value_name(&self, value: Val) -> String {
        self.literal(value).map_or_else(|| format!("v{}", value.raw()), |literal| literal.to_string())
    }

    /// What a node computes, without its constraints.
    pub(crate) fn node_text(&self, id: NodeId, target: &Target) -> String {
        let node = &self.nodes[id];
        let names = |values: &[Val]| join(values.iter().map(|&value| self.value_name(value)), ", ");
        let mut text = format!("n{}: ", id.raw());
        if !node.outputs.is_empty() {
            text += &format!("{} = ", names(&node.outputs));
        }
        let work = match node.work {
            Work::Operation(op, _) => &target.opset.operation(op).name,
            Work::Select => "select",
            Work::Fence => "fence",
        };
        text += &format!("{work}({})", names(&node.inputs));
        if let Some(guard) = node.guard {
            text += &format!(" {} {}", if guard.inverted { "unless" } else { "if" }, self.value_name(guard.value));
        }
        text
    }

    fn literal(&self, value: Val) -> Option<Immediate> {
        let info = &self.values[value];
        let (immediate @ Immediate::Word(word), range) = info.immediate? else { return None };
        let is_plain =
            info.ty == Type::WORD && (word < 0 || info.bits == range.bits(u64::BITS)) && info.backing.is_none();
        (is_plain && range == Range::only(word)).then_some(immediate)
    }

    /// Nothing for a literal, or for a word that is only computed.
    fn declaration(&self, value: Val, target: &Target) -> Option<String> {
        let info = self.literal(value).is_none().then_some(&self.values[value])?;
        let mut traits = String::new();
        if info.ty != Type::WORD {
            traits += &format!(" type {}", info.ty);
        }
        if let Some((immediate, range)) = info.immediate {
            traits += &format!(" immediate {immediate} within {} {}", range.min, range.max);
        }
        if info.bits != info.immediate.map_or(target.bits_of(info.ty), |(_, range)| range.bits(target.word_bits)) {
            traits += &format!(" bits {}", info.bits);
        }
        match info.backing {
            None => {}
            Some(Backing::Memory { address, .. }) => traits += &format!(" memory {address}"),
            Some(Backing::Computed(word)) => traits += &format!(" computed {word}"),
            Some(Backing::Anything) => traits += " anything",
        }
        (!traits.is_empty()).then(|| format!("value v{}{traits}", value.raw()))
    }

    fn node_line(&self, id: NodeId, target: &Target) -> String {
        let (node, mut text) = (&self.nodes[id], self.node_text(id, target));
        if let Work::Operation(op, bindings) = node.work
            && node.work != Work::chosen(target, op)
        {
            let units = members(bindings).map(|index| target.operations[&op].bindings[index].unit);
            text += &format!(" on({})", join(units.map(|unit| target.machine.units[unit].name.clone()), ", "));
        }
        if !node.after.is_empty() {
            let edges = node.after.iter().map(|(node, delay)| format!("n{}+{delay}", node.raw()));
            text += &format!(" after({})", join(edges, ", "));
        }
        if node.past_exits > 0 {
            text += &format!(" past {}", node.past_exits);
        }
        if node.line.line > 0 {
            text += &format!(" line {} {}", node.line.file, node.line.line);
        }
        text
    }

    fn exit_line(&self, exit: &Exit, target: &Target) -> String {
        let mut text = "exit".to_owned();
        if let Some(transfer) = exit.transfer {
            text += &format!(" by n{}", transfer.raw());
        }
        if !exit.effects.is_empty() {
            text += &format!(" effects({})", join(exit.effects.iter().map(|node| format!("n{}", node.raw())), ", "));
        }
        if exit.frequency != 1.0 {
            text += &format!(" frequency {}", exit.frequency);
        }
        text.extend(super::Outlook::WORDS.iter().filter(|it| it.0 == exit.outlook).map(|(_, word)| format!(" {word}")));
        if !exit.bindings.is_empty() {
            text += &format!(" with {}", self.bindings_text(&exit.bindings, target));
        }
        text
    }

    fn bindings_text(&self, bindings: &[(CellId, Val)], target: &Target) -> String {
        let binding = |&(cell, value): &(CellId, Val)| format!("{}={}", target.cell_name(cell), self.value_name(value));
        join(bindings.iter().map(binding), " ")
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Immediate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Word(word) => write!(f, "{word}"),
            Self::Address(label) => write!(f, "@{}", label.raw()),
            Self::Distance { to, from } => write!(f, "@{}-@{}", to.raw(), from.raw()),
        }
    }
}
