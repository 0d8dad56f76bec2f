//! The netlist that Yosys gives to nextpnr, as far as it tells what a signal is made from.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

/// The cells whose outputs follow their inputs within a cycle. Any other holds a value.
const LOGIC: [&str; 7] = ["LUT4", "CCU2C", "PFUMX", "L6MUX21", "MULT18X18D", "SB_LUT4", "SB_CARRY"];

/// What only a name that synthesis has made up holds. Such a name comes from any neighbour, and so says nothing.
const MADE_UP: [&str; 9] =
    ["_LUT4_", "_CCU2C_", "_PFUMX_", "_L6MUX21_", "_TRELLIS_", "_SB_", "_MULT18X18D_", "_DP16KD_", "$"];

/// A wire of one bit.
pub(super) type Bit = u32;

/// What `write_json` writes.
#[derive(Deserialize)]
pub(super) struct File {
    pub modules: FxHashMap<String, Module>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Module {
    cells: FxHashMap<String, Cell>,
    netnames: FxHashMap<String, Net>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    port_directions: FxHashMap<String, String>,
    connections: FxHashMap<String, Vec<Connection>>,
}

#[derive(Deserialize)]
struct Net {
    bits: Vec<Connection>,
    #[serde(default)]
    offset: i64,
}

#[derive(Deserialize)]
enum Connection {
    #[serde(rename = "0", alias = "1", alias = "x", alias = "z")]
    Constant,
    #[serde(untagged)]
    Bit(Bit),
}

impl Connection {
    fn bit(&self) -> Option<Bit> {
        if let Self::Bit(bit) = *self { Some(bit) } else { None }
    }
}

impl Cell {
    fn is_logic(&self) -> bool {
        LOGIC.contains(&self.kind.as_str())
    }

    fn bits(&self, direction: &str) -> impl Iterator<Item = Bit> {
        let ports = self.port_directions.iter().filter(move |(_, own)| *own == direction);
        ports.filter_map(|(port, _)| self.connections.get(port)).flatten().filter_map(Connection::bit)
    }
}

pub(super) struct Mapping<'a> {
    module: &'a Module,
    drivers: FxHashMap<Bit, &'a Cell>,
    /// Those that the design gave a bit, or the memory that drives it.
    names: FxHashMap<Bit, Vec<&'a str>>,
    visited: FxHashSet<Bit>,
}

impl<'a> Mapping<'a> {
    pub fn new(module: &'a Module) -> Self {
        let is_given = |name: &str| !MADE_UP.iter().any(|mark| name.contains(mark));
        let (mut drivers, mut names) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (name, cell) in &module.cells {
            for bit in cell.bits("output") {
                drivers.insert(bit, cell);
                names.entry(bit).or_default().extend(is_given(name).then_some(name.as_str()));
            }
        }
        // A block of a memory has numbers after its name, and passes that name on to the nets around it.
        let is_of_block = |name: &str| name.split('.').any(|word| word.starts_with(|it: char| it.is_ascii_digit()));
        for (name, net) in module.netnames.iter().filter(|(name, _)| is_given(name) && !is_of_block(name)) {
            net.bits.iter().filter_map(Connection::bit).for_each(|bit| names.entry(bit).or_default().push(name));
        }
        Self { module, drivers, names, visited: FxHashSet::default() }
    }

    pub fn names(&self, bit: Bit) -> &[&'a str] {
        self.names.get(&bit).map_or(&[], Vec::as_slice)
    }

    /// The bit that nextpnr calls `NAME` or `NAME[INDEX]`, unless it has added that net itself.
    pub fn net(&self, name: &str) -> Option<Bit> {
        if let Some(net) = self.module.netnames.get(name) {
            return net.bits.first()?.bit();
        }
        let (name, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        let net = self.module.netnames.get(name)?;
        net.bits.get(usize::try_from(index.parse::<i64>().ok()? - net.offset).ok()?)?.bit()
    }

    /// Of the cell in which a path ends: the output of the LUT that was packed into it, if any, and its own.
    pub fn end(&self, name: &str) -> [Option<Bit>; 2] {
        // nextpnr adds to the name of the cell that it packs.
        let stems = name.rmatch_indices(['_', '$']).map(|(at, _)| &name[..at]);
        let Some(cell) = [name].into_iter().chain(stems).find_map(|stem| self.module.cells.get(stem)) else {
            return [None; 2];
        };
        let output = cell.bits("output").min();
        if !cell.is_logic() {
            return [None, output];
        }
        let readers =
            self.module.cells.values().filter(|it| !it.is_logic() && it.bits("input").any(|it| Some(it) == output));
        [output, readers.filter_map(|reader| reader.bits("output").min()).min()]
    }

    /// The outputs of the registers and memories that the bit is computed from, but for those of earlier calls.
    pub fn new_sources(&mut self, bit: Bit) -> Vec<Bit> {
        let (mut waiting, mut sources) = (vec![bit], Vec::new());
        while let Some(bit) = waiting.pop() {
            match self.drivers.get(&bit).filter(|cell| cell.is_logic()) {
                _ if !self.visited.insert(bit) => {}
                Some(cell) => waiting.extend(cell.bits("input")),
                None => sources.push(bit),
            }
        }
        sources.sort_unstable();
        sources
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_four_levels_pass_for_constants() {
        let read = |bits| serde_json::from_str::<Vec<Connection>>(bits).ok();
        let known = read(r#"[7, "0", "1", "x", "z"]"#).unwrap();
        assert_eq!(Vec::from_iter(known.iter().filter_map(Connection::bit)), [7]);
        assert!(read(r#"["7"]"#).is_none() && read("[7.5]").is_none());
    }
}
