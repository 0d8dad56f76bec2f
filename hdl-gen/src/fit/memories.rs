//! Whether the memories fit a device's block RAM, and sizes with which they would.

use tram_adf::{Machine, MemorySize};
use tram_osal::Opset;
use tram_program::Program;
use tram_support::{Diagnostic, grouped};

use crate::parts::{Generator, Region};
use crate::{Additions, Device, Processor};

/// The addresses that a memory keeps if there is room, though the program needs fewer. More would slow the clock.
const USUAL_DATA: u64 = 32 << 10;
const USUAL_CODE: u64 = 2 << 10;

/// The least that is left for a program's stack and heap, and for any memory.
const LEAST: u64 = 512;

fn bits(region: &Region) -> u64 {
    u64::from(region.width) << region.address_bits
}

/// The least that the memories take.
fn blocks(regions: &[Region], device: Device) -> u64 {
    regions.iter().map(|it| bits(it).div_ceil(device.block_bits) << u8::from(it.has_copy)).sum()
}

/// Refuses memories that plainly cannot fit, on which synthesis would spend hours.
pub(crate) fn check_memories(generator: &Generator, device: Device) -> Result<(), Diagnostic> {
    let regions = generator.regions();
    if blocks(&regions, device) <= device.block_rams {
        return Ok(());
    }
    let spaces = regions.iter().filter_map(|region| Some((&generator.machine.spaces[region.space?].name, region)));
    let kibibytes = |bits: u64| grouped(bits.div_ceil(8192));
    let size = |(name, it): (_, &Region)| {
        format!("{name} takes {}{} KiB", if it.has_copy { "twice " } else { "" }, kibibytes(bits(it)))
    };
    let sizes: Vec<_> = spaces.clone().map(size).collect();
    // The bound is no count to show: the estimate has the blocks, with the bits that they waste.
    let message = format!(
        "block RAM is short: the {} blocks of {device} hold {} KiB, and {}",
        device.block_rams,
        kibibytes(device.block_rams * device.block_bits),
        sizes.join(", ")
    );
    let options: Vec<_> = spaces.map(|(name, _)| format!("--memory {name}=SIZE")).collect();
    let copies =
        if regions.iter().any(|it| it.has_copy) { ". Data counts twice, unless you give --no-restore" } else { "" };
    Err(Diagnostic::error("hdl-fit", message)
        .with_remedy(format!("shrink them with {}{copies}", options.join(" and "))))
}

/// Sizes of the address spaces that fit the device, and hold the program if there is one. It must then be compiled
/// again, since its stack lies at the top of the data. A space that takes no block RAM keeps its size.
pub fn fitting_memories(
    machine: &Machine,
    opset: &Opset,
    additions: Additions,
    device: Device,
    program: Option<&Program>,
) -> Option<Vec<MemorySize>> {
    let regions = |machine: &Machine| Generator::new(&Processor::plan(machine, opset, additions, &|_| true)).regions();
    let (on_chip, code) = (regions(machine), machine.instruction_space());
    let (mut machine, mut least) = (machine.clone(), Vec::new());
    for (id, space) in machine.spaces.iter_mut_enumerated() {
        let (used, usual) = if code == Some(id) {
            (program.map_or(0, |it| it.instructions.len() as u64 + 1).max(LEAST), USUAL_CODE)
        } else {
            let ends =
                program.iter().flat_map(|it| &it.data).filter(|it| it.space == id).map(|it| it.address + it.size);
            (ends.max().unwrap_or(0).saturating_sub(space.min_address) + LEAST, USUAL_DATA)
        };
        let needed = used.checked_next_power_of_two()?;
        if on_chip.iter().any(|region| region.space == Some(id)) {
            space.max_address = space.max_address.min(space.min_address.saturating_add(needed.max(usual) - 1));
        }
        least.push(needed);
    }
    let size = |space: &tram_adf::AddressSpace| (space.max_address - space.min_address).saturating_add(1);
    loop {
        let regions = regions(&machine);
        // Blocks are not filled to their last bit, and an iCE40 keeps registers in some.
        if 8 * blocks(&regions, device) <= 7 * device.block_rams {
            let spaces = on_chip.iter().filter_map(|region| Some(&machine.spaces[region.space?]));
            return Some(spaces.map(|it| MemorySize { space: it.name.clone(), size: size(it) }).collect());
        }
        let spaces =
            regions.iter().filter_map(|region| Some((bits(region) << u8::from(region.has_copy), region.space?)));
        let (_, largest) = spaces.filter(|&(_, id)| size(&machine.spaces[id]) > least[id.index()]).max()?;
        let space = &mut machine.spaces[largest];
        space.max_address = space.min_address + size(space).next_power_of_two() / 2 - 1;
    }
}
