//! Reads the counts of cells from nextpnr's log, which has them also when the design does not fit.

/// A kind of cell, with how many the design takes and the device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Use<'a> {
    pub kind: &'a str,
    pub used: u32,
    pub available: u32,
}

/// The lines of the form `Info: KIND: USED/ AVAILABLE PERCENT%`.
pub(super) fn uses(log: &str) -> impl DoubleEndedIterator<Item = Use<'_>> {
    log.lines().filter(|line| line.ends_with('%')).filter_map(|line| {
        let (kind, counts) = line.strip_prefix("Info:")?.split_once(':')?;
        let (used, rest) = counts.split_once('/')?;
        let available = rest.split_whitespace().next()?.parse().ok()?;
        Some(Use { kind: kind.trim(), used: used.trim().parse().ok()?, available })
    })
}

/// How many cells of any of these kinds the design takes.
pub(super) fn used(log: &str, kinds: &[&str]) -> u32 {
    uses(log).rfind(|it| kinds.contains(&it.kind)).map_or(0, |it| it.used)
}

/// The number on the line `Info: N what`.
pub(super) fn counted(log: &str, what: &str) -> u32 {
    let counts = log.lines().filter_map(|line| line.strip_prefix("Info:")?.strip_suffix(what)?.trim().parse().ok());
    counts.max().unwrap_or(0)
}
