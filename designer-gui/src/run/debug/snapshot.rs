//! All that the window shows of a paused program. It is made on the debugger's thread.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use tram_adf::Part;
use tram_program::Source;
use tram_sim::{Debugger, NextMove, Number, Scene, Simulator};

use super::debuggee::Order;
use super::memory::Memory;
use super::registers::{self, Group};
use super::stops::Binding;
use super::tree::Variables;
use super::wishes::{Line, Place, Wishes};
use crate::machine::Overlay;
use crate::widgets::Tone;

/// A recursion may have many thousands.
const MOST_FRAMES: usize = 200;

#[derive(Default)]
pub(super) struct Snapshot {
    /// Changes with each order.
    pub position: u64,
    /// The order that goes on with a motion that is under way.
    pub sequel: Option<Order>,
    pub news: Option<(Tone, String)>,
    /// Why there are no local variables.
    pub lack: Option<String>,
    pub cycle: u64,
    /// The next instruction, unless the program has ended.
    pub pc: Option<u32>,
    /// The innermost first.
    pub frames: Vec<Frame>,
    pub frame_count: usize,
    pub selected: usize,
    pub variables: Variables,
    pub registers: Vec<Group>,
    /// The moves of the next cycle with their values; none if squashed.
    pub moves: Vec<(String, Option<Number>)>,
    pub lit: Overlay,
    pub in_flight: Vec<String>,
    /// With the text that has named it.
    pub memory: Option<(String, Result<Memory, String>)>,
    pub bindings: HashMap<Place, Binding>,
    pub output: String,
}

pub(super) struct Frame {
    pub function: Option<String>,
    pub arguments: String,
    pub line: Option<Line>,
    pub address: u32,
    pub is_inlined: bool,
}

/// Hashes of the values that were shown before the last motion, and since.
#[derive(Default)]
pub(super) struct Changes {
    before: HashMap<u64, u64>,
    now: HashMap<u64, u64>,
}

impl Changes {
    pub fn start_over(&mut self) {
        self.before = std::mem::take(&mut self.now);
    }

    /// Says whether the last motion has changed it.
    pub fn note(&mut self, key: impl Hash, value: impl Hash) -> bool {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let (key, value) = (hasher.hash_one(key), hasher.hash_one(value));
        self.now.insert(key, value);
        self.before.get(&key).is_some_and(|&old| old != value)
    }
}

impl Snapshot {
    pub fn of(debugger: &Debugger, wishes: &Wishes, changes: &mut Changes) -> Self {
        let (simulator, scene) = (debugger.simulator(), debugger.scene());
        let moves = if simulator.isa().is_some() { Vec::new() } else { simulator.next_moves() };
        let text = |transport| simulator.program().disassemble_move(transport, simulator.machine()).replace("->", "→");
        let frame_count = if simulator.is_finished() { 0 } else { scene.frames().len() };
        let memory = Some(&wishes.memory).filter(|text| !text.is_empty());
        Self {
            cycle: simulator.cycles(),
            pc: (!simulator.is_finished()).then(|| simulator.pc()),
            frames: (0..frame_count.min(MOST_FRAMES)).map(|level| Frame::of(simulator, &scene, level)).collect(),
            frame_count,
            selected: debugger.selected(),
            variables: Variables::of(simulator, &scene, wishes, changes),
            registers: registers::groups(simulator, changes),
            moves: moves.iter().map(|next| (text(next.transport), next.value.clone())).collect(),
            lit: lit_by(&moves),
            in_flight: simulator.in_flight().iter().map(|flight| simulator.describe_flight(flight)).collect(),
            memory: memory.map(|text| (text.clone(), Memory::of(debugger, text, changes))),
            ..Self::default()
        }
    }

    /// The function in which names are looked up.
    pub fn function(&self) -> Option<&str> {
        self.frames.get(self.selected)?.function.as_deref()
    }

    /// The line of the selected frame, or else of the nearest round it that has one; and the level of that frame.
    pub fn line(&self) -> Option<(&Line, usize)> {
        let mut frames = self.frames.iter().enumerate().skip(self.selected);
        frames.find_map(|(level, frame)| Some((frame.line.as_ref()?, level)))
    }

    /// The line at which a breakpoint pauses.
    pub fn line_of(&self, place: &Place) -> Option<&Line> {
        if let Some(Binding::Set(line, _)) = self.bindings.get(place) { line.as_ref() } else { None }
    }

    /// And the instructions.
    pub fn addresses_of(&self, place: &Place) -> &[u32] {
        if let Some(Binding::Set(_, addresses)) = self.bindings.get(place) { addresses } else { &[] }
    }

    pub fn broken_addresses(&self) -> BTreeSet<u32> {
        self.bindings.keys().flat_map(|place| self.addresses_of(place)).copied().collect()
    }
}

impl Frame {
    fn of(simulator: &Simulator, scene: &Scene, level: usize) -> Self {
        let frame = &scene.frames()[level];
        Self {
            function: frame.function.clone(),
            arguments: scene.context_of(level).argument_list(),
            line: frame.location.map(|location| Line::of(simulator.program(), location)),
            address: frame.address as u32,
            is_inlined: frame.is_inlined,
        }
    }
}

/// The parts of the diagram that the moves pass through, unless they are squashed.
fn lit_by(moves: &[NextMove]) -> Overlay {
    let mut lit = Overlay { is_one_cycle: true, ..Overlay::default() };
    for next in moves {
        let NextMove { transport, value: Some(_), sockets: Some(ends) } = next else { continue };
        let mut parts = vec![Part::Bus(transport.bus), transport.destination.owner()];
        if let Source::Endpoint(source) = transport.source {
            parts.push(source.owner());
        }
        for socket in ends.source.into_iter().chain([ends.destination]) {
            lit.used.insert((socket, transport.bus));
            parts.push(Part::Socket(socket));
        }
        lit.busy.extend(parts.into_iter().map(|part| (part, 1.0)));
    }
    lit
}
