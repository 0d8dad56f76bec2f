//! Shortening names so that they can still be told apart.
//!
//! A name is known from its rivals by the characters at which it first differs from each. Those stay, then the words
//! that hold them, then as much of the start as has room: `cluster_north_operand_bus_12` becomes `clu…north…12`.

use std::collections::HashMap;

/// For each name and its room in characters, a label that differs from the others' and, unless the room is too small
/// for a number, fits.
pub fn distinct_labels(names: &[(&str, usize)]) -> Vec<String> {
    let letters: Vec<Vec<char>> = names.iter().map(|(name, _)| name.chars().collect()).collect();
    if letters.iter().zip(names).all(|(name, &(_, room))| name.len() <= room) {
        return names.iter().map(|&(name, _)| name.to_owned()).collect();
    }
    let forks = forks(&letters);
    let mut labels: Vec<String> =
        (0..names.len()).map(|index| abridged(&letters[index], &forks[index], names[index].1)).collect();

    let mut bearers: HashMap<String, usize> = HashMap::new();
    labels.iter().for_each(|label| *bearers.entry(label.clone()).or_default() += 1);
    for (index, (label, &(name, room))) in labels.iter_mut().zip(names).enumerate() {
        // No name has this sign.
        if bearers[label] > 1 && label != name {
            let number = format!("#{}", index + 1);
            *label = name.chars().take(room.saturating_sub(number.len())).chain(number.chars()).collect();
        }
    }
    labels
}

/// For each name, the places at which another one parts from it, the last first.
fn forks(names: &[Vec<char>]) -> Vec<Vec<usize>> {
    let mut forks = vec![Vec::new(); names.len()];
    // Groups of names that agree before a place.
    let mut groups = vec![((0..names.len()).collect::<Vec<_>>(), 0)];
    while let Some((mut group, start)) = groups.pop() {
        let longest = group.iter().map(|&index| names[index].len()).max().unwrap_or(0);
        let differ = |&place: &usize| group.iter().any(|&index| names[index].get(place) != names[group[0]].get(place));
        let Some(place) = (start..longest).find(differ) else { continue };
        group.iter().for_each(|&index| forks[index].insert(0, place.min(names[index].len().saturating_sub(1))));
        group.sort_by_key(|&index| names[index].get(place));
        let branches = group.chunk_by(|&a, &b| names[a].get(place) == names[b].get(place));
        groups.extend(branches.filter(|branch| branch.len() > 1).map(|branch| (branch.to_vec(), place + 1)));
    }
    forks
}

fn abridged(name: &[char], forks: &[usize], room: usize) -> String {
    if name.len() <= room {
        return name.iter().collect();
    }
    let continues = |place: usize| {
        let (before, here) = (name[place - 1], name[place]);
        before.is_numeric() && here.is_numeric() || before.is_alphabetic() && here.is_lowercase()
    };
    let word = |&fork: &usize| {
        let start = (1..=fork).rev().find(|&place| !continues(place)).unwrap_or(0);
        let end = (fork + 1..name.len()).find(|&place| !continues(place)).unwrap_or(name.len());
        (start..fork).rev().chain(fork..end).take(room)
    };
    let mut kept = vec![false; name.len()];
    // An ellipsis stands for each stretch that is left out.
    let mut length = 1;
    for place in forks.iter().copied().chain(forks.iter().flat_map(word)).chain(0..room) {
        let is_gap = |place: usize| usize::from(kept.get(place) == Some(&false));
        let longer = length + is_gap(place.wrapping_sub(1)) + is_gap(place + 1);
        if !kept[place] && longer <= room {
            (kept[place], length) = (true, longer);
        }
    }
    let shown = |place: usize| match kept[place] {
        true => Some(name[place]),
        false if place > 0 && !kept[place - 1] => None,
        false if kept.get(place + 1) != Some(&false) => Some(name[place]),
        false => Some('…'),
    };
    (0..name.len()).filter_map(shown).collect()
}
