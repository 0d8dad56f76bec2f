//! Decides whether an operation can be built, and in which order its primitives are.

use std::ffi::OsStr;
use std::path::Path;

use index_vec::IndexVec;
use tram_adf::{Machine, OperationId, PortId, Row, UnitId};
use tram_osal::limits::PORT_BITS;
use tram_osal::{BinaryOp, Flat, FloatOp, NodeId, OpId, Operation, Opset, Origin, Ports, Primitive, Rotation};
use tram_program::Behaviour;

use super::memory::{Span, spans};
use super::storage;

/// The longest pipeline that is generated.
const MAX_LATENCY: u32 = 1024;

/// Why no hardware can be made for an operation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// No operation set defines it.
    #[error("no operation set defines it")]
    Undefined,
    /// Its definition cannot be used. The text says why.
    #[error("{0}")]
    Definition(String),
    /// It exists only as a behaviour plugin of this module, for which no hardware was given.
    #[error("it exists only as a plugin; give it a DAG, or hardware of your own")]
    Plugin(String),
    /// The machine does not place it properly. The text says what to change.
    #[error("{0}")]
    Placement(String),
    /// It needs a value sooner than synchronous hardware can have it. The text says which.
    #[error("{0}; split it into two operations")]
    Timing(&'static str),
    /// Its DAG only stands in for an effect on hardware that tram does not build.
    #[error("it stands for an effect that tram cannot build; define it in an operation set of your own")]
    StandIn,
}

impl Obstacle {
    /// How the command line gets past it, where an option does.
    pub fn remedy(&self) -> Option<String> {
        match self {
            Self::Undefined => Some("name its .opp file with --opset".into()),
            Self::Plugin(module) => Some(format!(
                "give its hardware with --vhdl {module}.vhd or --verilog {module}.v, starting from the skeleton that tram hdl writes"
            )),
            _ => None,
        }
    }
}

/// Whether its results follow from its inputs alone, and it changes nothing.
pub(super) fn only_computes(flat: &Flat) -> bool {
    flat.nodes.iter().all(|node| node.primitive.is_pure() || node.primitive == Primitive::Require)
}

/// The name of the `.opp` file that defines a plugin operation, which is also that of the user's entity.
pub(crate) fn plugin_module(opset: &Opset, operation: OpId) -> &str {
    stem(opset.module_of(operation).name())
}

/// A file's name without its folder and its extension.
pub(crate) fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(OsStr::to_str).unwrap_or(path)
}

/// When a primitive is built. Operators are shared only within a level, so sharing never closes a loop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Level {
    pub phase: Phase,
    /// Multipliers, dividers, shifters and float operators on the longest path to here, within the phase.
    operators: u32,
    /// Adders since the last of those.
    adders: u32,
}

/// What has happened before a value is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    #[default]
    Operands,
    /// Plugins and the input stream have answered.
    Plugins,
    /// A word that the unit has waited for has come, a cycle after the trigger. No effect can use it.
    Received,
    /// Memory has been accessed, and the other effects have left the unit.
    Effects,
}

/// Where and when an output appears.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delivery {
    pub port: PortId,
    pub latency: u32,
}

/// An operation that can be built, with its ports.
#[derive(Debug)]
pub(crate) struct Buildable {
    pub operation: OpId,
    pub opcode: OperationId,
    /// In lower case.
    pub name: String,
    pub flat: Flat,
    pub inputs: Vec<PortId>,
    pub outputs: Vec<Delivery>,
    /// The widths of those ports.
    pub ports: Ports,
    /// Whether it works on vectors.
    pub has_lanes: bool,
    pub spans: Vec<Span>,
    /// Whether each node depends on declared state.
    pub(super) reads_storage: IndexVec<NodeId, bool>,
    /// Its sorted cells of the unit's reservation table.
    reservations: Vec<(Row, u32)>,
    /// None for a node that is not built, being part of a rotation or of a run-time check.
    pub(super) levels: IndexVec<NodeId, Option<Level>>,
}

