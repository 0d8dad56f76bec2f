//! Finds, by what they compute, the places for an instruction table's compound instructions.
//!
//! A tree pattern matches one spelling, and LLVM's optimiser has its own: it makes `min` and `max` of choices, moves
//! masks past shifts, and narrows types. So before `llc`, each small *cone* of integer instructions, with as many
//! *leaves* as an instruction has inputs, is tried on samples. If the prover agrees, its root becomes an `asm`
//! statement for that instruction. `llc` drops what is then unused.

mod meaning;

use rustc_hash::FxHashMap;
use tram_osal::{Flat, Opset, Samples, mask, signed};

use crate::llvm::{Instruction, Typed, names};
use meaning::{Builder, Step};

/// The cuts that are kept for each instruction, the steps of a cone, and the inputs of an instruction.
const MOST_CUTS: usize = 24;
const MOST_STEPS: usize = 40;
const MOST_LEAVES: usize = 4;
const SAMPLES: usize = 32;
/// What is simpler is left to the patterns, whose results `llc` knows more of.
const LEAST_WORK: u32 = 3;

/// A pure instruction from words to one word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compound {
    /// The text of the `asm` statement that stands for it.
    pub statement: String,
    /// What it computes.
    pub flat: Flat,
    /// How many inputs it has.
    pub inputs: usize,
    /// Its cycles.
    pub latency: u32,
}

/// A module, as `opt -S` prints it, with compound instructions in place of what they compute.
pub fn fuse(module: &str, compounds: &[Compound], opset: &Opset) -> String {
    let compounds: Vec<_> = compounds.iter().filter(|compound| compound.inputs <= MOST_LEAVES).collect();
    let mut matcher = Matcher { compounds: &compounds, opset, trials: FxHashMap::default() };
    let lines: Vec<_> = module.lines().collect();
    let mut edited = FxHashMap::default();
    let mut start = 0;
    for (number, &line) in lines.iter().enumerate() {
        if line.starts_with("define ") {
            start = number + 1;
        } else if line == "}" && start > 0 {
            let replacements = Body::new(&lines[start..number]).cover(&mut matcher);
            edited.extend(replacements.into_iter().map(|(line, text)| (start + line, text)));
            start = 0;
        }
    }
    let line = |(number, line): (usize, &&str)| format!("{}\n", edited.get(&number).map_or(*line, String::as_str));
    lines.iter().enumerate().map(line).collect()
}

/// The leaves of a cone, in order of name.
type Cut<'a> = Vec<Typed<'a>>;

/// One function.
struct Body<'a> {
    /// The instructions that are understood, each with its line.
    steps: Vec<(usize, Step<'a>)>,
    /// The place among those of each name's definition.
    definitions: FxHashMap<&'a str, usize>,
    uses: FxHashMap<&'a str, u32>,
}

/// How an instruction stands for a cone.
#[derive(Clone)]
struct Binding {
    compound: usize,
    /// For each of its inputs, the leaf.
    leaves: Vec<usize>,
    /// Whether narrow leaves are given with their signs.
    is_signed: bool,
}

