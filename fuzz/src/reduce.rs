//! Shrinking a failing case: its settings, its loops, its text, by deleting runs of whole statements and declarations,
//! and last its vector operations.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use tram_adf::Operation;
use tram_osal::Opset;

use crate::case::{EMPTY_PROGRAM, LOOPS};
use crate::{Case, Failure, Judge};

/// The smallest case found within `budget` that fails as `case` does.
pub fn reduce(judge: &Judge, mut case: Case, failure: &Failure, budget: Duration) -> Result<Case> {
    let (kind, start) = (failure.kind(), Instant::now());
    let attempt = |case: &mut Case, change: &dyn Fn(&mut Case)| -> Result<bool> {
        let mut smaller = case.clone();
        change(&mut smaller);
        let still_fails = smaller != *case && start.elapsed() < budget && judge.fails_with(&smaller, &kind)?;
        if still_fails {
            *case = smaller;
        }
        Ok(still_fails)
    };

    attempt(&mut case, &|case| case.sources[0] = EMPTY_PROGRAM.into())?;
    for file in 1..case.sources.len() {
        attempt(&mut case, &|case| case.sources[file].clear())?;
    }
    let loops = case.sources[LOOPS].clone();
    if let Some((head, kernels)) = loops.split_once("\n\n") {
        shrink_list(kernels.split("\n\n").collect(), |kept| {
            attempt(&mut case, &|case| case.sources[LOOPS] = format!("{head}\n\n{}\n", kept.join("\n\n")))
        })?;
    }
    if case.table.is_none() {
        attempt(&mut case, &|case| case.engine = "--engine=interp")?;
        attempt(&mut case, &|case| case.machine.connect_fully())?;
        for name in ["quad", "vector"] {
            if attempt(&mut case, &|case| case.machine = tram_adf::shipped(name).expect("it is shipped"))? {
                break;
            }
        }
    }
    for file in 0..case.sources.len() {
        let text = case.sources[file].clone();
        shrink_text(&text, |text| attempt(&mut case, &|case| case.sources[file] = text.into()))?;
    }
    // Last, because each of these attempts builds a plugin.
    let opset = Opset::shipped();
    let is_vector = |name: &str| opset.find(name).is_some_and(|id| opset.family(id).is_some());
    let names: BTreeSet<_> = case.machine.operation_names().filter(|it| is_vector(it)).map(String::from).collect();
    shrink_list(names.iter().collect(), |kept| {
        let stays = |it: &Operation| !names.contains(&it.name) || kept.contains(&&it.name);
        attempt(&mut case, &|case| case.machine.units.iter_mut().for_each(|unit| unit.operations.retain(stays)))
    })?;
    Ok(case)
}

/// Offers ever shorter lists to `accept`, each made from the last one that it accepted.
fn shrink_list<T: Copy>(mut items: Vec<T>, mut accept: impl FnMut(&[T]) -> Result<bool>) -> Result<()> {
    let mut run = items.len();
    while run > 1 {
        run = run.div_ceil(2);
        for start in (0..items.len()).step_by(run).rev() {
            let kept = [&items[..start], &items[items.len().min(start + run)..]].concat();
            if !kept.is_empty() && accept(&kept)? {
                items = kept;
            }
        }
    }
    Ok(())
}

/// Offers ever smaller texts to `accept`, each made from the last one that it accepted.
fn shrink_text(text: &str, mut accept: impl FnMut(&str) -> Result<bool>) -> Result<()> {
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    loop {
        let before = lines.len();
        // Function bodies come first, since a declaration can go only once nothing uses it.
        for depth in [1, 2, 3, 4, 5, 0] {
            let mut run = items(&lines, depth).len();
            while run > 0 {
                // Going backwards leaves the earlier ranges valid, and takes uses before their declarations.
                for doomed in items(&lines, depth).rchunks(run) {
                    let kept = lines.iter().enumerate().filter(|(at, _)| !doomed.iter().any(|item| item.contains(at)));
                    let kept: Vec<&str> = kept.map(|(_, line)| *line).collect();
                    if accept(&(kept.join("\n") + "\n"))? {
                        lines = kept;
                    }
                }
                run /= 2;
            }
        }
        if lines.len() == before {
            return Ok(());
        }
    }
}

/// The lines of each statement or declaration that stands inside `depth` braces, with any block that belongs to it.
fn items(lines: &[&str], depth: isize) -> Vec<Range<usize>> {
    let mut items = Vec::new();
    let (mut level, mut start) = (0, None);
    for (at, line) in lines.iter().enumerate() {
        if level == depth {
            start = start.or(Some(at));
        }
        level += line.matches('{').count() as isize - line.matches('}').count() as isize;
        let next = lines.get(at + 1).map_or("", |next| next.trim_start());
        let goes_on =
            line.ends_with('\\') || line.trim() == "else" || next.starts_with('{') || next.starts_with("else");
        if level < depth {
            start = None;
        } else if level == depth && !goes_on {
            items.extend(start.take().map(|start| start..at + 1));
        }
    }
    items
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_keeps_only_what_matters() {
        let mut shortest = Vec::new();
        super::shrink_list((0..23).collect(), |kept| {
            let fails = kept.contains(&4) && kept.contains(&17);
            if fails {
                shortest = kept.to_vec();
            }
            Ok(fails)
        })
        .unwrap();
        assert_eq!(shortest, [4, 17]);
    }

    #[test]
    fn only_what_matters_is_left() {
        let text =
            "int a;\nint b;\nvoid f()\n{\nb++;\nif (b)\n{\nb--;\n}\nelse\n{\nb++;\na = 1;\n}\n}\nvoid g() {\n}\n";
        let mut smallest = String::new();
        super::shrink_text(text, |text| {
            let fails = text.contains("int a;") && text.contains("a = 1;");
            if fails {
                smallest = text.into();
            }
            Ok(fails)
        })
        .unwrap();
        assert_eq!(smallest, "int a;\nvoid f()\n{\nif (b)\n{\n}\nelse\n{\na = 1;\n}\n}\n");
    }
}
