//! Synthesis with Yosys, and the figures of a mapping to iCE40 cells without DSP blocks or block RAM.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use tram_support::{Diagnostic, OutputFolder, Scratch, read_bytes, write_atomic};

use crate::{Cost, Design, Language, Processor, Scope, tool};

pub(crate) const YOSYS_LOG: &str = "yosys.log";

/// What a bit of an iCE40's carry chain counts in the depth.
const CARRY_DELAY: f64 = 0.125;

/// How Yosys reports a failed assertion in ABC. Its usual script has one in `&dc2`, which `flow3` does without.
const ABC_ABORTED: &str = "failed: return code 134";

/// What synthesis made of a design.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Synthesis {
    /// Its size and depth.
    pub cost: Cost,
    /// The bits that logic holds without a clock. Only a user's entity can cause any.
    pub latches: u32,
    /// The file with the top module in Verilog, which is for no particular technology.
    pub netlist: PathBuf,
}

impl Design {
    /// The files that [synthesis](Processor::synthesise) writes: all the Verilog as one file, its mapping and a log.
    pub fn synthesis_files(&self) -> [String; 3] {
        let top = self.top().to_ascii_lowercase();
        [format!("{top}.v"), format!("{top}.ice40.json"), YOSYS_LOG.into()]
    }

    /// Runs a `synth` command of Yosys on a design in Verilog. The mapping stays in `scratch`, and the log goes to the
    /// folder, which so gets only whole files.
    pub(crate) fn map(
        &self,
        synth: &str,
        mapping: &str,
        scratch: &Scratch,
        folder: &mut OutputFolder,
    ) -> Result<(), Diagnostic> {
        self.synthesised_files().try_for_each(|(name, text)| write_atomic(scratch.path().join(name), text))?;
        let files: Vec<_> = self.synthesised_files().map(|(name, _)| name).collect();
        let run = |settings: &str| {
            let script =
                format!("read_verilog -sv {}; {settings}{synth} -top {} -json {mapping}", files.join(" "), self.top());
            let mut yosys = tool::command("yosys", scratch.path());
            // It leaves folders in `TMPDIR` when it is stopped.
            tool::run(yosys.env("TMPDIR", ".").args(["-q", "-l", YOSYS_LOG, "-p", &script]))
        };
        let outcome = run("").or_else(|failure| match failure.message.contains(ABC_ABORTED) {
            true => run("scratchpad -copy abc9.script.flow3 abc9.script; "),
            false => Err(failure),
        });
        if let Ok(log) = read_bytes(scratch.path().join(YOSYS_LOG)) {
            folder.write([(YOSYS_LOG, log.as_slice())])?;
        }
        outcome.map(drop)
    }
}

impl Processor<'_> {
    /// Synthesises what [was written](Design::write_to) to the folder in this language. It takes seconds to minutes.
    pub fn synthesise(
        &self,
        scope: Scope,
        language: Language,
        folder: &mut OutputFolder,
    ) -> Result<Synthesis, Diagnostic> {
        let (design, scratch) = (self.design(scope, Language::Verilog)?, Scratch::new()?);
        let [verilog, mapping, _] = design.synthesis_files();
        if language == Language::Vhdl {
            let text: String = design.synthesised_files().flat_map(|(_, text)| [text, "\n"]).collect();
            folder.write([(verilog.as_str(), text.as_bytes())])?;
        }
        // Register files are all that a core has of memories. A system's own would never fit into flip-flops.
        let synth =
            if matches!(scope, Scope::System(_) | Scope::Board(..)) { "synth_ice40" } else { "synth_ice40 -nobram" };
        design.map(synth, &mapping, &scratch, folder)?;

        let text = read_bytes(scratch.path().join(&mapping))?;
        folder.write([(mapping.as_str(), text.as_slice())])?;
        let path = folder.path().join(mapping);
        let unreadable =
            |cause: String| Diagnostic::error("hdl-tool", format!("cannot read {}: {cause}", path.display()));
        let mapped: Mapped = serde_json::from_slice(&text).map_err(|error| unreadable(error.to_string()))?;
        let module = mapped.modules.get(design.top()).ok_or_else(|| unreadable("it lacks the top module".into()))?;
        Ok(Synthesis { cost: module.cost(), latches: module.latches(), netlist: folder.path().join(verilog) })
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
        Cost {
            luts: count("SB_LUT4"),
            flip_flops: count("SB_DFF"),
            dsps: 0,
            block_rams: count("SB_RAM"),
            depth: self.depth(),
        }
    }

    /// The device has no latch, so each is a loop of LUTs.
    fn latches(&self) -> u32 {
        let edges = self.cells.values().filter_map(|cell| Some((cell, cell.logic()?.0))).flat_map(|(cell, output)| {
            let (inputs, outputs) = (cell.nets(|port| port != output), cell.nets(|port| port == output));
            outputs.into_iter().flat_map(move |to| inputs.clone().into_iter().map(move |from| (from as u32, to as u32)))
        });
        let graph = DiGraph::<(), ()>::from_edges(edges);
        kosaraju_scc(&graph).iter().filter(|nets| nets.len() > 1 || graph.contains_edge(nets[0], nets[0])).count()
            as u32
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
