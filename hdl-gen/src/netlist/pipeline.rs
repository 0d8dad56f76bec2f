//! Cuts a netlist into stages so that the slowest stage is as fast as it can be.
//!
//! Stage 0 is the cycle of the trigger. For a given clock period every gate goes as late as it can, because a unit's
//! logic fans out from a few operands, so that late cuts cross few values. The period is found by bisection.
//!
//! Two rules keep the paths through the buses short. Logic on a moved operand stays out of stage 0 unless a deadline
//! forces it there. Logic on the opcode alone goes a stage ahead of its readers, so that selects come from registers.

use index_vec::{IndexVec, index_vec};

use super::{Gate, Net, Netlist};

/// When an input is ready.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub stage: u32,
    /// Time spent in that stage before it, for a plain input.
    pub delay: f64,
    pub kind: InputKind,
}

/// How an input's readers are placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputKind {
    Plain,
    /// It takes all of its stage to arrive.
    Moved,
    Opcode,
}

/// When a value is needed. It must not depend on an input of a later stage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deadline {
    pub net: Net,
    pub stage: u32,
    /// Time spent in that stage after it.
    pub delay: f64,
}

/// The stage of every gate.
#[derive(Debug)]
pub(crate) struct Pipeline {
    /// The stage that computes each net; none for constants and for logic that nothing needs.
    pub stage: IndexVec<Net, Option<u32>>,
    /// The last stage that reads each net. Registers carry it there.
    pub last_use: IndexVec<Net, u32>,
    /// The delay of the slowest stage.
    pub period: f64,
}

impl Pipeline {
    pub fn new(netlist: &Netlist, arrivals: &[Arrival], deadlines: &[Deadline]) -> Self {
        let mut earliest: IndexVec<Net, u32> = IndexVec::new();
        let mut is_control: IndexVec<Net, bool> = IndexVec::new();
        for node in &netlist.nodes {
            let operands = node.operands.iter();
            let (stage, control) = match node.gate {
                Gate::Input(input) => {
                    let Arrival { stage, kind, .. } = arrivals[input];
                    (stage + u32::from(kind == InputKind::Moved), kind == InputKind::Opcode)
                }
                _ => (
                    operands.clone().map(|&operand| earliest[operand]).max().unwrap_or(0),
                    operands.clone().all(|&operand| is_control[operand]),
                ),
            };
            earliest.push(stage);
            is_control.push(control);
        }
        let delays = netlist.nodes.indices().map(|net| netlist.delay(net)).collect();
        let placer = Placer { netlist, arrivals, deadlines, earliest, is_control, delays };

        let (mut stage, mut period) = placer.place(f64::INFINITY);
        let mut too_short = 0.0;
        while period - too_short > 0.1 {
            let tried = (period + too_short) / 2.0;
            match placer.place(tried) {
                (stages, reached) if reached <= tried => (stage, period) = (stages, reached),
                _ => too_short = tried,
            }
        }

        // A slice is free, so taking it at once spares the registers of the other bits.
        let mut last_whole_use: IndexVec<Net, u32> = index_vec![0; stage.len()];
        for (net, node) in netlist.nodes.iter_enumerated().filter(|(_, node)| !matches!(node.gate, Gate::Slice(_))) {
            for &operand in &node.operands {
                last_whole_use[operand] = last_whole_use[operand].max(stage[net].unwrap_or(0));
            }
        }
        for (net, node) in netlist.nodes.iter_enumerated() {
            if let (Gate::Slice(_), Some(late)) = (node.gate, stage[net]) {
                let whole = node.operands[0];
                let known = stage[whole].unwrap_or(0).max(placer.earliest[whole]);
                stage[net] = Some(late.min(last_whole_use[whole].max(known)));
            }
        }

        let mut last_use: IndexVec<Net, u32> = stage.iter().map(|stage| stage.unwrap_or(0)).collect();
        let gate_uses = netlist.nodes.iter().zip(&stage).filter_map(|(node, stage)| Some((node, (*stage)?)));
        let uses = gate_uses.flat_map(|(node, stage)| node.operands.iter().map(move |&operand| (operand, stage)));
        for (net, used) in uses.chain(deadlines.iter().map(|deadline| (deadline.net, deadline.stage))) {
            last_use[net] = last_use[net].max(used);
        }
        Self { stage, last_use, period }
    }

    /// The stages at whose start a register holds the net.
    pub fn registers(&self, net: Net) -> std::ops::Range<u32> {
        self.stage[net].map_or(0..0, |stage| stage + 1..self.last_use[net] + 1)
    }
}

struct Placer<'a> {
    netlist: &'a Netlist,
    arrivals: &'a [Arrival],
    deadlines: &'a [Deadline],
    earliest: IndexVec<Net, u32>,
    /// Whether a net depends on the opcode alone.
    is_control: IndexVec<Net, bool>,
    delays: IndexVec<Net, f64>,
}

impl Placer<'_> {
    /// Places every gate as late as `period` allows. Returns the period reached, which is longer if that is too short.
    fn place(&self, period: f64) -> (IndexVec<Net, Option<u32>>, f64) {
        // The first stage that needs each net, and the time that follows the net in that stage.
        let mut needs: IndexVec<Net, Option<(u32, f64)>> = index_vec![None; self.netlist.nodes.len()];
        let tighten = |need: &mut Option<(u32, f64)>, stage: u32, after: f64| {
            if need.is_none_or(|(first, longest)| stage < first || (stage == first && after > longest)) {
                *need = Some((stage, after));
            }
        };
        for deadline in self.deadlines {
            tighten(&mut needs[deadline.net], deadline.stage, deadline.delay);
        }

        let mut stages = index_vec![None; needs.len()];
        let mut reached: f64 = 0.0;
        for (net, node) in self.netlist.nodes.iter_enumerated().rev() {
            let Some((mut stage, mut after)) = needs[net] else { continue };
            match node.gate {
                Gate::Constant(_) => continue,
                Gate::Input(input) => {
                    let arrival = self.arrivals[input];
                    // What a deadline forces into a move's stage is as long under any placement, and must not slacken
                    // the other stages.
                    if arrival.kind == InputKind::Plain {
                        reached = reached.max(arrival.delay + if stage == arrival.stage { after } else { 0.0 });
                    }
                    stage = arrival.stage;
                }
                _ => {
                    if after + self.delays[net] > period && stage > self.earliest[net] {
                        (stage, after) = (stage - 1, 0.0);
                    }
                    after += self.delays[net];
                    if stage >= self.earliest[net] {
                        reached = reached.max(after);
                    }
                    for &operand in &node.operands {
                        if self.is_control[operand] && !self.is_control[net] && stage > 0 {
                            tighten(&mut needs[operand], stage - 1, 0.0);
                        } else {
                            tighten(&mut needs[operand], stage, after);
                        }
                    }
                }
            }
            stages[net] = Some(stage);
        }
        (stages, reached)
    }
}