impl<'a> Body<'a> {
    fn new(lines: &[&'a str]) -> Self {
        let step = |(number, line): (usize, &&'a str)| Some((number, Step::read(Instruction::parse(line)?)?));
        let steps: Vec<_> =
            lines.iter().enumerate().filter(|(_, line)| line.starts_with("  %")).filter_map(step).collect();
        let mut uses = FxHashMap::default();
        // Debug information must have no say in the code.
        for line in lines.iter().filter(|line| line.starts_with("  ") && !line.starts_with("    #dbg_")) {
            names(line).skip(usize::from(line.starts_with("  %"))).for_each(|name| *uses.entry(name).or_default() += 1);
        }
        Self {
            definitions: steps.iter().enumerate().map(|(place, (_, step))| (step.name, place)).collect(),
            steps,
            uses,
        }
    }

    /// The cuts of each step. An operand that is defined further down is a leaf, so there is no cycle.
    fn cuts(&self, most_leaves: usize) -> Vec<Vec<Cut<'a>>> {
        let mut all: Vec<Vec<Cut>> = Vec::new();
        for (_, step) in &self.steps {
            let mut cuts = vec![Cut::new()];
            for operand in step.variables() {
                let deeper = self.definitions.get(operand.text).and_then(|&place| all.get(place));
                let own = vec![operand];
                let choices = || deeper.into_iter().flatten().chain([&own]);
                let union = |cut: &Cut<'a>, other: &Cut<'a>| {
                    let mut union = [&cut[..], other].concat();
                    union.sort_by_key(|leaf| leaf.text);
                    union.dedup();
                    union
                };
                let unions = cuts.iter().flat_map(|cut| choices().map(move |other| union(cut, other)));
                let mut unions: Vec<_> = unions.filter(|cut| cut.len() <= most_leaves).collect();
                // Of those with as many leaves, the ones that reach least far come first.
                let depth =
                    |cut: &Cut| cut.iter().map(|leaf| self.definitions.get(leaf.text).map_or(0, |it| it + 1)).min();
                unions.sort_by_cached_key(|cut| {
                    (cut.len(), std::cmp::Reverse(depth(cut)), Vec::from_iter(cut.iter().map(|it| it.text)))
                });
                unions.dedup();
                let mut counts = [0; MOST_LEAVES + 1];
                unions.retain(|cut| {
                    counts[cut.len()] += 1;
                    counts[cut.len()] <= MOST_CUTS / 2
                });
                cuts = unions;
            }
            all.push(cuts);
        }
        all
    }

    /// The steps between a cut and its root, each after its operands.
    fn cone(&self, root: usize, cut: &Cut) -> Option<Vec<usize>> {
        let (mut cone, mut pending) = (Vec::new(), vec![root]);
        while let Some(place) = pending.pop() {
            if !cone.contains(&place) {
                cone.push(place);
                let inner = self.steps[place].1.variables().filter(|operand| !cut.contains(operand));
                pending.extend(inner.map(|operand| self.definitions[operand.text]));
            }
            if cone.len() > MOST_STEPS {
                return None;
            }
        }
        cone.sort_unstable();
        Some(cone)
    }

    /// The steps of a cone that nothing else needs.
    fn freed(&self, cone: &[usize]) -> Vec<usize> {
        let (mut freed, mut lost) = (Vec::new(), FxHashMap::<&str, u32>::default());
        for &place in cone.iter().rev() {
            let step = &self.steps[place].1;
            if freed.is_empty() || lost.get(step.name) == self.uses.get(step.name) {
                freed.push(place);
                step.variables().for_each(|operand| *lost.entry(operand.text).or_default() += 1);
            }
        }
        freed
    }

    /// From the last instruction up, takes the match that saves most. Gives the lines to replace.
    fn cover(mut self, matcher: &mut Matcher) -> Vec<(usize, String)> {
        let cuts = self.cuts(matcher.compounds.iter().map(|compound| compound.inputs).max().unwrap_or(0));
        let mut replacements = Vec::new();
        for (root, cuts) in cuts.iter().enumerate().rev() {
            let (line, step) = &self.steps[root];
            if !(2..=32).contains(&step.bits) || self.uses.get(step.name).is_none_or(|&uses| uses == 0) {
                continue;
            }
            let option = |cut| {
                let cone = self.cone(root, cut)?;
                let freed = self.freed(&cone);
                let work: u32 = freed.iter().map(|&place| self.steps[place].1.work()).sum();
                // Sums and products may be addresses or counters, which `llc` must still see through.
                let is_opaque = cone.iter().any(|&place| !self.steps[place].1.is_polynomial());
                let is_worth =
                    freed.len() > 1 && work >= LEAST_WORK && is_opaque && cut.iter().all(|it| it.ty.element.bits <= 32);
                is_worth.then_some((work, cut, cone, freed))
            };
            let mut options: Vec<_> = cuts.iter().filter_map(option).collect();
            // A narrow leaf has to be extended.
            let narrow = |cut: &Cut| cut.iter().filter(|leaf| leaf.ty.element.bits < 32).count() as i64;
            options.sort_by_key(|&(work, cut, ..)| narrow(cut) - i64::from(work));
            let matched = options.into_iter().find_map(|(work, cut, cone, freed)| {
                let cone: Vec<_> = cone.iter().map(|&place| &self.steps[place].1).collect();
                Some((matcher.bind(&cone, cut, work)?, cut, freed))
            });
            let Some((binding, cut, freed)) = matched else { continue };
            replacements.push((*line, statement(step, cut, &binding, matcher.compounds[binding.compound], *line)));
            cut.iter().for_each(|leaf| *self.uses.entry(leaf.text).or_default() += 1);
            for operand in freed.iter().flat_map(|&place| self.steps[place].1.variables()) {
                self.uses.entry(operand.text).and_modify(|uses| *uses = uses.saturating_sub(1));
            }
        }
        replacements
    }
}

/// The lines that take the place of a root. The names that they add have its line in them.
fn statement(root: &Step, cut: &Cut, binding: &Binding, compound: &Compound, line: usize) -> String {
    let mut lines = Vec::new();
    let mut argument = |&index: &usize| {
        let leaf = cut[index];
        if leaf.ty.element.bits == 32 {
            return leaf.to_string();
        }
        lines.push(format!(
            "  %fused.{line}.{index} = {} {leaf} to i32",
            if binding.is_signed { "sext" } else { "zext" }
        ));
        format!("i32 %fused.{line}.{index}")
    };
    let arguments = Vec::from_iter(binding.leaves.iter().map(&mut argument)).join(", ");
    let result = if root.bits == 32 { root.name.into() } else { format!("%fused.{line}") };
    let (text, inputs) = (&compound.statement, ",r".repeat(compound.inputs));
    lines.push(format!("  {result} = call i32 asm \"{text}\", \"=r{inputs}\"({arguments}){}", root.place));
    lines.extend((root.bits < 32).then(|| format!("  {} = trunc i32 {result} to i{}", root.name, root.bits)));
    lines.join("\n")
}

/// Samples for leaves of some widths, and what each binding gives for them.
struct Trial {
    samples: Vec<Vec<u64>>,
    bindings: Vec<(Binding, Vec<u64>)>,
}

struct Matcher<'a> {
    compounds: &'a [&'a Compound],
    opset: &'a Opset,
    /// By the widths of the leaves.
    trials: FxHashMap<Vec<u32>, Trial>,
}

