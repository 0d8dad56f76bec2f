//! Devices: models on ranges of addresses, which may lie inside an address space or beyond it.
//!
//! Only the interpreter's plain steps know them. In a space that has devices, accesses are not packed, and a compiled
//! block that touches one gives up. Other spaces, and programs without devices, run as they would anyway.

mod access;
mod attach;
mod plugin;
mod script;
mod spec;

use tram_adf::SpaceId;

use crate::{Area, Cause};
pub use access::Transfer;
use plugin::Plugin;
pub use plugin::{build_device, write_example_device};
use script::Script;
pub use spec::{DeviceKind, DeviceSpec};

#[derive(Default)]
pub(crate) struct Devices {
    all: Vec<Device>,
    /// Why a store of this cycle has failed. Stores come when a cycle can no longer fail, so it is told afterwards.
    pub failure: Option<Cause>,
    /// The cycle of the last access, counted here and below without wait states.
    latest: u64,
    /// Until this cycle, accesses are so frequent that compiled code would mostly give up.
    pub busy_until: u64,
    /// Kept only for a co-simulation.
    transfers: Option<Vec<Transfer>>,
}

struct Device {
    spec: DeviceSpec,
    area: Area,
    model: Model,
    /// Where each byte of a MAU in a file lies in its value.
    byte_shifts: Vec<u32>,
    /// One of the host's outputs.
    log: Option<usize>,
}

enum Model {
    /// A further one of the memories, so the debugger takes it back as it does those.
    Memory(SpaceId),
    Script(Script),
    Input {
        bytes: Vec<u8>,
        position: usize,
    },
    /// One of the host's outputs.
    Output(usize),
    Plugin(Plugin),
}

/// An access of at most 64 bits. A model gives a load its value, and may change the wait states.
#[derive(Clone, Copy)]
struct Exchange {
    cycle: u64,
    is_store: bool,
    offset: u64,
    maus: u32,
    bits: u8,
    value: u64,
    waits: u32,
}

/// For each device, its positions.
#[derive(Clone)]
pub(crate) struct DevicesSnapshot(Vec<Vec<(usize, u64)>>);

impl Devices {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The memory that holds the address, if a file stands there.
    pub fn memory_at(&self, space: SpaceId, address: u64) -> Option<SpaceId> {
        let device = self.all.iter().find(|it| it.area.space == space && it.area.addresses().contains(&address))?;
        if let Model::Memory(memory) = device.model { Some(memory) } else { None }
    }

    pub fn save(&self) -> DevicesSnapshot {
        let positions = |device: &Device| match &device.model {
            Model::Script(script) => script.positions(),
            Model::Input { position, .. } => vec![(*position, 0)],
            Model::Plugin(plugin) => vec![(plugin.replay.position(), 0)],
            Model::Memory(_) | Model::Output(_) => Vec::new(),
        };
        DevicesSnapshot(self.all.iter().map(positions).collect())
    }

    pub fn restore(&mut self, snapshot: &DevicesSnapshot) {
        self.failure = None;
        for (device, positions) in self.all.iter_mut().zip(&snapshot.0) {
            match &mut device.model {
                Model::Script(script) => script.rewind(positions),
                Model::Input { position, .. } => *position = positions[0].0,
                Model::Plugin(plugin) => plugin.replay.rewind(positions[0].0),
                Model::Memory(_) | Model::Output(_) => {}
            }
        }
    }

    pub fn forget_future(&mut self) {
        for device in &mut self.all {
            if let Model::Plugin(plugin) = &mut device.model {
                plugin.forget_future();
            }
        }
    }
}
