//! Scheduled moves as text, before linking: for traces, snapshots and bug reports.

use tram_adf::Endpoint;
use tram_target::Target;

use crate::code::{Bundle, Code, Move, Source};

impl Move {
    /// The move as assembly spells it.
    pub fn text(&self, target: &Target) -> String {
        let guard = match self.guard {
            None => String::new(),
            Some((cell, inverted)) => format!("{}{} ", if inverted { '!' } else { '?' }, target.cell_name(cell)),
        };
        let source = match self.source {
            Source::Cell(cell) => target.cell_name(cell),
            Source::Immediate(immediate) => immediate.to_string(),
        };
        let opcode = match (self.trigger, target.cells[self.destination].endpoint) {
            (Some(operation), Endpoint::Port(unit, _)) => {
                format!(".{}", target.machine.units[unit].operations[operation].name)
            }
            _ => String::new(),
        };
        format!("{guard}{source} -> {}{opcode}", target.cell_name(self.destination))
    }
}

impl Bundle {
    /// The moves in the order of their buses, then the long immediate.
    pub fn text(&self, target: &Target) -> String {
        let mut moves: Vec<_> = self.moves.iter().collect();
        moves.sort_by_key(|transport| transport.bus);
        let mut parts: Vec<_> = moves.iter().map(|transport| transport.text(target)).collect();
        parts.extend(self.long_immediate.map(|(value, cell, _)| format!("[{}={value}]", target.cell_name(cell))));
        if parts.is_empty() { "...".into() } else { parts.join(", ") }
    }
}

impl Code {
    /// A line for each cycle, and one where each exit takes effect.
    pub fn text(&self, target: &Target) -> String {
        let (mut text, mut bundles) = (String::new(), self.bundles.iter().enumerate().peekable());
        for (exit, &end) in self.ends.iter().enumerate() {
            while let Some((cycle, bundle)) = bundles.next_if(|&(cycle, _)| cycle < end) {
                text += &format!("{cycle:3}  {}\n", bundle.text(target));
            }
            text += &format!("     exit {exit}\n");
        }
        text
    }
}
