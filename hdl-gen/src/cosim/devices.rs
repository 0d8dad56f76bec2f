//! Lets the hardware use the simulator's devices.
//!
//! A model runs once, in the simulator, which is never behind the hardware. The testbench asks about each access near a
//! device. That must be one that the simulator made in the cycle of its trigger: a store is compared, and a load is
//! handed the same values. Either stalls the core for the same wait states.

use std::collections::{BTreeMap, VecDeque};

use tram_adf::SpaceId;
use tram_osal::{limb_field, parse_limbs};
use tram_program::encoding::Word;
use tram_sim::{Area, Simulator, Transfer};
use tram_support::Diagnostic;

use super::{CosimError, Difference};
use crate::Language;

/// An access reaches its memory at most this many cycles after its trigger.
const LATEST_STAGE: usize = 1;

/// The simulator's accesses to devices in its last cycles.
pub(super) struct Ledger {
    areas: Vec<Area>,
    language: Language,
    /// The last cycle that was no wait state.
    cycle: u64,
    /// The latest cycle first.
    cycles: VecDeque<Vec<Expected>>,
}

struct Expected {
    cycle: u64,
    transfer: Transfer,
    /// Which of its MAUs the hardware has yet to load or store.
    is_open: Vec<bool>,
}

/// One port's access, as the testbench prints it.
struct Query {
    space: SpaceId,
    stage: usize,
    address_bits: u32,
    mau_bits: u32,
    /// The address of each lane, and what is stored there.
    lanes: Vec<(u64, Option<u32>)>,
}

impl Query {
    /// The fields are in decimal `space stage address_bits lanes`, and in hexadecimal `word next_word wrap mask data`.
    /// None if any is undefined.
    fn parse(text: &str, simulator: &Simulator) -> Option<Self> {
        let [space, stage, address_bits, lanes, word, next, wrap, mask, data] =
            text.split_whitespace().collect::<Vec<_>>().try_into().ok()?;
        let (space, lanes): (usize, u32) = (space.parse().ok()?, lanes.parse().ok()?);
        let (space, mau_bits) = (SpaceId::new(space), simulator.machine().spaces.raw.get(space)?.width);
        let mask = parse_limbs(mask, lanes)?;
        let (wrap, is_store) = (parse_limbs(wrap, lanes)?, mask.iter().any(|&limb| limb != 0));
        let data = if is_store { parse_limbs(data, lanes * mau_bits)? } else { Default::default() };
        let lane = |lane: u32| {
            let word = u64::from_str_radix(if limb_field(&wrap, lane, 1) != 0 { next } else { word }, 16).ok()?;
            let stored = (limb_field(&mask, lane, 1) != 0).then(|| limb_field(&data, lane * mau_bits, mau_bits) as u32);
            Some((word * u64::from(lanes) + u64::from(lane), stored))
        };
        let (stage, address_bits) = (stage.parse().ok()?, address_bits.parse().ok()?);
        Some(Self { space, stage, address_bits, mau_bits, lanes: (0..lanes).map(lane).collect::<Option<_>>()? })
    }
}

impl Expected {
    /// Where the address lies in it, if it is of this kind.
    fn place(&self, space: SpaceId, is_store: bool, address: u64) -> Option<usize> {
        let place = usize::try_from(address.checked_sub(self.transfer.address)?).ok()?;
        ((space, is_store) == (self.transfer.space, self.transfer.is_store) && place < self.is_open.len())
            .then_some(place)
    }
}

impl Ledger {
    pub fn new(simulator: &mut Simulator, language: Language) -> Self {
        simulator.take_transfers();
        Self { areas: simulator.device_areas().collect(), language, cycle: 0, cycles: VecDeque::new() }
    }

    fn differ(&self, cycle: u64, subject: String, hardware: String, simulator: String) -> CosimError {
        CosimError::Differs(Difference { cycle, subject, hardware, simulator, language: self.language })
    }

    /// Notes the accesses of the cycle that has just run. By now the hardware must have made the oldest ones.
    pub fn advance(&mut self, cycle: u64, simulator: &mut Simulator) -> Result<(), CosimError> {
        if self.areas.is_empty() {
            return Ok(());
        }
        self.cycle = cycle;
        let expect = |transfer: Transfer| Expected { cycle, is_open: vec![true; transfer.maus.len()], transfer };
        self.cycles.push_front(simulator.take_transfers().into_iter().map(expect).collect());
        let overdue: Vec<_> = self.cycles.drain(self.cycles.len().min(LATEST_STAGE + 1)..).flatten().collect();
        self.check_made(&overdue)
    }

