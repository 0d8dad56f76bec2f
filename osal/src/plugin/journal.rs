//! Going back past a plugin whose state cannot be saved.
//!
//! Such a plugin stays in the present. From the first snapshot on its answers are recorded, and a simulation that has
//! gone back gets them from the record until it has caught up. That is right whatever the plugin keeps, in globals or
//! in files, so long as it is asked the same again.

use std::cell::Cell;
use std::collections::VecDeque;

use smallvec::SmallVec;

use super::Host;
use crate::{Access, OpId};

/// The record keeps this many calls, at about 130 bytes each.
const MOST_CALLS: usize = 2_000_000;

/// Calls are numbered from the first snapshot on.
#[derive(Default)]
pub(super) struct Journal {
    is_on: Cell<bool>,
    /// In order. A clock hook that did nothing visible is left out.
    calls: VecDeque<Call>,
    /// The calls before this one are forgotten.
    oldest: u64,
    /// The simulation's next call.
    position: u64,
    /// The plugin's next call.
    present: u64,
}

/// What a plugin is asked.
pub(super) struct Question<'a> {
    /// None for the clock hook.
    pub operation: Option<OpId>,
    pub inputs: &'a [u64],
    /// Whether the plugin claims to remember nothing, so that it can answer in any past.
    pub is_timeless: bool,
}

struct Call {
    number: u64,
    cycle: u64,
    operation: Option<OpId>,
    /// The inputs, then the outputs.
    words: SmallVec<[u64; 4]>,
    events: Vec<Event>,
    outcome: Result<(), String>,
}

enum Event {
    Load(u64, Access, Result<u64, String>),
    Store(u64, Access, u64),
    Print(Vec<u8>),
}

impl Journal {
    /// The place to go back to.
    pub fn mark(&self) -> u64 {
        self.is_on.set(true);
        self.position
    }

    pub fn rewind(&mut self, mark: u64) {
        self.position = mark;
    }

    /// Answers from the record if the plugin is ahead, and otherwise by `ask`.
    pub fn answer(
        &mut self,
        question: Question,
        outputs: &mut [u64],
        host: &mut dyn Host,
        ask: impl FnOnce(&mut [u64], &mut dyn Host) -> Result<(), String>,
    ) -> Result<(), String> {
        if !self.is_on.get() {
            return ask(outputs, host);
        }
        if self.position < self.present {
            let index = self.calls.partition_point(|call| call.number < self.position);
            let call = self.calls.get(index).filter(|call| call.number == self.position);
            let outcome = match call {
                _ if self.position < self.oldest => None,
                Some(call) => call.repeat(&question, outputs, host),
                None => question.operation.is_none().then_some(Ok(())),
            };
            match outcome {
                Some(outcome) => {
                    self.position += 1;
                    return outcome;
                }
                None if question.is_timeless => {
                    self.calls.truncate(index);
                    self.oldest = self.oldest.min(self.position);
                }
                None => {
                    let how = if self.position < self.oldest { "so far" } else { "to a past that has been changed" };
                    return Err(format!("the state of a plugin cannot go back {how}; start the debugger again"));
                }
            }
        }
        let (cycle, mut recorder) = (host.cycle(), Recorder { host, events: Vec::new() });
        let outcome = ask(outputs, &mut recorder);
        let Question { operation, inputs, .. } = question;
        if operation.is_some() || !recorder.events.is_empty() || outcome.is_err() {
            let (words, events) = (inputs.iter().chain(&*outputs).copied().collect(), recorder.events);
            self.calls.push_back(Call {
                number: self.position,
                cycle,
                operation,
                words,
                events,
                outcome: outcome.clone(),
            });
        }
        if self.calls.len() > MOST_CALLS {
            self.oldest = self.calls.pop_front().map_or(0, |call| call.number + 1);
        }
        self.position += 1;
        self.present = self.position;
        outcome
    }
}

impl Call {
    /// Does again what the plugin did, unless the question, or what it loaded, is now another.
    fn repeat(&self, question: &Question, outputs: &mut [u64], host: &mut dyn Host) -> Option<Result<(), String>> {
        let mut loads_alike = |event: &Event| match event {
            Event::Load(address, access, value) => host.load(*address, *access) == *value,
            _ => true,
        };
        let is_same = self.operation == question.operation && self.words.starts_with(question.inputs);
        if !(is_same && self.events.iter().all(&mut loads_alike) && self.cycle == host.cycle()) {
            return None;
        }
        outputs.copy_from_slice(&self.words[question.inputs.len()..]);
        for event in &self.events {
            match event {
                Event::Load(..) => {}
                // A failure is in the outcome already.
                Event::Store(address, access, value) => _ = host.store(*address, *access, *value),
                Event::Print(bytes) => host.print(bytes),
            }
        }
        Some(self.outcome.clone())
    }
}

struct Recorder<'a> {
    host: &'a mut dyn Host,
    events: Vec<Event>,
}

impl Host for Recorder<'_> {
    fn cycle(&self) -> u64 {
        self.host.cycle()
    }

    fn mau_bits(&self) -> u32 {
        self.host.mau_bits()
    }

    fn load(&mut self, address: u64, access: Access) -> Result<u64, String> {
        let value = self.host.load(address, access);
        self.events.push(Event::Load(address, access, value.clone()));
        value
    }

    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String> {
        self.events.push(Event::Store(address, access, value));
        self.host.store(address, access, value)
    }

    fn print(&mut self, bytes: &[u8]) {
        self.events.push(Event::Print(bytes.into()));
        self.host.print(bytes);
    }
}
