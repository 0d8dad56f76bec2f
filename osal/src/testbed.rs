//! A function unit without a machine, for trying any operation: it has a byte-addressed memory, state and plugins.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::prove::Example;
use crate::samples::scramble;
use crate::{
    Access, ByteOrder, EvalError, Flat, Host, OpId, Opset, PluginUnit, Primitive, StateRegister, Storage, mask,
};

/// Runs operations one after another, a cycle each, keeping memory and state between them.
///
/// The program counter is the cycle, the clock runs at 100 MHz, and the input stream is empty.
pub struct Testbed {
    opset: Opset,
    plugins: PluginUnit,
    world: World,
}

/// What one operation did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The outputs.
    pub outputs: Vec<u64>,
    /// All else, in order, except that writes to declared state come last and by index, and then stores by address.
    pub effects: Vec<Effect>,
}

/// Something that an operation did besides giving outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// Wrote this byte at this address.
    Store(u64, u8),
    /// Jumped here.
    Jump(u64),
    /// Jumped here and saved the return address.
    Call(u64),
    /// Started a hardware loop of so many iterations and instructions.
    Loop(u64, u64),
    /// Changed a state register to this.
    State(StateRegister, u64),
    /// Changed the entry of declared state with this index to this value.
    Storage(Storage, usize, u64),
    /// Printed this byte.
    Print(u8),
    /// Asked the input stream for a byte.
    StreamRead,
    /// Appended this byte to the output stream.
    StreamWrite(u8),
    /// Wrote to the instruction at this address, in this part, these bits.
    WriteInstruction(u64, u64, u64),
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Store(address, byte) => write!(f, "stores {byte:#04x} at {address:#x}"),
            Self::Jump(target) => write!(f, "jumps to {target}"),
            Self::Call(target) => write!(f, "calls {target}"),
            Self::Loop(iterations, length) => write!(f, "runs {length} instructions {iterations} times"),
            Self::State(register, value) => write!(f, "sets {} to {value:#x}", register.name()),
            Self::Storage(storage, index, value) => write!(f, "sets {} to {value:#x}", storage.entry_name(index)),
            Self::Print(byte) => write!(f, "prints '{}'", byte.escape_ascii()),
            Self::WriteInstruction(address, part, bits) => {
                write!(f, "writes {bits:#010x} to part {part} of instruction {address}")
            }
            Self::StreamRead => write!(f, "reads the stream"),
            Self::StreamWrite(byte) => write!(f, "streams out {byte:#04x}"),
        }
    }
}

#[derive(Default)]
struct World {
    cycle: u64,
    memory: FxHashMap<u64, u8>,
    /// Whether unwritten memory and declared state hold noise, not zeros.
    is_noisy: bool,
    state: [u64; StateRegister::ALL.len()],
    storage: FxHashMap<(Storage, usize), u64>,
    writes: BTreeMap<(Storage, usize), u64>,
    stores: BTreeMap<u64, u8>,
    effects: Vec<Effect>,
}

impl Testbed {
    /// A unit with zeroed memory, for flat forms made from `opset`.
    pub fn new(opset: &Opset) -> Self {
        Self { opset: opset.clone(), plugins: PluginUnit::default(), world: World::default() }
    }

    /// A unit whose memory and declared state hold the same noise every time, so that reading the wrong place shows,
    /// but for what the example says of them.
    pub(crate) fn with_noise(opset: &Opset, example: &Example) -> Self {
        let memory = example.memory.iter().copied().collect();
        let storage = example.state.iter().map(|&(storage, index, value)| ((storage, index), value)).collect();
        Self { world: World { is_noisy: true, memory, storage, ..World::default() }, ..Self::new(opset) }
    }

    /// Runs one operation, flattened for 8-bit MAUs. Panics if an input is missing.
    pub fn run(&mut self, flat: &Flat, inputs: &[u64]) -> Result<Outcome, EvalError> {
        self.world.stores.clear();
        self.world.writes.clear();
        self.world.effects.clear();
        // The outputs of each plugin call. The value of the call's node is its place here.
        let mut calls = Vec::new();
        let outputs = flat.evaluate_in(inputs, |node, operands| match node.primitive {
            Primitive::PluginCall(id) => {
                calls.push(self.call_plugin(id, operands).map_err(EvalError::Failed)?);
                Ok(calls.len() as u64 - 1)
            }
            Primitive::PluginResult(index) => Ok(calls[operands[0] as usize][index]),
            primitive => self.world.perform(primitive, operands).map_err(EvalError::Failed),
        })?;
        self.plugins.clock(&mut self.world).map_err(EvalError::Failed)?;

        for ((storage, index), value) in std::mem::take(&mut self.world.writes) {
            if index < storage.declared_entries() && self.world.entry(storage, index) != value {
                self.world.storage.insert((storage, index), value);
                self.world.effects.push(Effect::Storage(storage, index, value));
            }
        }
        let World { cycle, memory, stores, effects, .. } = &mut self.world;
        *cycle += 1;
        memory.extend(stores.iter());
        effects.extend(stores.iter().map(|(&address, &byte)| Effect::Store(address, byte)));
        Ok(Outcome { outputs, effects: std::mem::take(effects) })
    }