impl Buildable {
    pub fn on_unit(
        machine: &Machine,
        opset: &Opset,
        unit: UnitId,
        opcode: OperationId,
        has_hardware: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Obstacle> {
        let operation = opset.find(&machine.units[unit].operations[opcode].name).ok_or(Obstacle::Undefined)?;
        let behaviour =
            Behaviour::new(machine, opset, unit, opcode).map_err(|cause| Obstacle::Definition(cause.to_string()))?;
        let unit = &machine.units[unit];
        let mut ports = behaviour.inputs.iter().chain(behaviour.outputs.iter().map(|(port, _)| port));
        let reads_address = behaviour.flat.nodes.iter().any(|node| node.primitive == Primitive::ProgramCounter);
        let remedy = if unit.trigger_port().is_none() {
            "make one port of its unit the trigger".into()
        } else if let Some(&port) = ports.find(|&&port| unit.ports[port].width > PORT_BITS) {
            format!("give port {} a width of at most {PORT_BITS} bits", unit.ports[port].name)
        } else if behaviour.outputs.iter().any(|(_, latency)| !(1..=MAX_LATENCY).contains(latency)) {
            format!("give each of its outputs a latency of 1 to {MAX_LATENCY} cycles")
        } else if reads_address && unit.control.is_none() {
            "move it to the control unit, which alone knows the program counter".into()
        } else {
            let width = |port: PortId| unit.ports[port].width;
            let ports = Ports {
                inputs: behaviour.inputs.iter().map(|&it| width(it)).collect(),
                outputs: behaviour.outputs.iter().map(|it| width(it.0)).collect(),
                mau_bits: 8,
            };
            let built = Self::new(opset, operation, opcode, behaviour, ports, has_hardware)?;
            return Ok(Self { reservations: unit.reservations(opcode), ..built });
        };
        Err(Obstacle::Placement(remedy))
    }

    pub fn new(
        opset: &Opset,
        operation: OpId,
        opcode: OperationId,
        Behaviour { flat, inputs, outputs }: Behaviour,
        ports: Ports,
        has_hardware: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Obstacle> {
        let name = opset.operation(operation).name.to_lowercase();
        let outputs = outputs.into_iter().map(|(port, latency)| Delivery { port, latency }).collect();
        let claims_effects =
            opset.origin_of(operation) == Origin::Shipped && opset.operation(operation).flags.side_effects;
        if claims_effects && flat.nodes.iter().all(|node| node.primitive.is_pure()) {
            return Err(Obstacle::StandIn);
        }
        let (levels, reservations) = (levels(&flat)?, Vec::new());
        let (has_lanes, spans, reads_storage) =
            (has_lanes(opset.operation(operation)), spans(&flat, &levels), storage::readers(&flat));
        let built = Self {
            operation,
            opcode,
            name,
            levels,
            flat,
            inputs,
            outputs,
            ports,
            has_lanes,
            spans,
            reads_storage,
            reservations,
        };
        let needs_more = |called: &tram_osal::Operation| {
            called.operands().any(|operand| operand.width() > 64) || called.flags.is_branch || called.flags.is_call
        };
        if built.plugin_calls().any(|called| needs_more(opset.operation(called))) {
            let cause = "the hardware of a plugin cannot jump or have an operand of more than 64 bits; give it a DAG";
            return Err(Obstacle::Definition(cause.into()));
        }
        let missing =
            built.plugin_calls().map(|called| plugin_module(opset, called)).find(|module| !has_hardware(module));
        missing.map_or(Ok(built), |module| Err(Obstacle::Plugin(module.into())))
    }

    pub fn plugin_calls(&self) -> impl Iterator<Item = OpId> + '_ {
        self.flat.nodes.iter().filter_map(|node| match node.primitive {
            Primitive::PluginCall(called) => Some(called),
            _ => None,
        })
    }

    /// How many of its nodes are this primitive.
    pub fn count(&self, primitive: Primitive) -> usize {
        self.flat.nodes.iter().filter(|node| node.primitive == primitive).count()
    }

    /// The latency of its earliest output; 1 without any.
    pub fn shortest_latency(&self) -> u32 {
        self.outputs.iter().map(|output| output.latency).min().unwrap_or(1)
    }

    /// The fewest cycles after which the ADF lets `next` follow it.
    pub fn distance_to(&self, next: &Self) -> u32 {
        let conflicts = |distance: &u32| {
            next.reservations
                .iter()
                .any(|&(row, cycle)| self.reservations.binary_search(&(row, cycle + distance)).is_ok())
        };
        1 + (1..).take_while(conflicts).count() as u32
    }

    /// Whether its costly operators feed nothing but its results, so that those alone decide when they must answer.
    pub(super) fn can_wait_for_operators(&self) -> bool {
        only_computes(&self.flat) && self.levels.iter().flatten().all(|level| level.operators <= 1)
    }

    /// Whether the output with this index depends on a load.
    pub fn is_loaded(&self, output: usize) -> bool {
        self.output_nodes(output).iter().any(|&node| self.levels[node].is_some_and(|it| it.phase == Phase::Effects))
    }

    /// The node of each limb of the output with this index.
    pub fn output_nodes(&self, output: usize) -> &[NodeId] {
        &self.flat.outputs[self.ports.output_limbs(output)]
    }
}

/// A unit has one input stream, whose words the first operation that takes any decides on. Takes out those that differ.
pub(super) fn leave_out_other_streams(
    behaviours: &mut Vec<Buildable>,
) -> impl Iterator<Item = (OperationId, Obstacle)> {
    let taken = |it: &Buildable| (it.count(Primitive::Receive), it.count(Primitive::StreamRead));
    let first = behaviours.iter().find(|it| matches!(taken(it), (1.., 0) | (0, 1..)));
    let (word, name) = first.map_or(((0, 0), "any other"), |first| (taken(first), first.name.as_str()));
    let remedy =
        format!("it reads its unit's input stream in another way or width than {name}; give it a unit of its own");
    let misfits = behaviours.extract_if(.., move |it| ![(0, 0), word].contains(&taken(it)));
    misfits.map(move |behaviour| (behaviour.opcode, Obstacle::Placement(remedy.clone())))
}

/// Whether any operand is a vector, or wider than a node.
pub(super) fn has_lanes(operation: &Operation) -> bool {
    operation.inputs.iter().chain(&operation.outputs).any(|operand| operand.element_count > 1 || operand.width() > 64)
}

/// The rotation that this node completes, if that needs a shifter. By a constant, its two shifts are only wires.
pub(super) fn rotation(flat: &Flat, id: NodeId) -> Option<Rotation> {
    flat.rotation(id).filter(|rotation| !matches!(flat.nodes[rotation.count()].primitive, Primitive::Constant(_)))
}

/// The nodes whose values go into this one's hardware.
pub(super) fn operands(flat: &Flat, id: NodeId) -> Vec<NodeId> {
    rotation(flat, id).map_or_else(|| flat.nodes[id].operands.to_vec(), |it| vec![it.value, it.count()])
}

fn levels(flat: &Flat) -> Result<IndexVec<NodeId, Option<Level>>, Obstacle> {
    use Primitive::*;

    // Hardware makes no run-time checks.
    let is_built_effect = |primitive: Primitive| primitive.has_effect() && primitive != Require;
    let mut built: IndexVec<NodeId, bool> = flat.nodes.iter().map(|node| is_built_effect(node.primitive)).collect();
    flat.outputs.iter().for_each(|&output| built[output] = true);
    for id in flat.nodes.indices().rev() {
        if built[id] {
            operands(flat, id).into_iter().for_each(|operand| built[operand] = true);
        }
    }

    let mut levels: IndexVec<NodeId, Option<Level>> = IndexVec::new();
    let mut single_effects = Vec::new();
    for (id, node) in flat.nodes.iter_enumerated() {
        if !built[id] {
            levels.push(None);
            continue;
        }
        let operands = operands(flat, id);
        let ready = operands.iter().filter_map(|&operand| levels[operand]).max().unwrap_or_default();
        let by_constant = operands.iter().any(|&operand| matches!(flat.nodes[operand].primitive, Constant(_)));
        let after_operator = Level { operators: ready.operators + 1, adders: 0, ..ready };
        let starts = |phase: Phase| match ready.phase {
            Phase::Received => {
                Err(Obstacle::Timing("it needs a received word for an access or effect in the same cycle"))
            }
            earlier if earlier < phase => Ok(Level { phase, ..Level::default() }),
            Phase::Plugins => Err(Obstacle::Timing("it passes a plugin's or a stream's answer to a plugin")),
            _ => Err(Obstacle::Timing("it needs a loaded value for another access or effect in the same cycle")),
        };
        levels.push(Some(match node.primitive {
            PluginCall(_) | StreamRead => starts(Phase::Plugins)?,
            Receive if flat.nodes[..id].iter().any(|earlier| earlier.primitive == ReceivedLast) => {
                return Err(Obstacle::Timing("it asks about the last word of a stream, and then receives another"));
            }
            Receive | ReceivedLast => starts(Phase::Received)?,
            Load(_)
            | Store(_)
            | Jump { .. }
            | HardwareLoop
            | WriteState(_)
            | Print
            | StreamWrite
            | WriteInstruction => starts(Phase::Effects)?,
            Binary(BinaryOp::Add | BinaryOp::Sub) | Compare(_) => Level { adders: ready.adders + 1, ..ready },
            Binary(BinaryOp::Or) if rotation(flat, id).is_some() => after_operator,
            Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) | Float(FloatOp::Neg | FloatOp::Abs) => ready,
            Binary(BinaryOp::Shl | BinaryOp::Shr | BinaryOp::ShrU) if by_constant => {
                let by_variable = !matches!(flat.nodes[operands[1]].primitive, Constant(_));
                if by_variable { after_operator } else { ready }
            }
            Binary(_) | Float(_) | IntToFloat { .. } | FloatToInt { .. } => after_operator,
            _ => ready,
        }));

        let single = match node.primitive {
            Jump { .. } => Jump { link: false },
            HardwareLoop | StreamRead | PluginCall(_) => node.primitive,
            _ => continue,
        };
        if single_effects.contains(&single) {
            return Err(Obstacle::Timing("it jumps, reads a stream or calls one plugin twice in one cycle"));
        }
        single_effects.push(single);
    }
    Ok(levels)
}
