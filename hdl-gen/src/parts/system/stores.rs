//! A memory has one write port, which is what block RAM offers everywhere, so the stores of one cycle take turns.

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
    pub fn in_bank(self, bank: u32) -> Bits<'m> {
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

/// Makes one store of several, and says whether any will be waiting in the next cycle. Of those in one cycle the first
/// is done at once, and the others wait in registers, in order, while the core stalls.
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
    let (mut waiting, mut will_wait) = (Vec::new(), never);
    for (place, store) in fresh.iter().enumerate().skip(1) {
        let waits = module.signal("store_waits", 1);
        let next = (store.enable & any(&fresh[..place])) | (waits & any(&waiting));
        module.load(waits, next, module.bit(true), reset);
        will_wait = will_wait | next;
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
    (Some(store), will_wait)
}
