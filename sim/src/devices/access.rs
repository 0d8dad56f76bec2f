//! Loads and stores that reach a device.

use tram_adf::SpaceId;
use tram_osal::Access;

use super::{Device, Exchange, Model};
use crate::host::Host;
use crate::interpreter::Core;
use crate::memory::Geometry;
use crate::step::{Code, Step, mask};
use crate::{Cause, Simulator};

/// The first line of a device's log.
pub(super) const LOG_HEADING: &str = "cycle,access,address,size,value,waits\n";

/// To enter compiled code and give up takes about as long as interpreting this many cycles.
const BUSY_GAP: u64 = 128;

/// A load or a store that has reached a device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The address space.
    pub space: SpaceId,
    /// The first address.
    pub address: u64,
    /// Whether it is a store.
    pub is_store: bool,
    /// What was loaded or stored, in the order of addresses.
    pub maus: Vec<u32>,
    /// The wait states that it took.
    pub waits: u64,
}

impl Simulator {
    /// The accesses to devices since the last call. They are kept only from the first call on.
    pub fn take_transfers(&mut self) -> Vec<Transfer> {
        self.core.host.devices.transfers.replace(Vec::new()).unwrap_or_default()
    }
}

/// The MAUs of a value, in the order of their addresses.
fn split(geometry: Geometry, access: Access, value: u64) -> Vec<u32> {
    let mut maus = vec![0; access.maus as usize];
    geometry
        .parts(access)
        .for_each(|(at, shift)| maus[at as usize] = (value >> shift & mask(geometry.mau_bits)) as u32);
    maus
}

impl Device {
    fn refusal(&self, is_store: bool, address: u64, size: u32, why: impl Into<String>) -> Cause {
        let (verb, path, why) = (if is_store { "store to" } else { "load from" }, self.spec.path.display(), why.into());
        Cause::Device(format!("a {verb} {address:#x} (size {size}) fails on the device {path}: {why}"))
    }

    fn check(&self, is_store: bool, address: u64, access: Access) -> Result<(), Cause> {
        let range = self.area.addresses();
        let why = match self.model {
            _ if address < range.start || range.end - address < access.maus.into() => {
                format!("it lies only partly within {:#x} to {:#x}", range.start, range.end - 1)
            }
            _ if !address.is_multiple_of(access.alignment.into()) => {
                format!("the address is not a multiple of {}", access.alignment)
            }
            _ if is_store && self.spec.is_read_only => "it is read-only".into(),
            Model::Input { .. } if is_store => "it is an input".into(),
            Model::Output(_) if !is_store => "it is an output".into(),
            _ => return Ok(()),
        };
        Err(self.refusal(is_store, address, access.maus, why))
    }
}

