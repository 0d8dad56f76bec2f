//! Synthesis: GHDL turns the VHDL into Verilog, and Yosys maps that to iCE40 cells, with no DSP blocks or block RAM.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tram_support::{Diagnostic, OutputFolder, Scratch, write_atomic};

use crate::netlist::CARRY_DELAY;
use crate::{Cost, Design, tool, verilog};

const LOG: &str = "yosys.log";

/// What synthesis made of a design.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Synthesis {
    /// Its size and depth.
    pub cost: Cost,
    /// Latches that were inferred. Only a user's VHDL can cause any.
    pub latches: u32,
    /// The Verilog netlist, which is for no particular technology.
    pub netlist: PathBuf,
}

impl Design {
    /// The files that [`synthesise`](Self::synthesise) adds to the folder: the Verilog, its mapping and a log.
    pub fn synthesis_files(&self) -> [String; 3] {
        let top = self.top().to_ascii_lowercase();
        [format!("{top}.v"), format!("{top}.ice40.json"), LOG.into()]
    }

    /// Has GHDL write the design as Verilog, into the folder to which it [was written](Self::write_to).
    pub fn write_verilog(&self, folder: &mut OutputFolder) -> Result<PathBuf, Diagnostic> {
        for (file, text) in self.user_files() {
            if let Some((line, literal)) = verilog::lost_literal(text) {
                let message = format!("{}:{line}: GHDL 2.0 would synthesise \"{literal}\" as zero", file.display());
                return Err(Diagnostic::error("hdl-synthesis", message).with_remedy(
                    "treat the top 32 bits apart from the others, as in `(a(63 downto 32) xor HIGH) & a(31 downto 0)`",
                ));
            }
        }
        let netlist = |language: &str| {
            let mut ghdl = tool::ghdl("--synth", folder.path());
            tool::run(ghdl.arg(format!("--out={language}")).args(self.synthesised_files()).args(["-e", self.top()]))
        };
        let mut text = verilog::respell(&netlist("verilog")?);
        // Generated VHDL has no `case`.
        if self.user_files().next().is_some() && text.contains("endcase") {
            text = verilog::with_defaults(&text, &netlist("raw-vhdl")?).map_err(|net| {
                Diagnostic::error("hdl-synthesis", format!("GHDL's Verilog lacks the `others` choice of net {net}"))
                    .with_remedy("write the `case` or the selected assignment in your VHDL with `if` or `when … else`")
            })?;
        }
        let [name, ..] = self.synthesis_files();
        folder.write([(name.as_str(), text.as_bytes())])?;
        Ok(folder.path().join(name))
    }

    /// Synthesises the design in the folder to which it [was written](Self::write_to). It takes seconds to minutes.
    pub fn synthesise(&self, folder: &mut OutputFolder) -> Result<Synthesis, Diagnostic> {
        let read = |path: PathBuf| std::fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error));
        let (netlist, [verilog, mapping, _]) = (self.write_verilog(folder)?, self.synthesis_files());
        // Yosys works elsewhere, so that the folder gets only whole files.
        let scratch = Scratch::new()?;
        write_atomic(scratch.path().join(&verilog), read(netlist.clone())?)?;
        let script = format!("read_verilog {verilog}; synth_ice40 -nobram -top {} -json {mapping}", self.top());
        let mut yosys = tool::command("yosys", scratch.path());
        // It leaves folders in `TMPDIR` when it is stopped.
        let printed = tool::run(yosys.env("TMPDIR", ".").args(["-l", LOG, "-p", &script]));
        if let Ok(log) = read(scratch.path().join(LOG)) {
            folder.write([(LOG, log.as_slice())])?;
        }
        let latches = printed?.lines().filter(|line| line.starts_with("Latch inferred")).count() as u32;

        let text = read(scratch.path().join(&mapping))?;
        folder.write([(mapping.as_str(), text.as_slice())])?;
        let path = folder.path().join(mapping);
        let unreadable =
            |cause: String| Diagnostic::error("hdl-tool", format!("cannot read {}: {cause}", path.display()));
        let mapped: Mapped = serde_json::from_slice(&text).map_err(|error| unreadable(error.to_string()))?;
        let module = mapped.modules.get(self.top()).ok_or_else(|| unreadable("it lacks the top module".into()))?;
        Ok(Synthesis { cost: module.cost(), latches, netlist })
    }
}

#[derive(Deserialize)]
struct Mapped {
    modules: HashMap<String, Module>,
}

#[derive(Deserialize)]
struct Module {
    cells: HashMap<String, Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    /// Each bit is a net's number, or a constant.
    connections: HashMap<String, Vec<Value>>,
}

impl Cell {
    /// The output's name and delay, for a cell of logic.
    fn logic(&self) -> Option<(&'static str, f64)> {
        match self.kind.as_str() {
            "SB_LUT4" => Some(("O", 1.0)),
            "SB_CARRY" => Some(("CO", CARRY_DELAY)),
            _ => None,
        }
    }

    fn nets(&self, wanted: impl Fn(&str) -> bool) -> Vec<u64> {
        let ports = self.connections.iter().filter(|(port, _)| wanted(port));
        ports.flat_map(|(_, bits)| bits).filter_map(Value::as_u64).collect()
    }
}

impl Module {
    fn cost(&self) -> Cost {
        let count = |prefix| self.cells.values().filter(|cell| cell.kind.starts_with(prefix)).count() as u32;
        Cost { luts: count("SB_LUT4"), flip_flops: count("SB_DFF"), depth: self.depth() }
    }

    fn depth(&self) -> f64 {
        let mut drivers = FxHashMap::default();
        for (cell, (output, delay)) in self.cells.values().filter_map(|cell| Some((cell, cell.logic()?))) {
            for net in cell.nets(|port| port == output) {
                drivers.insert(net, (delay, cell.nets(|port| port != output)));
            }
        }
        // A net is entered once, which also ends the walk round the loop of a latch.
        let mut depths: FxHashMap<u64, f64> = FxHashMap::default();
        let mut stack: Vec<_> = drivers.keys().map(|&net| (net, false)).collect();
        while let Some((net, inputs_known)) = stack.pop() {
            let Some((delay, inputs)) = drivers.get(&net) else { continue };
            if inputs_known {
                let longest = inputs.iter().filter_map(|input| depths.get(input).copied()).fold(0.0, f64::max);
                depths.insert(net, longest + delay);
            } else if let Entry::Vacant(entry) = depths.entry(net) {
                entry.insert(0.0);
                stack.extend([(net, true)].into_iter().chain(inputs.iter().map(|&input| (input, false))));
            }
        }
        depths.into_values().fold(0.0, f64::max)
    }
}
