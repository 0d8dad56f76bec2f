//! A block RAM that the core and the host share. The host's side has 32 bits, however wide a word is.

use super::map::Region;
use super::stores::{Place, Store};
use super::{HOST_BITS, System};
use crate::netlist::Bits;

/// A request to read a word.
#[derive(Clone, Copy)]
pub(super) struct Load<'m> {
    pub enable: Bits<'m>,
    pub place: Place<'m>,
}

/// What the system does with a memory while the core does not have it. It reads in each of those cycles.
#[derive(Clone, Copy)]
pub(super) struct Borrower<'m> {
    pub has_it: Bits<'m>,
    pub place: Place<'m>,
    /// Whether it writes, which piece of the word, and which bytes of that.
    pub writes: Bits<'m>,
    pub piece: Bits<'m>,
    pub select: Bits<'m>,
    pub data: Bits<'m>,
}

impl<'m> System<'m> {
    /// Builds a memory, and returns each load's word. The borrower shares the first load's port, or gets the only one.
    pub(super) fn ram(
        &self,
        region: &Region,
        loads: &[Load<'m>],
        store: Option<Store<'m>>,
        borrower: Borrower<'m>,
    ) -> Vec<Bits<'m>> {
        let (module, name, Borrower { has_it, place: own, piece, .. }) = (self.module, &region.name, borrower);
        let bank_bits = region.width / region.banks;
        let banks: Vec<_> = (0..region.banks)
            .map(|bank| module.memory(region.bank_name(bank), bank_bits, region.address_bits, true))
            .collect();
        let shared = |Place { address, wrap }: Place<'m>| Place {
            address: has_it.mux(own.address, address).named(format!("{name}_address")),
            wrap: wrap.map(|(next, mask)| {
                let (own_next, own_mask) = own.wrap.unwrap_or((next, mask.like(0)));
                (has_it.mux(own_next, next), has_it.mux(own_mask, mask).named(format!("{name}_wraps")))
            }),
        };
        let written = store.map(|store| store.place).or(loads.first().map(|load| load.place)).map_or(own, shared);

        // A write covers what lies in one lane of the core's and in one byte of the host's.
        let lane_bits = store.map_or(bank_bits, |store| store.data.width / store.mask.width);
        let mut low = 0;
        while low < region.width {
            let end = (low + 1).next_multiple_of(8).min((low + 1).next_multiple_of(lane_bits)).min(region.width);
            let is_addressed = piece.equals(piece.like((low / HOST_BITS).into()));
            // Synthesis must see that a write comes with a read, or it builds the read's enable from logic.
            let writes =
                (borrower.writes & has_it & is_addressed).named(format!("host_writes_{name}_{}", low / HOST_BITS));
            let mut enable = writes & borrower.select.bit(low % HOST_BITS / 8);
            let mut data = borrower.data.slice(low % HOST_BITS, end - low);
            if let Some(store) = store {
                enable = enable | (store.enable.named(format!("core_uses_{name}")) & store.mask.bit(low / lane_bits));
                data = has_it.mux(data, store.data.slice(low, end - low)).named(format!("{name}_written_{low}"));
            }
            let bank = low / bank_bits;
            module.write(banks[bank as usize], enable, written.in_bank(bank), low % bank_bits, data);
            low = end;
        }

        let read = |place: Place<'m>, enable: Bits<'m>| {
            let part = |bank: u32| {
                let word = module.word(banks[bank as usize], place.in_bank(bank));
                module.register(format!("{}_word", region.bank_name(bank)), word, enable, module.bit(false))
            };
            module.concatenate(&(0..region.banks).rev().map(part).collect::<Vec<_>>())
        };
        let Some((first, others)) = loads.split_first() else { return vec![read(own, has_it)] };
        let others = others.iter().map(|load| read(load.place, load.enable));
        [read(shared(first.place), first.enable | has_it)].into_iter().chain(others).collect()
    }

    /// Builds the copy from which a start restores a memory. It has the host's words, and a single port. Returns the
    /// word that was read at `restored`.
    pub(super) fn initial_copy(
        &self,
        region: &Region,
        (restores, restored): (Bits<'m>, Bits<'m>),
        (writes, written): (Bits<'m>, Bits<'m>),
        [select, data]: [Bits<'m>; 2],
    ) -> Bits<'m> {
        let (module, name, width) = (self.module, region.copy_name(), region.width.min(HOST_BITS));
        let memory = module.memory(&name, width, region.host_bits(), true);
        let address = restores.mux(restored.resize(written.width), written).named(format!("{name}_address"));
        for low in (0..width).step_by(8) {
            let enable = writes & !restores & select.bit(low / 8);
            module.write(memory, enable, address, low, data.slice(low, (width - low).min(8)));
        }
        let word = module.register(format!("{name}_word"), module.word(memory, address), restores, module.bit(false));
        word.resize(HOST_BITS)
    }
}
