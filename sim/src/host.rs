//! The world outside the processor: its printed output, stream files, behaviour plugins, services and devices.
//!
//! The host can be taken back to a snapshot. What is then written a second time is dropped, so going back and running
//! forwards again repeats no output.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tram_adf::{IndexVec, Machine, SpaceId, UnitId};
use tram_osal::plugin::Site;
use tram_osal::{Access, ByteOrder, OpId, Opset, PluginSnapshot, PluginUnit};
use tram_support::{Diagnostic, Files, OutputKind, write_atomic};

use crate::devices::{Devices, DevicesSnapshot};
use crate::memory::{Memories, Memory};
use crate::services::{Services, ServicesSnapshot};
use crate::step::{Code, HostCall, Service};
use crate::written::InstructionMemory;
use crate::{Cause, LoadError};

/// Cycles per microsecond, for the timer operations.
pub(crate) fn clock_megahertz() -> Result<u64, Diagnostic> {
    let Some(text) = std::env::var_os("TCE_RTIMER_CLOCK").filter(|text| !text.is_empty()) else { return Ok(100) };
    let megahertz = text.to_str().and_then(|text| text.trim().parse().ok()).filter(|&megahertz| megahertz > 0);
    megahertz.ok_or_else(|| {
        Diagnostic::error("timer-clock", format!("TCE_RTIMER_CLOCK cannot be {text:?}"))
            .with_remedy("set it to a positive whole number of megahertz, or unset it")
    })
}

const STREAM_IN_FILE: &str = "TTASIM_STREAM_IN_FILE";

/// The files that the stream operations of the unit with this name read and write: `NAME.in` and `NAME.out`, unless
/// `TTASIM_STREAM_IN_FILE` or `TTASIM_STREAM_OUT_FILE` names another.
fn stream_files(unit_name: &str) -> [PathBuf; 2] {
    [(STREAM_IN_FILE, "in"), ("TTASIM_STREAM_OUT_FILE", "out")].map(|(variable, extension)| {
        std::env::var_os(variable).map_or_else(|| PathBuf::from(format!("{unit_name}.{extension}")), PathBuf::from)
    })
}

/// Where stream operations write.
#[derive(Debug)]
pub enum Streams<'a> {
    /// To their usual files, which join these. One that would replace an input or a source is refused.
    Among(&'a mut Files),
    /// To a file for each unit in this folder.
    Aside(&'a Path),
}

impl Streams<'_> {
    fn output(&self, machine: &Machine, unit: UnitId) -> PathBuf {
        let [_, usual] = stream_files(&machine.units[unit].name);
        match self {
            Self::Among(_) => usual,
            Self::Aside(folder) => folder.join(format!("{}.out", unit.index())),
        }
    }
}

pub(crate) struct Host {
    printed: Sink,
    /// Where standard error goes, if not with the rest.
    pub errors: Option<Box<dyn Write + Send>>,
    /// None where the program runs as on hardware.
    pub services: Option<Services>,
    pub devices: Devices,
    /// The wait states so far. Units stand still in those, and so do their timers.
    pub waited: u64,
    pub streams_out: Vec<StreamOut>,
    pub instructions: InstructionMemory,
    units: IndexVec<UnitId, UnitHost>,
    inputs: Vec<u64>,
    outputs: Vec<u64>,
    /// What the calls of the JIT's latest block gave; none for one that was squashed. Later entries are left over.
    answers: Vec<Option<Answer>>,
    /// The answers that the interpreter takes, the last first, in place of making its next calls.
    replay: Vec<Answer>,
}

#[derive(Default)]
struct Answer {
    outputs: Vec<u64>,
    failure: Option<Cause>,
    stores: Vec<(u64, Access, u64)>,
}

#[derive(Default)]
struct UnitHost {
    space: Option<SpaceId>,
    plugins: PluginUnit,
    /// What the plugins want stored at the end of this cycle.
    stores: Vec<(u64, Access, u64)>,
    /// The input file, and its bytes if it exists.
    stream_in: Option<(PathBuf, Option<Vec<u8>>)>,
    read: usize,
    /// Its place in [`Host::streams_out`].
    stream_out: Option<usize>,
}

