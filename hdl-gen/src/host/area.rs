//! A stretch of a data space, as the host's words hold it.

use tram_sim::Area;
use tram_support::Diagnostic;

use crate::parts::Generator;
use crate::{HostImage, Processor};

/// Where the host finds an [`Area`].
#[derive(Clone, Debug)]
pub struct HostArea {
    /// The byte address of the first word that has a part of it.
    pub address: u32,
    /// The words from there to the last.
    pub words: usize,
    /// The first bit of each addressable unit, counted from that word.
    places: Vec<usize>,
    unit_bits: usize,
    is_little_endian: bool,
}

impl Processor<'_> {
    /// Fails unless the area lies in a memory of the system.
    pub fn host_area(&self, Area { space, address, size }: Area) -> Result<HostArea, Diagnostic> {
        let region = Generator::new(self).regions().into_iter().find(|region| region.space == Some(space));
        let shape = self.memories().find(|&(id, _)| id == space).map(|(_, shape)| shape);
        let addresses = address..address.saturating_add(size);
        let is_inside = !addresses.clone().any(|address| self.is_behind_master(space, address));
        let Some((region, shape)) = region.zip(shape).filter(|_| is_inside) else {
            let message = format!("tram_system has no memory at {address:#x} of {}", self.machine.spaces[space].name);
            return Err(Diagnostic::error("memory-area", message));
        };
        let (lanes, unit_bits) = (u64::from(shape.lanes), shape.mau_bits as usize);
        let place = |address| region.word(address / lanes) as usize * 8 + (address % lanes) as usize * unit_bits;
        let places: Vec<_> = addresses.map(place).collect();
        let first = places.iter().min().map_or(0, |bit| bit / 32);
        let end = places.iter().max().map_or(0, |bit| (bit + unit_bits).div_ceil(32));
        Ok(HostArea {
            address: 4 * first as u32,
            words: end - first,
            places: places.iter().map(|bit| bit - 32 * first).collect(),
            unit_bits,
            is_little_endian: self.machine.little_endian,
        })
    }
}

impl HostArea {
    /// The area as a file, like [the simulator's](tram_sim::Simulator::dump), from the words that were read there.
    pub fn contents(&self, words: &[u32]) -> Vec<u8> {
        let bit = |place: usize| words[place / 32] >> (place % 32) & 1;
        let unit = |&low: &usize| {
            let value = (0..self.unit_bits).map(|at| bit(low + at) << at).sum::<u32>();
            let mut bytes = value.to_le_bytes()[..self.unit_bits.div_ceil(8)].to_vec();
            if !self.is_little_endian {
                bytes.reverse();
            }
            bytes
        };
        self.places.iter().flat_map(unit).collect()
    }

    /// Has the image put these addressable units into the area.
    pub fn fill(&self, image: &mut HostImage, units: impl IntoIterator<Item = u32>) {
        let written = image.words();
        let old = (self.address..).step_by(4).take(self.words).map(|at| written.get(&at).copied().unwrap_or(0));
        let mut words: Vec<_> = old.collect();
        for (low, unit) in self.places.iter().zip(units) {
            for at in 0..self.unit_bits {
                let (word, place) = (&mut words[(low + at) / 32], (low + at) % 32);
                *word = *word & !(1 << place) | (unit >> at & 1) << place;
            }
        }
        // The last write is the one that lets the program start.
        image.writes.insert(image.writes.len() - 1, (self.address, words));
    }
}
