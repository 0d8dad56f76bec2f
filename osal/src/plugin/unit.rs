//! The plugin states of one function unit, and the calls between them and a simulator.

use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Arc;

use tram_support::Diagnostic;

use super::bridge::{Bridge, Trigger};
use super::journal::{Journal, Question};
use super::{Behaviour, PluginOp, Site, abi, may_jump};
use crate::{Access, ByteOrder, OpId};

/// What a simulator offers the plugins of one unit. An `Err` is the cause of a run-time error.
pub trait Host {
    /// The current cycle.
    fn cycle(&self) -> u64;
    /// Bits in a minimum addressable unit of the unit's address space.
    fn mau_bits(&self) -> u32;
    /// As [`Primitive::Load`](crate::Primitive::Load).
    fn load(&mut self, address: u64, access: Access) -> Result<u64, String>;
    /// As [`Primitive::Store`](crate::Primitive::Store).
    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String>;
    /// Writes to the simulated program's standard output.
    fn print(&mut self, bytes: &[u8]);
    /// Where the operation in progress was triggered.
    fn site(&self) -> Site {
        Site::default()
    }
}

/// The states that one function unit holds: one for each plugin that any of its operations is in.
pub struct PluginUnit {
    order: ByteOrder,
    states: Vec<State>,
    /// Each operation, with its place in `states`.
    operations: Vec<(PluginOp, usize)>,
}

impl Default for PluginUnit {
    fn default() -> Self {
        Self { order: ByteOrder::Little, states: Vec::new(), operations: Vec::new() }
    }
}

/// The states of a [`PluginUnit`] at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PluginSnapshot(Vec<Saved>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Saved {
    Bytes(Vec<u8>),
    /// A place in the state's journal.
    Mark(u64),
}

struct State {
    behaviour: Arc<Behaviour>,
    /// Null if the plugin keeps none.
    data: *mut c_void,
    /// Used only if the plugin cannot save the state.
    journal: Journal,
    /// Whether it has no clock, and none of the unit's operations of it declares an effect on state.
    is_timeless: bool,
}

// SAFETY: the interface ties a state to no thread.
unsafe impl Send for State {}

impl State {
    fn table(&self) -> &abi::Table {
        self.behaviour.library.table()
    }

    /// Tells the plugin that the unit will run this operation.
    fn attach(&mut self, unit_name: &str, operation: &PluginOp) -> Result<(), Diagnostic> {
        type Attach = unsafe extern "C" fn(*mut c_void, u32) -> *const c_char;
        let declared = operation.opset.operation(operation.id);
        let is_ordered = !declared.affects.is_empty() || !declared.affected_by.is_empty();
        self.is_timeless &= !(declared.flags.side_effects || declared.flags.clocked || is_ordered);
        // SAFETY: the interface gives the function this type, and the state is this plugin's.
        let refusal = unsafe {
            let attach = self.behaviour.library.function::<Attach>("tram_behaviour_attach");
            let refusal = attach.map(|attach| attach(self.data, operation.index as u32));
            refusal.filter(|text| !text.is_null()).map(|text| CStr::from_ptr(text).to_string_lossy())
        };
        refusal.map_or(Ok(()), |cause| {
            Err(Diagnostic::error(
                "plugin-state",
                format!("{} cannot start in unit {unit_name}: {cause}", declared.name),
            ))
        })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        if let Some(destroy) = self.table().destroy {
            // SAFETY: `data` came from this plugin's `create`, and is not used again.
            unsafe { destroy(self.data) }
        }
    }
}

impl PluginUnit {
    /// Starts the plugins of `operations` for the unit of this name.
    pub fn new(unit_name: &str, operations: impl IntoIterator<Item = PluginOp>) -> Result<Self, Diagnostic> {
        let mut unit = Self::default();
        operations.into_iter().try_for_each(|operation| unit.add(unit_name, operation))?;
        Ok(unit)
    }

    /// The same in a machine of this byte order, which is otherwise little-endian.
    #[must_use]
    pub fn with_order(self, order: ByteOrder) -> Self {
        Self { order, ..self }
    }