impl Matcher<'_> {
    /// An instruction that takes no longer than `work`, and is proved to compute the cone.
    fn bind(&mut self, cone: &[&Step], cut: &Cut, work: u32) -> Option<Binding> {
        let widths: Vec<_> = cut.iter().map(|leaf| leaf.ty.element.bits).collect();
        let trial = self.trials.entry(widths.clone()).or_insert_with(|| trial(self.compounds, &widths));
        let mut likely: Vec<_> =
            trial.bindings.iter().filter(|(it, _)| self.compounds[it.compound].latency <= work).collect();
        likely.first()?;
        let (wanted, bits) = (Builder::cone(cone, cut), cone.last()?.bits);
        for (index, sample) in trial.samples.iter().enumerate() {
            let result = wanted.evaluate(sample).ok()?[0];
            likely.retain(|(_, results)| results[index] & mask(bits) == result);
            likely.first()?;
        }
        let is_proved = |binding: &&Binding| {
            let inputs = binding.leaves.iter().map(|&leaf| (leaf, widths[leaf]));
            self.opset.proves(
                &wanted,
                &Builder::call(&self.compounds[binding.compound].flat, inputs, binding.is_signed, bits),
            )
        };
        likely.into_iter().map(|(binding, _)| binding).find(is_proved).cloned()
    }
}

