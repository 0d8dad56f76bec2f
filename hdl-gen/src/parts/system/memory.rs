//! The system's memories. Each has one write port, which is what block RAM offers everywhere.

use super::map::Region;
use super::{HOST_BITS, Host};
use crate::netlist::Bits;
use crate::rtl::ModuleBuilder;

/// The word that a port reaches.
#[derive(Clone, Copy)]
pub(super) struct Place<'m> {
    pub address: Bits<'m>,
    /// The address of the following word, and the banks that take that.
    pub wrap: Option<(Bits<'m>, Bits<'m>)>,
}

impl<'m> Place<'m> {
    fn in_bank(self, bank: u32) -> Bits<'m> {
        self.wrap.map_or(self.address, |(next, mask)| mask.bit(bank).mux(next, self.address).named("bank_address"))
    }
}

/// A request to write some lanes of a word.
#[derive(Clone, Copy)]
pub(super) struct Store<'m> {
    pub enable: Bits<'m>,
    pub place: Place<'m>,
    pub mask: Bits<'m>,
    pub data: Bits<'m>,
}

/// A request to read a word, and the signal that gets it.
pub(super) struct Load<'m> {
    pub enable: Bits<'m>,
    pub place: Place<'m>,
    pub data: Bits<'m>,
}

/// Makes one store of several, and says whether any is waiting. Of those in one cycle the first is done at once, and
/// the others wait in registers, in order, while the core stalls.
pub(super) fn in_turn<'m>(
    module: &'m ModuleBuilder,
    stores: &[Store<'m>],
    reset: Bits<'m>,
) -> (Option<Store<'m>>, Bits<'m>) {
    let never = module.bit(false);
    if stores.len() <= 1 {
        return (stores.first().copied(), never);
    }
    let any = |stores: &[Store<'m>]| module.any_of(stores.iter().map(|store| store.enable));
    let fresh: Vec<_> =
        stores.iter().map(|&store| Store { enable: store.enable & store.mask.any(), ..store }).collect();
    let mut waiting = Vec::new();
    for (place, store) in fresh.iter().enumerate().skip(1) {
        let waits = module.signal("store_waits", 1);
        module.load(waits, (store.enable & any(&fresh[..place])) | (waits & any(&waiting)), module.bit(true), reset);
        let keep = |name, value| module.register(name, value, store.enable, never);
        let (address, mask) = (keep("waiting_address", store.place.address), keep("waiting_mask", store.mask));
        let wrap = store.place.wrap.map(|(next, mask)| (keep("waiting_next", next), keep("waiting_wrap", mask)));
        waiting.push(Store {
            enable: waits,
            place: Place { address, wrap },
            mask,
            data: keep("waiting_data", store.data),
        });
    }
    let queue = [&fresh[..], &waiting].concat();
    let first = |part: fn(&Store<'m>) -> Bits<'m>| {
        module.last_of(&queue.iter().rev().map(|it| (it.enable, part(it))).collect::<Vec<_>>())
    };
    let store = Store {
        enable: any(&queue),
        place: Place {
            address: first(|it| it.place.address),
            wrap: stores.iter().any(|it| it.place.wrap.is_some()).then(|| {
                let next = first(|it| it.place.wrap.map_or(it.place.address, |wrap| wrap.0));
                (next, first(|it| it.place.wrap.map_or(it.mask.like(0), |wrap| wrap.1)))
            }),
        },
        mask: first(|it| it.mask),
        data: first(|it| it.data),
    };
    (Some(store), any(&waiting))
}

impl<'m> Host<'m> {
    /// Builds a memory, and returns the piece of a word that the host has read. The host shares the first load's port.
    pub(super) fn memory(&self, region: &Region, loads: &[Load<'m>], store: Option<Store<'m>>) -> Bits<'m> {
        let (Self { module, busy, .. }, name) = (*self, &region.name);
        let bank_bits = region.width / region.banks;
        let bank_name = |bank| if region.banks == 1 { name.clone() } else { format!("{name}_bank_{bank}") };
        let banks: Vec<_> = (0..region.banks)
            .map(|bank| module.memory(bank_name(bank), bank_bits, region.address_bits, true))
            .collect();
        let own = self.address.slice(region.piece_bits(), region.address_bits);
        let piece = if region.piece_bits() == 0 { module.bit(false) } else { self.address.resize(region.piece_bits()) };
        let shared = |Place { address, wrap }| Place {
            address: busy.mux(address, own).named(format!("{name}_address")),
            wrap: wrap
                .map(|(next, mask): (Bits<'m>, Bits<'m>)| (next, mask.masked(busy).named(format!("{name}_wraps")))),
        };
        let own = Place { address: own, wrap: None };
        let written = store.map(|store| store.place).or(loads.first().map(|load| load.place)).map_or(own, shared);
        let host_writes = (self.writes & self.is_in(region) & !busy).named(format!("host_writes_{name}"));

        // A write covers what lies in one lane of the core's and in one byte of the host's.
        let lane_bits = store.map_or(bank_bits, |store| region.width / store.mask.width);
        let mut low = 0;
        while low < region.width {
            let end = (low + 1).next_multiple_of(8).min((low + 1).next_multiple_of(lane_bits));
            let is_addressed = piece.equals(piece.like((low / HOST_BITS).into()));
            let writes_piece = (host_writes & is_addressed).named(format!("host_writes_{name}_{}", low / HOST_BITS));
            let mut enable = writes_piece & self.select.bit(low % HOST_BITS / 8);
            let mut data = self.data.slice(low % HOST_BITS, end - low);
            if let Some(store) = store {
                enable = enable | (store.enable.named(format!("core_uses_{name}")) & store.mask.bit(low / lane_bits));
                data = busy.mux(store.data.slice(low, end - low), data).named(format!("{name}_written_{low}"));
            }
            let bank = low / bank_bits;
            module.write(banks[bank as usize], enable, written.in_bank(bank), low % bank_bits, data);
            low = end;
        }

        let never = module.bit(false);
        let read = |place: Place<'m>, enable: Bits<'m>| {
            let part = |bank: u32| {
                let word = module.word(banks[bank as usize], place.in_bank(bank));
                module.register(format!("{}_word", bank_name(bank)), word, enable, never)
            };
            module.concatenate(&(0..region.banks).rev().map(part).collect::<Vec<_>>())
        };
        let word = match loads.split_first() {
            None => read(own, module.bit(true)),
            Some((first, others)) => {
                others.iter().for_each(|load| module.assign(load.data, read(load.place, load.enable)));
                let word = read(shared(first.place), first.enable | !busy);
                module.assign(first.data, word);
                word
            }
        };
        let pieces =
            (0..1 << region.piece_bits()).map(|piece| word.shift_right_by(piece * HOST_BITS).resize(HOST_BITS));
        piece.pick(&pieces.collect::<Vec<_>>())
    }
}
