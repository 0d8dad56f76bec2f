//! The behaviour of sampler.opp. Build it with `tram op build-plugin sampler.rs`.

mod tram_behaviour;

use std::collections::VecDeque;

use tram_behaviour::{Host, Unit};

const CYCLES_PER_SAMPLE: u64 = 4;
const QUEUE_LENGTH: usize = 16;

struct Sampler {
    level: u8,
    queue: VecDeque<u8>,
}

impl Sampler {
    fn count(&mut self, _host: &Host, _trigger: [u64; 1]) -> [u64; 1] {
        [self.queue.len() as u64]
    }

    fn read(&mut self, host: &Host, _trigger: [u64; 1]) -> [u64; 1] {
        let sample = self.queue.pop_front();
        if sample.is_none() {
            host.fail("no sample is waiting; ask SAMPLE_COUNT first");
        }
        [sample.unwrap_or(0).into()]
    }

    fn store(&mut self, host: &Host, [start]: [u64; 1]) -> [u64; 1] {
        let count = self.queue.len() as u64;
        for (address, sample) in (start..).zip(self.queue.drain(..)) {
            host.store(address, 1, false, sample.into());
        }
        [count]
    }
}

impl Unit for Sampler {
    const CLOCKED: bool = true;

    fn new(_unit_name: &str) -> Self {
        Self { level: 0, queue: VecDeque::new() }
    }

    fn clock(&mut self, host: &Host) {
        if host.cycle().is_multiple_of(CYCLES_PER_SAMPLE) {
            if self.queue.len() == QUEUE_LENGTH {
                self.queue.pop_front();
            }
            self.level = self.level.wrapping_add(1);
            self.queue.push_back(self.level);
        }
    }

    fn save(&self) -> Vec<u8> {
        [self.level].into_iter().chain(self.queue.iter().copied()).collect()
    }

    fn restore(&mut self, snapshot: &[u8]) {
        self.level = snapshot[0];
        self.queue = snapshot[1..].iter().copied().collect();
    }
}

tram_behaviour::export!(
    Sampler,
    [
        (c"SAMPLE_COUNT", 1, 1, Sampler::count),
        (c"SAMPLE_READ", 1, 1, Sampler::read),
        (c"SAMPLE_STORE", 1, 1, Sampler::store),
    ]
);