fn trial(compounds: &[&Compound], widths: &[u32]) -> Trial {
    let mut supply = Samples::new(1);
    // The first has no special case, and so tells most functions apart.
    let mut draw =
        |index: usize, bits: u32| if index.is_multiple_of(4) { supply.uniform(bits) } else { supply.integer(bits) };
    let samples: Vec<Vec<_>> =
        (0..SAMPLES).map(|index| widths.iter().map(|&bits| draw(index, bits)).collect()).collect();
    let orders = (0..widths.len()).fold(vec![Vec::new()], |all, _| {
        let longer = |known: &Vec<usize>| {
            Vec::from_iter((0..widths.len()).filter(|it| !known.contains(it)).map(|it| [&known[..], &[it]].concat()))
        };
        all.iter().flat_map(longer).collect()
    });
    let signs = &[false, true][..1 + usize::from(widths.iter().any(|&bits| bits < 32))];
    let mut bindings = Vec::new();
    for (compound, Compound { flat, .. }) in compounds.iter().enumerate().filter(|(_, it)| it.inputs == widths.len()) {
        for (leaves, &is_signed) in orders.iter().flat_map(|leaves| signs.iter().map(move |sign| (leaves, sign))) {
            let result = |sample: &Vec<u64>| {
                let input =
                    |&leaf: &usize| if is_signed { signed(sample[leaf], widths[leaf]) as u64 } else { sample[leaf] };
                Some(flat.evaluate(&Vec::from_iter(leaves.iter().map(input))).ok()?[0])
            };
            let results = samples.iter().map(result).collect::<Option<_>>();
            bindings.extend(results.map(|results| (Binding { compound, leaves: leaves.clone(), is_signed }, results)));
        }
    }
    Trial { samples, bindings }
}

#[cfg(test)]
mod tests {
    use tram_osal::Module;

    use super::*;

    fn fused(dag: &str, body: &str) -> String {
        let text = format!(
            "<osal version=\"0.1\"><operation><name>OWN</name><inputs>2</inputs><outputs>1</outputs>\
             <trigger-semantics>IO(3) = {dag};</trigger-semantics></operation></osal>"
        );
        let opset = Opset::shipped().with_module(Module::parse("own.opp", &text).unwrap().0);
        let flat = Flat::clone(&opset.flatten(opset.find("OWN").unwrap()).unwrap());
        let compound = Compound { statement: "OWN".into(), flat, inputs: 2, latency: 1 };
        fuse(&format!("define i32 @f() {{\n  {}\n  ret i32 %r\n}}\n", body.replace("; ", "\n  ")), &[compound], &opset)
    }

    #[test]
    fn a_cone_is_found_however_it_is_spelled() {
        let body = "%t = sub i32 %b, %a; %r = tail call i32 @llvm.smin.i32(i32 %t, i32 99)";
        let text = fused("SELECT(99, SUB(IO(1), IO(2)), GT(SUB(IO(1), IO(2)), 98))", body);
        assert!(text.contains("%r = call i32 asm \"OWN\", \"=r,r,r\"(i32 %b, i32 %a)"), "{text}");
    }

    #[test]
    fn narrow_leaves_and_roots_are_widened() {
        let body = "%t = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b); %u = xor i8 %t, 5; %r = zext i8 %u to i32";
        let text = fused("XOR(MAX(MIN(ADD(IO(1), IO(2)), 127), -128), 5)", body);
        assert!(text.contains("sext i8 %a to i32") && text.contains("%u = trunc i32 %fused.1 to i8"), "{text}");
    }

    #[test]
    fn a_cone_that_differs_at_one_point_is_left() {
        let body = "%t = xor i32 %a, %b; %c = icmp eq i32 %t, 305419896; %r = select i1 %c, i32 0, i32 %t";
        assert!(!fused("XOR(IO(1), IO(2))", body).contains("asm"));
    }
}