    /// Adds an operation unless the unit has it, and starts its plugin unless that is running.
    pub(crate) fn add(&mut self, unit_name: &str, operation: PluginOp) -> Result<(), Diagnostic> {
        if self.operations.iter().any(|it| it.0.id == operation.id) {
            return Ok(());
        }
        let behaviour = operation.behaviour.clone();
        let running = self.states.iter().position(|state| Arc::ptr_eq(&state.behaviour, &behaviour));
        if running.is_none() {
            let name = CString::new(unit_name.replace('\0', " ")).unwrap_or_default();
            // SAFETY: the name is valid for the call.
            let data = behaviour.library.table().create.map(|create| unsafe { create(name.as_ptr()) });
            if data.is_some_and(<*mut c_void>::is_null) {
                let message = format!("{} could not make the state of unit {unit_name}", behaviour.path.display());
                return Err(Diagnostic::error("plugin-state", message).with_remedy("see why its `create` returns null"));
            }
            let (data, is_timeless) = (data.unwrap_or_default(), behaviour.library.table().clock.is_none());
            self.states.push(State { behaviour, data, journal: Journal::default(), is_timeless });
        }
        let index = running.unwrap_or(self.states.len() - 1);
        self.states[index].attach(unit_name, &operation)?;
        self.operations.push((operation, index));
        Ok(())
    }

    /// Runs an operation on the limbs of its inputs, and fills its [results](super::result_count). An `Err` is the
    /// cause of a run-time error.
    ///
    /// Panics unless the unit was made with that operation and the slices have those lengths.
    pub fn trigger(
        &mut self,
        id: OpId,
        inputs: &[u64],
        outputs: &mut [u64],
        host: &mut dyn Host,
    ) -> Result<(), String> {
        let (operation, state) = self.operations.iter().find(|it| it.0.id == id).expect("an operation of this unit");
        let State { behaviour, data, journal, is_timeless } = &mut self.states[*state];
        let entry = &behaviour.operations()[operation.index];
        let limbs = |operands: &[abi::Operand]| operands.iter().map(|it| it.limbs as usize).sum::<usize>();
        let (given, made) = operation.operands.split_at(operation.input_count);
        let (made, jumps) = (limbs(made), may_jump(operation.flags));
        assert_eq!((inputs.len(), outputs.len()), (limbs(given), made + if jumps { 2 } else { 0 }));
        let trigger = entry.trigger.expect("checked on loading");
        // SAFETY: no name is null, which was checked on loading.
        let name = unsafe { CStr::from_ptr(entry.name) };
        let (trigger_of, order) = (Trigger { operation, name, site: host.site() }, self.order);
        let question = Question { operation: Some(id), inputs, is_timeless: *is_timeless };
        journal.answer(question, outputs, host, |outputs, host| {
            outputs.fill(0);
            // SAFETY: the state is this plugin's, and the operand counts were just checked.
            let call = |host| unsafe { trigger(*data, host, inputs.as_ptr(), outputs.as_mut_ptr()) };
            if let Some(target) = Bridge::run(host, order, Some(trigger_of), call)? {
                outputs[made..].copy_from_slice(&[target, 1]);
            }
            Ok(())
        })
    }

    /// Whether [`clock`](Self::clock) does anything.
    pub fn is_clocked(&self) -> bool {
        self.states.iter().any(|state| state.table().clock.is_some())
    }

    /// Runs the clock hooks. Call it at the end of every cycle, after any trigger.
    pub fn clock(&mut self, host: &mut dyn Host) -> Result<(), String> {
        for state in &mut self.states {
            if let Some(clock) = state.table().clock {
                let (data, question) = (state.data, Question { operation: None, inputs: &[], is_timeless: false });
                state.journal.answer(question, &mut [], host, |_, host| {
                    // SAFETY: the state is this plugin's.
                    Bridge::run(host, self.order, None, |host| unsafe { clock(data, host) }).map(drop)
                })?;
            }
        }
        Ok(())
    }

    /// The states as they are now.
    pub fn save(&self) -> PluginSnapshot {
        let save = |state: &State| {
            let mut bytes = Vec::new();
            while let Some(save) = state.table().save {
                // SAFETY: the state is this plugin's, and the buffer has the stated capacity.
                let size = unsafe { save(state.data, bytes.as_mut_ptr(), bytes.len()) };
                if size == abi::NO_SNAPSHOT {
                    return Saved::Mark(state.journal.mark());
                }
                let fitted = size <= bytes.len();
                bytes.resize(size, 0);
                if fitted {
                    break;
                }
            }
            Saved::Bytes(bytes)
        };
        PluginSnapshot(self.states.iter().map(save).collect())
    }

    /// Goes back to a snapshot, which must come from a unit made with the same operations.
    pub fn restore(&mut self, snapshot: &PluginSnapshot) {
        for (state, saved) in self.states.iter_mut().zip(&snapshot.0) {
            match (saved, state.table().restore) {
                (Saved::Mark(mark), _) => state.journal.rewind(*mark),
                // SAFETY: the state is this plugin's, and so are the bytes.
                (Saved::Bytes(bytes), Some(restore)) => unsafe { restore(state.data, bytes.as_ptr(), bytes.len()) },
                (Saved::Bytes(_), None) => {}
            }
        }
    }
}