/// An output file. Units that name the same one share it, lest they overwrite each other's bytes.
pub(crate) struct StreamOut {
    path: PathBuf,
    file: File,
    written: Sink,
}

impl StreamOut {
    /// The place of the path's stream, which is created if it is new.
    fn open(streams: &mut Vec<Self>, path: PathBuf) -> Result<usize, Diagnostic> {
        if let Some(index) = streams.iter().position(|stream| stream.path == path) {
            return Ok(index);
        }
        // Emptying it in place would also empty its hard links, and a log that `/dev/stdout` leads to.
        if path.is_file() {
            write_atomic(&path, "")?;
        }
        let file = File::options().create(true).append(true).open(&path);
        let file = file.map_err(|error| Diagnostic::io("create", &path, &error))?;
        streams.push(Self { path, file, written: Sink::default() });
        Ok(streams.len() - 1)
    }

    pub fn add(&mut self, cycle: u64, bytes: impl IntoIterator<Item = u8>) {
        bytes.into_iter().for_each(|byte| self.written.push(cycle, byte));
    }
}

/// The host at one moment.
#[derive(Clone)]
pub(crate) struct HostSnapshot {
    printed: u64,
    services: Option<ServicesSnapshot>,
    devices: DevicesSnapshot,
    waited: u64,
    written: Vec<u64>,
    instructions: InstructionMemory,
    units: Vec<(PluginSnapshot, usize)>,
}

/// Bytes on their way out.
#[derive(Default)]
struct Sink {
    /// How many the program has written.
    position: u64,
    /// How many have left. This is ahead of `position` after going back.
    delivered: u64,
    waiting: Vec<u8>,
    /// The places among those of the bytes for standard error, in rising order.
    errors: Vec<usize>,
    /// The last cycle that wrote, and the position before it did.
    mark: Option<(u64, u64)>,
}

impl Sink {
    fn push(&mut self, cycle: u64, byte: u8) {
        if self.mark.is_none_or(|mark| mark.0 != cycle) {
            self.mark = Some((cycle, self.position));
        }
        if self.position >= self.delivered {
            self.waiting.push(byte);
        }
        self.position += 1;
    }

    fn push_error(&mut self, cycle: u64, byte: u8) {
        self.errors.extend((self.position >= self.delivered).then_some(self.waiting.len()));
        self.push(cycle, byte);
    }

    fn rewind(&mut self, position: u64) {
        (self.position, self.mark) = (position, None);
        self.waiting.truncate(position.saturating_sub(self.delivered) as usize);
        self.errors.truncate(self.errors.partition_point(|&place| place < self.waiting.len()));
    }

    /// Passes on the bytes up to the last for standard error, each to its own stream and in their order.
    fn flush_errors(&mut self, output: &mut (impl Write + ?Sized), errors: &mut dyn Write) -> std::io::Result<()> {
        let (places, mut done) = (std::mem::take(&mut self.errors), 0);
        let bytes: Vec<_> = self.waiting.drain(..places.last().map_or(0, |last| last + 1)).collect();
        self.delivered += bytes.len() as u64;
        for run in places.chunk_by(|place, next| place + 1 == *next) {
            output.write_all(&bytes[done..run[0]]).and_then(|()| output.flush())?;
            done = run[0] + run.len();
            errors.write_all(&bytes[run[0]..done]).and_then(|()| errors.flush())?;
        }
        Ok(())
    }

    fn flush(&mut self, output: &mut (impl Write + ?Sized)) -> std::io::Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.delivered += self.waiting.len() as u64;
        self.errors.clear();
        output.write_all(self.waiting.drain(..).as_slice()).and_then(|()| output.flush())
    }
}