    /// After the hardware's last cycle.
    pub fn finish(mut self) -> Result<(), CosimError> {
        let last: Vec<_> = self.cycles.drain(..).flatten().collect();
        self.check_made(&last)
    }

    fn check_made(&self, all: &[Expected]) -> Result<(), CosimError> {
        all.iter().find(|it| it.is_open.contains(&true)).map_or(Ok(()), |Expected { cycle, transfer, .. }| {
            let subject = format!("the {} {:#x}", verb(transfer.is_store), transfer.address);
            Err(self.differ(*cycle, subject, "missing".into(), "made".into()))
        })
    }

    /// The line that answers a query: in decimal the wait states, and in hexadecimal the first and the last word that
    /// need be asked about, the lanes that a device gives, and their word.
    pub fn answer(&mut self, text: &str, simulator: &Simulator) -> Result<String, CosimError> {
        let now = self.cycle;
        let Some(Query { space, stage, address_bits, mau_bits, lanes }) = Query::parse(text, simulator) else {
            return Err(self.differ(
                now,
                "an access to memory".into(),
                format!("undefined ({text})"),
                "defined".into(),
            ));
        };
        let areas: Vec<_> = self.areas.iter().filter(|area| area.space == space).map(|it| it.addresses()).collect();
        let width = lanes.len() as u64;
        let first = areas.iter().map(|area| area.start / width).min().unwrap_or(1);
        let last = areas.iter().map(|area| (area.end - 1) / width).max().unwrap_or(0);
        if last >> address_bits != 0 {
            let (name, bits) = (&simulator.machine().spaces[space].name, address_bits + width.ilog2());
            let message = format!("a device lies beyond the {bits} bits that the core has for an address of `{name}`");
            let remedy = "move the device, or generate the design with --master for its range";
            return Err(Diagnostic::error("hdl-cosim", message).with_remedy(remedy).into());
        }

        let is_store = lanes.iter().any(|lane| lane.1.is_some());
        let is_device = |address: &u64| areas.iter().any(|area| area.contains(address));
        let used = (0..).zip(&lanes).filter(|(_, lane)| lane.1.is_some() == is_store && is_device(&lane.0));
        let used: BTreeMap<u64, (u32, Option<u32>)> = used.map(|(lane, it)| (it.0, (lane, it.1))).collect();
        // The hardware runs a cycle more than the simulator, to finish the accesses of the last one.
        let (mut nothing, is_over) = (Vec::new(), simulator.is_finished());
        if is_over {
            self.cycles = [self.cycles.drain(..).rev().flatten().collect()].into();
        }
        let expected = self.cycles.get_mut(if is_over { 0 } else { stage }).unwrap_or(&mut nothing);
        let places = |it: &Expected| -> Vec<_> {
            used.iter().filter_map(|(&address, &lane)| Some((it.place(space, is_store, address)?, lane))).collect()
        };
        let is_known = expected.iter().any(|it| !places(it).is_empty());
        let (mut waits, mut given, mut word) = (0, Word::zero(width as u32), Word::zero(width as u32 * mau_bits));
        let (mut matched, mut wrong) = (0, None);
        if let Some(it) = expected.iter_mut().find(|it| places(it).iter().any(|&(place, _)| it.is_open[place])) {
            waits = std::mem::take(&mut it.transfer.waits);
            for (place, (lane, stored)) in places(it) {
                let mau = it.transfer.maus[place];
                (it.is_open[place], matched) = (false, matched + 1);
                given.set(lane, 1, 1);
                word.set(lane * mau_bits, mau_bits, mau.into());
                let address = it.transfer.address + place as u64;
                wrong = wrong.or(stored.filter(|&stored| stored != mau).map(|stored| (it.cycle, address, stored, mau)));
            }
        }
        if let Some((cycle, address, stored, mau)) = wrong {
            let subject = format!("what is stored to {address:#x}");
            return Err(self.differ(cycle, subject, format!("{stored:#x}"), format!("{mau:#x}")));
        }
        // A load takes a whole word, so it is a device's for certain only if all of that is.
        let is_stray = if is_store { matched < used.len() } else { used.len() == lanes.len() && !is_known };
        if let Some(address) = used.keys().next().filter(|_| is_stray && !is_over) {
            return Err(self.differ(now, format!("a {} {address:#x}", verb(is_store)), "made".into(), "not".into()));
        }
        Ok(format!("{waits} {first:08X} {last:08X} {given:X} {word:X}"))
    }
}

fn verb(is_store: bool) -> &'static str {
    if is_store { "store to" } else { "load from" }
}
