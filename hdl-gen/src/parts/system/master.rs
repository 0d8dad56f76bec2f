//! A master port, through which the core reaches some or all addresses of a space.
//!
//! The accesses of one cycle become *transfers* of 32 bits, which run one after another while the core is stalled:
//! first the loads, then the stores, and each from its lowest address up. A transfer covers only the bytes that the
//! program named, so that a load next to a device's register does not read that too.

use tram_adf::{Part, SpaceId};

use super::bus::{Answer, Request};
use super::stores::Place;
use super::{HOST_BITS, System};
use crate::datapath::MemoryShape;
use crate::netlist::{Bits, ones};

/// What the core asks at one of its ports.
#[derive(Clone, Copy)]
pub(super) struct Access<'m> {
    pub enable: Bits<'m>,
    pub place: Place<'m>,
    /// The lanes that belong to the master port.
    pub outside: Bits<'m>,
    pub read_mask: Option<Bits<'m>>,
    /// The signal that gets the word of a load.
    pub loaded: Option<Bits<'m>>,
    /// The mask and the data of a store.
    pub stored: Option<(Bits<'m>, Bits<'m>)>,
}

pub(super) struct Master<'m> {
    /// For each port and lane: whether a loaded value arrives in this cycle, and that value.
    pub arrivals: Vec<Vec<(Bits<'m>, Bits<'m>)>>,
    pub will_wait: Bits<'m>,
    /// A transfer of the program that is running ends with an error.
    pub fails: Bits<'m>,
}

/// A transfer that may be waiting. All of it comes from registers.
struct Transfer<'m> {
    port: usize,
    first_lane: u32,
    /// Whether it is the one on the bus.
    is_current: Bits<'m>,
    /// It counts bytes.
    address: Bits<'m>,
    lanes: Bits<'m>,
    stored: Option<Bits<'m>>,
}

impl<'m> System<'m> {
    /// The lanes of an access that lie in the master port's ranges.
    pub(super) fn outside_lanes(&self, space: SpaceId, shape: MemoryShape, place: Place<'m>) -> Bits<'m> {
        let (module, lanes) = (self.module, u64::from(shape.lanes));
        let is_outside = |address: Bits<'m>, lane: u64| {
            module.any_of(self.generator.processor.master_ranges(space).filter_map(|range| {
                let last = range.end().checked_sub(lane)? / lanes;
                Some(is_among(address, range.start().saturating_sub(lane).div_ceil(lanes), last))
            }))
        };
        let lane = |lane: u32| {
            let here = is_outside(place.address, lane.into());
            place.wrap.map_or(here, |(next, mask)| mask.bit(lane).mux(is_outside(next, lane.into()), here))
        };
        module.concatenate(&(0..shape.lanes).rev().map(lane).collect::<Vec<_>>()).named("outside_lanes")
    }