impl Host {
    /// Starts the plugins, and opens the streams, of the operations that the code uses.
    pub fn new(machine: &Machine, opset: &Opset, code: &Code, streams: Streams) -> Result<Self, LoadError> {
        let (mut units, mut streams_out) = (IndexVec::new(), Vec::new());
        for (id, unit) in machine.units.iter_enumerated() {
            let space = unit.space.filter(|&space| Some(space) != machine.instruction_space());
            let mut host = UnitHost { space, ..UnitHost::default() };
            let mut plugged = BTreeSet::new();
            for call in code.calls.iter().filter(|call| call.unit == id) {
                match call.service {
                    Service::Plugin(operation) => _ = plugged.insert(operation),
                    Service::StreamRead | Service::StreamAvailable | Service::Receive if host.stream_in.is_none() => {
                        let [path, _] = stream_files(&unit.name);
                        let is_needed = path.exists() || std::env::var_os(STREAM_IN_FILE).is_some();
                        let bytes = is_needed.then(|| tram_support::read_bytes(&path)).transpose()?;
                        host.stream_in = Some((path, bytes));
                    }
                    _ => {}
                }
            }
            host.plugins = start_plugins(machine, opset, id, plugged)?;
            units.push(host);
        }
        // Opening an output empties it, so that waits until nothing else can fail.
        let writes = code.calls.iter().filter(|call| matches!(call.service, Service::StreamWrite));
        let outputs: BTreeMap<_, _> = writes.map(|call| (call.unit, streams.output(machine, call.unit))).collect();
        if let Streams::Among(files) = streams {
            files.read(units.iter().filter_map(|unit: &UnitHost| unit.stream_in.as_ref()).map(|(path, _)| path))?;
            let paths: BTreeSet<_> = outputs.values().collect();
            paths.into_iter().try_for_each(|path| files.claim(path, OutputKind::Result))?;
        }
        for (unit, path) in outputs {
            units[unit].stream_out = Some(StreamOut::open(&mut streams_out, path)?);
        }
        Ok(Self {
            printed: Sink::default(),
            errors: None,
            services: Some(Services::default()),
            devices: Devices::default(),
            waited: 0,
            streams_out,
            instructions: InstructionMemory::new(machine, code),
            units,
            inputs: Vec::new(),
            outputs: Vec::new(),
            answers: Vec::new(),
            replay: Vec::new(),
        })
    }

    pub fn call(&mut self, call: &HostCall, cycle: u64, slots: &mut [u64], memories: &Memories) -> Result<(), Cause> {
        if let Some(Answer { outputs, failure, mut stores }) = self.replay.pop() {
            failure.map_or(Ok(()), Err)?;
            self.outputs = outputs;
            self.units[call.unit].stores.append(&mut stores);
        } else {
            self.inputs.clear();
            self.inputs.extend(call.inputs.iter().map(|&slot| slots[slot as usize]));
            self.serve(call, cycle, memories)?;
        }
        call.outputs.iter().zip(&self.outputs).for_each(|(&slot, &value)| slots[slot as usize] = value);
        Ok(())
    }

    /// Makes a call for compiled code, and tells whether it failed or wants to store, which only the interpreter can
    /// deal with. The outputs replace the inputs in `operands`.
    pub fn call_and_record(
        &mut self,
        rank: usize,
        call: Option<&HostCall>,
        cycle: u64,
        operands: &mut [u64],
        memories: &Memories,
    ) -> bool {
        if self.answers.len() <= rank {
            self.answers.resize_with(rank + 1, || None);
        }
        let Some(call) = call else {
            self.answers[rank] = None;
            return false;
        };
        self.inputs.clear();
        self.inputs.extend_from_slice(&operands[..call.inputs.len()]);
        let failure = self.serve(call, cycle, memories).err();
        operands[..call.outputs.len()].copy_from_slice(&self.outputs);
        let answer = self.answers[rank].get_or_insert_default();
        std::mem::swap(&mut answer.outputs, &mut self.outputs);
        answer.stores.append(&mut self.units[call.unit].stores);
        answer.failure = failure;
        answer.failure.is_some() || !answer.stores.is_empty()
    }

    /// A block has given up after this many calls, and the interpreter is about to run it again.
    pub fn replay(&mut self, calls: usize) {
        self.replay.extend(self.answers[..calls].iter_mut().rev().filter_map(Option::take));
    }

