//! Chooses the machines of the next round.
//!
//! Each draws a price for area, takes a machine of the front that is good at that price, and
//! edits it: mostly to grow where area is cheap, and to shrink where it is dear. The draws spread over the whole front.

use fastrand::Rng;

use super::Search;
use super::edits::{Edit, Editor, runs_c};
use crate::evaluate::Proposal;
use crate::report::front;

const CHEAPEST_AREA: f64 = 0.03;
const DEAREST_AREA: f64 = 4.0;
/// Lets a machine that is a few per cent worse at the drawn price win too.
const NOISE: f64 = 0.06;
const PER_CORE: usize = 4;
/// How many edits may come to nothing for each machine of a round.
const ATTEMPTS: usize = 20;

impl Search<'_> {
    /// Empty if no new machine is within reach.
    pub(super) fn next_round(&self) -> Vec<Proposal> {
        let size = self.options.round.unwrap_or(PER_CORE * self.archive.width).max(1);
        let mut random = Rng::with_seed(Rng::with_seed(self.options.seed).u64(..) ^ self.archive.entries.len() as u64);
        let mut parents = front(&self.archive, self.options);
        if parents.is_empty() {
            parents.extend(self.archive.passed().min_by_key(|(_, figures, _)| figures.luts).map(|it| it.0));
        }
        let mut round: Vec<Proposal> = Vec::new();
        for _ in 0..ATTEMPTS.saturating_mul(size.max(PER_CORE)) {
            if round.len() == size || self.archive.is_stopped() {
                break;
            }
            let is_new = |proposal: &Proposal| {
                round.iter().all(|other| other.machine != proposal.machine)
                    && self.archive.find(&proposal.machine).is_none()
            };
            let proposal = self.propose(&parents, &mut random).filter(is_new);
            round.extend(proposal.filter(|proposal| runs_c(&proposal.machine, &self.archive.opset)));
        }
        // Half a round would make what follows depend on when the search was stopped.
        if self.archive.is_stopped() { Vec::new() } else { round }
    }

    fn propose(&self, parents: &[usize], random: &mut Rng) -> Option<Proposal> {
        let area_weight = CHEAPEST_AREA * (DEAREST_AREA / CHEAPEST_AREA).powf(random.f64());
        let scored = parents.iter().filter_map(|&parent| {
            let (figures, usage) = self.archive.entries[parent].passed()?;
            let noise = NOISE * (1.0 + area_weight) * random.f64();
            Some((figures.score(area_weight) + noise, parent, figures, usage))
        });
        let (_, parent, figures, usage) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let is_too_large = self.options.max_luts.is_some_and(|most| figures.luts > most);
        let growth = if is_too_large { 0.0 } else { (0.3 / (0.3 + area_weight)).clamp(0.2, 0.75) };
        let mut editor = Editor {
            machine: self.archive.entries[parent].proposal.machine.clone(),
            opset: &self.archive.opset,
            usage,
            cycles: figures.cycles.max(1),
            standard: &self.standard,
            custom: &self.custom,
            limits: self.options.limits.unwrap_or_default(),
            random,
        };
        // Savings come first: they go by the parent's run, in which a new part would seem idle.
        let count = 1 + editor.random.usize(..3);
        let grown = (0..count).filter(|_| editor.random.f64() < growth).count();
        let mut changes = Vec::new();
        for step in 0..count {
            let edits = if step < count - grown { editor.shrinking() } else { editor.growing() };
            changes.extend(draw(&edits, editor.random)?(&mut editor));
        }
        let is_wanted = !changes.is_empty() && (is_too_large || self.is_affordable(&editor.machine));
        is_wanted.then(|| Proposal { machine: editor.machine, parent: Some(parent), change: changes.join(", ") })
    }
}

fn draw<'a>(edits: &[(f64, Edit<'a>)], random: &mut Rng) -> Option<Edit<'a>> {
    let mut left = random.f64() * edits.iter().map(|(chance, _)| chance).sum::<f64>();
    let reaches = |(chance, _): &&(f64, Edit)| {
        left -= chance;
        left <= 0.0
    };
    edits.iter().find(reaches).map(|&(_, edit)| edit)
}
