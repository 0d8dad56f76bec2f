//! Puts a program into the system's memories, for an FPGA's configuration to load.

use tram_program::encoding::Word;

use crate::HostImage;
use crate::parts::Region;
use crate::parts::system::registers::Register;
use crate::rtl::Module;

/// Gives the memories what the image would write there. Returns its writes to registers, by word address.
pub(super) fn preload(system: &mut Module, regions: &[Region], image: &HostImage) -> Vec<(u32, u32)> {
    let mut written = image.words();
    for region in regions {
        let mut take = |address: u32| written.remove(&address).unwrap_or(0);
        let mut word = |index: u32| {
            let mut word = Word::zero(region.stride * 8);
            for byte in (0..region.stride).step_by(4) {
                word.set(byte * 8, u32::BITS, take(region.start + index * region.stride + byte).into());
            }
            word
        };
        let words: Vec<_> = (0..1 << region.address_bits).map(&mut word).collect();
        // The first start restores a memory that has a copy.
        if region.has_copy {
            let (pieces, width) = (region.stride / 4, region.width.min(u32::BITS));
            let pieces = words.iter().flat_map(|word| (0..pieces).map(move |at| word.slice(at * u32::BITS, width)));
            fill(system, &region.copy_name(), pieces);
            continue;
        }
        let width = region.width / region.banks;
        for bank in 0..region.banks {
            fill(system, &region.bank_name(bank), words.iter().map(|word| word.slice(bank * width, width)));
        }
    }
    written.remove(&Register::COMMAND.offset);
    written.into_iter().map(|(address, word)| (address / 4, word)).collect()
}

fn fill(system: &mut Module, name: &str, words: impl Iterator<Item = Word>) {
    let memory = system.memories.iter_mut().find(|memory| memory.name == name).expect("the region has it");
    memory.contents = (0..).zip(words).collect();
}