    fn call_plugin(&mut self, id: OpId, inputs: &[u64]) -> Result<Vec<u64>, String> {
        let plugin = self.opset.plugin(id).ok_or("the operation belongs to another operation set")?;
        self.plugins.add("testbed", plugin).map_err(|problem| problem.message)?;
        let mut outputs = vec![0; crate::plugin::result_count(self.opset.operation(id))];
        self.plugins.trigger(id, inputs, &mut outputs, &mut self.world)?;
        Ok(outputs)
    }
}

/// A register has no index.
fn entry_index(operands: &[u64]) -> usize {
    operands.first().map_or(0, |&index| index as usize)
}

impl World {
    fn entry(&self, storage: Storage, index: usize) -> u64 {
        let noise = || scramble(FxBuildHasher.hash_one((storage, index))) & mask(storage.width());
        self.storage.get(&(storage, index)).copied().unwrap_or_else(|| if self.is_noisy { noise() } else { 0 })
    }

    fn perform(&mut self, primitive: Primitive, operands: &[u64]) -> Result<u64, String> {
        let effect = match (primitive, operands) {
            (Primitive::Load(access), &[address]) => return self.load(address, access),
            (Primitive::Store(access), &[address, value]) => return self.store(address, access, value).map(|()| 0),
            (Primitive::ProgramCounter | Primitive::Cycle, _) => return Ok(self.cycle),
            (Primitive::ClockMegahertz, _) => return Ok(100),
            (Primitive::ReadState(register), _) => return Ok(self.state[register as usize]),
            (Primitive::ReadStorage(storage), index) => return Ok(self.entry(storage, entry_index(index))),
            (Primitive::WriteStorage(storage), [value, index @ ..]) => {
                self.writes.insert((storage, entry_index(index)), *value);
                return Ok(0);
            }
            (Primitive::StreamAvailable | Primitive::ReceivedLast, _) | (Primitive::Jump { .. }, &[_, 0]) => {
                return Ok(0);
            }
            (Primitive::Jump { link: false }, &[target, ..]) => Effect::Jump(target),
            (Primitive::Jump { link: true }, &[target, ..]) => Effect::Call(target),
            (Primitive::HardwareLoop, &[iterations, length]) => Effect::Loop(iterations, length),
            (Primitive::WriteState(register), &[value]) => {
                self.state[register as usize] = value;
                Effect::State(register, value)
            }
            (Primitive::WriteInstruction, &[address, part, bits]) => Effect::WriteInstruction(address, part, bits),
            (Primitive::Print, &[byte]) => Effect::Print(byte as u8),
            (Primitive::StreamRead | Primitive::Receive, _) => Effect::StreamRead,
            (Primitive::StreamWrite, &[byte]) => Effect::StreamWrite(byte as u8),
            _ => unreachable!("{primitive:?} needs no machine, or has the wrong operands"),
        };
        self.effects.push(effect);
        Ok(0)
    }
}

/// The address of each byte of an access, with that byte's position in the value.
fn bytes(address: u64, access: Access) -> Result<impl Iterator<Item = (u64, u32)>, String> {
    if !address.is_multiple_of(access.alignment.into()) {
        return Err(format!("address {address:#x} is not a multiple of {}", access.alignment));
    }
    let place = move |index| if access.order == ByteOrder::Little { index } else { access.maus - 1 - index };
    Ok((0..access.maus).map(move |index| (address.wrapping_add(index.into()), 8 * place(index))))
}

impl Host for World {
    fn cycle(&self) -> u64 {
        self.cycle
    }

    fn mau_bits(&self) -> u32 {
        8
    }

    fn load(&mut self, address: u64, access: Access) -> Result<u64, String> {
        let unwritten = |address| if self.is_noisy { scramble(address) as u8 } else { 0 };
        let byte = |address| self.memory.get(&address).copied().unwrap_or_else(|| unwritten(address));
        Ok(bytes(address, access)?.map(|(address, shift)| u64::from(byte(address)) << shift).sum())
    }

    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String> {
        self.stores.extend(bytes(address, access)?.map(|(address, shift)| (address, (value >> shift) as u8)));
        Ok(())
    }

    fn print(&mut self, bytes: &[u8]) {
        self.effects.extend(bytes.iter().copied().map(Effect::Print));
    }
}