    /// From `inputs` to `outputs`.
    #[inline]
    fn serve(&mut self, call: &HostCall, cycle: u64, memories: &Memories) -> Result<(), Cause> {
        let Self { printed, streams_out, units, inputs, outputs, waited, instructions, .. } = self;
        let unit = &mut units[call.unit];
        outputs.resize(call.outputs.len(), 0);
        let next_byte = unit.stream_in.as_ref().and_then(|(_, bytes)| bytes.as_ref()?.get(unit.read).copied());
        match call.service {
            Service::Cycle => outputs[0] = cycle - *waited,
            Service::Print => printed.push(cycle, inputs[0] as u8),
            Service::PrintError => printed.push_error(cycle, inputs[0] as u8),
            Service::StreamAvailable => outputs[0] = next_byte.is_some().into(),
            Service::ReceivedLast => outputs[0] = (unit.read > 0 && next_byte.is_none()).into(),
            Service::StreamRead | Service::Receive => {
                match &unit.stream_in {
                    Some((path, None)) => return Err(Cause::NoStream(path.clone())),
                    Some((path, _)) if next_byte.is_none() && matches!(call.service, Service::Receive) => {
                        return Err(Cause::Host(format!(
                            "the program would wait for ever: {} ends after {} bytes, and it wants more. \
                             RECEIVED_LAST tells it of the end",
                            path.display(),
                            unit.read
                        )));
                    }
                    _ => {}
                }
                outputs[0] = next_byte.unwrap_or(0).into();
                unit.read += usize::from(next_byte.is_some());
            }
            Service::WriteInstruction => {
                let [address, part, bits] = [0, 1, 2].map(|index| inputs[index] as u32);
                outputs[0] = instructions.write(address, part, bits, cycle - *waited)?.into();
            }
            Service::StreamWrite => {
                let stream = unit.stream_out.expect("the stream of every call is open");
                streams_out[stream].written.push(cycle, inputs[0] as u8);
            }
            Service::Plugin(_) | Service::Clock => {
                let memory = unit.space.map(|space| &memories[space]);
                let (inputs, site) = match (&call.service, &inputs[..]) {
                    (Service::Plugin(_), [inputs @ .., address, link]) => {
                        (inputs, Site { address: *address, return_address: *link })
                    }
                    _ => Default::default(),
                };
                let mut bridge = Bridge { site, cycle, waited: *waited, memory, stores: &mut unit.stores, printed };
                let outcome = match call.service {
                    Service::Plugin(id) => unit.plugins.trigger(id, inputs, outputs, &mut bridge),
                    _ => unit.plugins.clock(&mut bridge),
                };
                outcome.map_err(Cause::Host)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn make_stores(&mut self, unit: UnitId, memories: &mut Memories) {
        let UnitHost { space: Some(space), stores, .. } = &mut self.units[unit] else { return };
        stores.drain(..).for_each(|(address, access, value)| memories[*space].write(address, access, value));
    }

    pub fn stream_files(&self, unit: UnitId) -> [Option<&Path>; 2] {
        let UnitHost { stream_in, stream_out, .. } = &self.units[unit];
        [stream_in.as_ref().map(|it| it.0.as_path()), stream_out.map(|it| self.streams_out[it].path.as_path())]
    }

    /// The place in [`streams_out`](Self::streams_out) of a file, which is emptied if it is new there.
    pub fn open_output(&mut self, path: &Path) -> Result<usize, Diagnostic> {
        StreamOut::open(&mut self.streams_out, path.to_owned())
    }

    /// Writes to standard output, or to standard error.
    pub fn print(&mut self, cycle: u64, bytes: &[u8], is_error: bool) {
        let push = if is_error { Sink::push_error } else { Sink::push };
        bytes.iter().for_each(|&byte| push(&mut self.printed, cycle, byte));
    }

    /// The units whose plugins run in every cycle.
    pub fn clocked_units(&self) -> Vec<UnitId> {
        self.units.indices().filter(|&unit: &UnitId| self.units[unit].plugins.is_clocked()).collect()
    }

    /// Takes back what a cycle that failed has written.
    pub fn forget_cycle(&mut self, cycle: u64) {
        self.units.iter_mut().for_each(|unit| unit.stores.clear());
        for sink in self.streams_out.iter_mut().map(|stream| &mut stream.written).chain([&mut self.printed]) {
            if let Some((_, position)) = sink.mark.filter(|mark| mark.0 == cycle) {
                sink.rewind(position);
            }
        }
    }

    /// Passes on what has been printed and streamed.
    pub fn flush(&mut self, output: &mut (impl Write + ?Sized)) -> Result<(), Cause> {
        for StreamOut { path, file, written } in &mut self.streams_out {
            written.flush(file).map_err(|error| Cause::Host(format!("cannot write {}: {error}", path.display())))?;
        }
        if let Some(errors) = &mut self.errors {
            self.printed.flush_errors(output, errors).map_err(Cause::Output)?;
        }
        self.printed.flush(output).map_err(Cause::Output)
    }

    /// The run is about to go another way than it has before. What it writes from here on is new.
    pub fn forget_future(&mut self) {
        for sink in self.streams_out.iter_mut().map(|stream| &mut stream.written).chain([&mut self.printed]) {
            sink.delivered = sink.delivered.min(sink.position);
        }
        self.services.iter_mut().for_each(Services::forget_future);
        self.devices.forget_future();
    }

    pub fn save(&self) -> HostSnapshot {
        HostSnapshot {
            printed: self.printed.position,
            services: self.services.as_ref().map(Services::save),
            devices: self.devices.save(),
            waited: self.waited,
            instructions: self.instructions.clone(),
            written: self.streams_out.iter().map(|stream| stream.written.position).collect(),
            units: self.units.iter().map(|unit| (unit.plugins.save(), unit.read)).collect(),
        }
    }

    pub fn restore(&mut self, snapshot: &HostSnapshot) {
        self.printed.rewind(snapshot.printed);
        self.services.iter_mut().zip(&snapshot.services).for_each(|(services, snapshot)| services.restore(snapshot));
        self.devices.restore(&snapshot.devices);
        self.waited = snapshot.waited;
        self.instructions.clone_from(&snapshot.instructions);
        for (stream, &position) in self.streams_out.iter_mut().zip(&snapshot.written) {
            stream.written.rewind(position);
        }
        for (unit, (plugins, read)) in self.units.iter_mut().zip(&snapshot.units) {
            unit.plugins.restore(plugins);
            unit.read = *read;
        }
    }
}

fn start_plugins(
    machine: &Machine,
    opset: &Opset,
    unit: UnitId,
    used: BTreeSet<OpId>,
) -> Result<PluginUnit, Diagnostic> {
    let unit = &machine.units[unit];
    let on_ports = |id| {
        // One that only a DAG calls has no ports.
        let bound = unit.operations.iter().find(|operation| opset.find(&operation.name) == Some(id));
        let ports = (1..).map_while(|operand| bound?.port(operand));
        Some(opset.plugin(id)?.on_ports(ports.map(|port| unit.ports[port].width.min(tram_osal::limits::PORT_BITS))))
    };
    let order = if machine.little_endian { ByteOrder::Little } else { ByteOrder::Big };
    Ok(PluginUnit::new(&unit.name, used.into_iter().filter_map(on_ports))?.with_order(order))
}

/// What a plugin sees of the simulator.
struct Bridge<'a> {
    site: Site,
    cycle: u64,
    waited: u64,
    memory: Option<&'a Memory>,
    stores: &'a mut Vec<(u64, Access, u64)>,
    printed: &'a mut Sink,
}

impl Bridge<'_> {
    fn memory_for(&self, address: u64, access: Access) -> Result<&Memory, String> {
        let memory = self.memory.ok_or("a plugin accesses memory, but its unit has no data address space")?;
        let checked = memory.check_range(address, access.maus.into()).and_then(|()| memory.check(address, access));
        checked.map(|()| memory).map_err(|cause| cause.to_string())
    }
}

impl tram_osal::Host for Bridge<'_> {
    fn cycle(&self) -> u64 {
        self.cycle - self.waited
    }

    fn site(&self) -> Site {
        self.site
    }

    fn mau_bits(&self) -> u32 {
        self.memory.map_or(8, |memory| memory.geometry.mau_bits.into())
    }

    fn load(&mut self, address: u64, access: Access) -> Result<u64, String> {
        self.memory_for(address, access)?.load(address, access).map_err(|cause| cause.to_string())
    }

    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String> {
        self.memory_for(address, access)?;
        self.stores.push((address, access, value));
        Ok(())
    }

    fn print(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.printed.push(self.cycle, byte));
    }
}