impl Core {
    /// Takes the step if it is an access to a device, and tells whether it was.
    pub(crate) fn take_device_step(&mut self, code: &Code, step: Step) -> Result<bool, Cause> {
        let (kind, address, is_store, slots) = match &step {
            Step::Load { kind, to, address } => (kind, address, false, std::slice::from_ref(to)),
            Step::Store { kind, address, value } => (kind, address, true, std::slice::from_ref(value)),
            Step::LoadRun { kind, address, limbs } => (kind, address, false, code.run(*kind, *limbs)),
            Step::StoreRun { kind, address, limbs } => (kind, address, true, code.run(*kind, *limbs)),
            Step::Probe { kind, address } => (kind, address, true, &[][..]),
            _ => return Ok(false),
        };
        let ((space, access), address) = (code.accesses[*kind as usize], self.state.slots[*address as usize]);
        let is_reached = |it: &Device| it.area.space == space && it.area.meets(address, access.maus.into());
        let Some(index) = self.host.devices.all.iter().position(is_reached) else { return Ok(false) };
        self.host.devices.all[index].check(is_store, address, access)?;
        if slots.is_empty() {
            return Ok(true);
        }
        let (devices, executed) = (&mut self.host.devices, self.state.cycle - self.host.waited);
        if executed.abs_diff(std::mem::replace(&mut devices.latest, executed)) < BUSY_GAP {
            devices.busy_until = executed + BUSY_GAP;
        }

        let (geometry, part) =
            (self.memories[space].geometry, Access { maus: access.maus / slots.len() as u32, ..access });
        let mut transfer = Transfer { space, address, is_store, maus: Vec::new(), waits: 0 };
        for (address, &slot) in (address..).step_by(part.maus as usize).zip(slots) {
            let stored = is_store.then(|| self.state.slots[slot as usize]);
            let Exchange { value, waits, .. } = match self.exchange(index, address, part, stored) {
                Ok(exchange) => exchange,
                Err(cause) if is_store => {
                    self.host.devices.failure.get_or_insert(cause);
                    self.state.held = Some(self.state.pc);
                    return Ok(true);
                }
                Err(cause) => return Err(cause),
            };
            if !is_store {
                self.state.slots[slot as usize] = value;
            }
            transfer.waits += u64::from(waits);
            if self.host.devices.transfers.is_some() {
                transfer.maus.extend(split(geometry, part, value));
            }
        }
        if transfer.waits > 0 {
            self.state.waits += transfer.waits;
            self.state.held = Some(self.state.pc);
        }
        if let Some(transfers) = &mut self.host.devices.transfers {
            transfers.push(transfer);
        }
        Ok(true)
    }

    fn exchange(&mut self, index: usize, address: u64, access: Access, stored: Option<u64>) -> Result<Exchange, Cause> {
        let (Host { devices, streams_out, .. }, cycle) = (&mut self.host, self.state.cycle);
        let (device, maus, is_store) = (&mut devices.all[index], access.maus, stored.is_some());
        let (geometry, offset) = (self.memories[device.area.space].geometry, address - device.area.address);
        let bits = (maus * u32::from(geometry.mau_bits)).min(64) as u8;
        let (value, shifts) = (stored.unwrap_or(0) & mask(bits), &device.byte_shifts);
        let mut exchange = Exchange { cycle, is_store, offset, maus, bits, value, waits: device.spec.waits };
        let outcome = match &mut device.model {
            Model::Script(script) => script.exchange(&mut exchange),
            Model::Plugin(plugin) => plugin.exchange(&mut exchange),
            Model::Memory(memory) => {
                match stored {
                    Some(value) => self.memories[*memory].write(address, access, value),
                    None => exchange.value = self.memories[*memory].load(address, access)?,
                }
                Ok(())
            }
            Model::Input { bytes, position } => match bytes[*position..].get(..maus as usize * shifts.len()) {
                Some(taken) => {
                    let mau = |at: u64| {
                        let bytes = taken[at as usize * shifts.len()..].iter().zip(shifts);
                        bytes.map(|(&byte, shift)| u64::from(byte) << shift).sum::<u64>() & mask(geometry.mau_bits)
                    };
                    exchange.value = geometry.parts(access).fold(0, |value, (at, shift)| value | mau(at) << shift);
                    *position += taken.len();
                    Ok(())
                }
                None => Err(format!("the file has run out, after {position} of its {} bytes", bytes.len())),
            },
            Model::Output(output) => {
                let maus = split(geometry, access, value).into_iter();
                streams_out[*output].add(cycle, maus.flat_map(|mau| shifts.iter().map(move |by| (mau >> by) as u8)));
                Ok(())
            }
        };
        outcome.map_err(|why| device.refusal(is_store, address, maus, why))?;
        exchange.value &= mask(bits);
        if let Some(log) = device.log {
            let (verb, Exchange { value, waits, .. }) = (if is_store { "write" } else { "read" }, exchange);
            streams_out[log].add(cycle, format!("{cycle},{verb},{address:#x},{maus},{value:#x},{waits}\n").bytes());
        }
        Ok(exchange)
    }
}