    pub(super) fn master(
        &self,
        space: SpaceId,
        shape: MemoryShape,
        accesses: &[Access<'m>],
        halts: Bits<'m>,
    ) -> Master<'m> {
        let Self { generator, module, reset, .. } = *self;
        let space_name = &generator.machine.spaces[space].name;
        module.section(format!("The master port of {space_name}"));
        let [comes, fails] = ["transfer_ends", "transfer_fails"].map(|name| module.signal(name, 1));
        let answer = Answer { comes, fails, data: module.signal("transferred", HOST_BITS) };
        let (transfers, is_open, will_wait) = self.transfers(shape, accesses, comes);

        let current = |part: &dyn Fn(&Transfer<'m>) -> Option<Bits<'m>>| {
            let cases: Vec<_> = transfers.iter().filter_map(|it| Some((it.is_current, part(it)?))).collect();
            let ((_, last), others) = cases.split_last()?;
            Some(module.choose(others, *last))
        };
        let (address, lanes) =
            current(&|it| Some(it.address)).zip(current(&|it| Some(it.lanes))).expect("it has a port");
        let bytes_in_lane = shape.mau_bits / 8;
        let select: Vec<_> =
            (0..lanes.width * bytes_in_lane).rev().map(|byte| lanes.bit(byte / bytes_in_lane)).collect();
        let (mut select, mut read) = (module.concatenate(&select), answer.data);
        let mut data = current(&|it| it.stored).unwrap_or(module.constant(0, HOST_BITS));
        // A word that is narrower than the bus lies somewhere within the bus's.
        if select.width < HOST_BITS / 8 {
            select = select.resize(HOST_BITS / 8).shift_left(address.resize(2));
            data = module.concatenate(&vec![data; (HOST_BITS / data.width) as usize]);
            read = read.shift_right(address.resize(2).padded(3));
        }
        let writes = module.any_of(transfers.iter().filter(|it| it.stored.is_some()).map(|it| it.is_current));
        let request = Request { is_open, writes, address: address.top(HOST_BITS - 2), select, data };
        let name =
            |protocol: &str, signal: &str| generator.names.of(Part::Space(space), &[protocol, space_name, signal]);
        generator.processor.bus.master(module, reset, name, request, answer);

        let arrival = |port: usize, lane: u32| {
            let (first_lane, place) = (lane - lane % lanes.width, lane % lanes.width);
            let loads =
                transfers.iter().filter(|it| (it.port, it.first_lane) == (port, first_lane) && it.stored.is_none());
            let is_read = module.any_of(loads.map(|it| it.is_current & it.lanes.bit(place)));
            (comes & is_read, read.slice(place * shape.mau_bits, shape.mau_bits))
        };
        let arrivals = (0..accesses.len()).map(|port| (0..shape.lanes).map(|lane| arrival(port, lane)).collect());
        // A transfer cannot be taken back, so it may outlast its program. Then its error is nobody's.
        let is_orphan = module.signal("transfer_is_orphan", 1);
        self.update(is_orphan, (is_orphan | halts) & will_wait);
        Master { arrivals: arrivals.collect(), will_wait, fails: comes & fails & !is_orphan }
    }

    /// All transfers that the accesses can need, in their order. Also says whether any waits now, and in the next cycle.
    fn transfers(
        &self,
        shape: MemoryShape,
        accesses: &[Access<'m>],
        ends: Bits<'m>,
    ) -> (Vec<Transfer<'m>>, Bits<'m>, Bits<'m>) {
        let (module, never) = (self.module, self.module.bit(false));
        let (count, bytes_in_lane) = (shape.lanes.min(HOST_BITS / shape.mau_bits), shape.mau_bits / 8);
        // The word and, for an access that straddles two, the following one; each with the lanes that it has.
        let words = |&Access { enable, place, outside, .. }: &Access<'m>| {
            let kept = |address| module.register("transfer_word", address, enable, never);
            match place.wrap {
                None => vec![(kept(place.address), outside)],
                Some((next, mask)) => vec![(kept(place.address), outside & !mask), (kept(next), outside & mask)],
            }
        };
        let words: Vec<_> = accesses.iter().map(words).collect();
        let ports = || accesses.iter().enumerate();
        let loads = ports().filter_map(|(port, it)| Some((port, it.read_mask?, None)));
        let stores = ports().filter_map(|(port, it)| {
            let (mask, data) = it.stored?;
            Some((port, mask, Some(module.register("transfer_data", data, it.enable, never))))
        });

        let (mut transfers, mut any_waits, mut will_wait) = (Vec::new(), never, never);
        for (port, mask, data) in loads.chain(stores) {
            let enable = accesses[port].enable;
            for &(word, its_lanes) in &words[port] {
                for first_lane in (0..shape.lanes).step_by(count as usize) {
                    let (wanted, waits) =
                        ((mask & its_lanes).slice(first_lane, count), module.signal("transfer_waits", 1));
                    let is_current = (waits & !any_waits).named("transfer_is_current");
                    let next = (enable & wanted.any()) | (waits & !(is_current & ends));
                    self.update(waits, next);
                    (any_waits, will_wait) = (any_waits | waits, will_wait | next);
                    let address = word.padded((shape.lanes * bytes_in_lane).ilog2()).resize(HOST_BITS);
                    transfers.push(Transfer {
                        port,
                        first_lane,
                        is_current,
                        address: address | address.like((first_lane * bytes_in_lane).into()),
                        lanes: module.register("transfer_lanes", wanted, enable, never),
                        stored: data.map(|data| data.slice(first_lane * shape.mau_bits, count * shape.mau_bits)),
                    });
                }
            }
        }
        (transfers, any_waits, will_wait)
    }
}

/// Whether a value is one of `first..=last`. An aligned power of two takes no comparator.
fn is_among(value: Bits, first: u64, last: u64) -> Bits {
    let (first, last) = (u128::from(first), u128::from(last).min(ones(value.width)));
    let Some(count) = last.checked_sub(first).map(|span| span + 1) else { return value.builder().bit(false) };
    if !count.is_power_of_two() || first % count != 0 {
        return !value.less(value.like(first)) & !value.like(last).less(value);
    }
    match value.width - count.ilog2() {
        0 => value.builder().bit(true),
        bits => value.top(bits).equals(value.top(bits).like(first / count)),
    }
}
