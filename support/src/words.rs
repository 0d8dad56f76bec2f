//! Names and numbers in messages.

/// Longer names are nobody's typing mistake, and comparing them takes quadratic time.
const LONGEST_NAME: usize = 200;

/// The candidate closest to `name`, ignoring case, if it is close enough to be what was meant. The first wins a tie.
pub fn did_you_mean<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let length = name.chars().count();
    let tolerance = (length / 3).max(1);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len() <= LONGEST_NAME)
        .filter(|candidate| candidate.as_ref().chars().count().abs_diff(length) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The number with its thousands set apart, as in `1,234,567`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// A time in microseconds, without its unit, to at least three digits.
pub fn microseconds(time: f64) -> String {
    match time {
        100.0.. => grouped(time.round() as u64),
        10.0.. => format!("{time:.1}"),
        _ => format!("{time:.2}"),
    }
}

/// An address or a size: decimal or `0x`, with an optional `K`, `M` or `G` for powers of 1,024.
pub fn parse_size(text: &str) -> Option<u64> {
    let (text, radix) = text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |digits| (digits, 16));
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len()));
    let units = [["", "b", "b"], ["k", "kb", "kib"], ["m", "mb", "mib"], ["g", "gb", "gib"]];
    let power = units.iter().position(|spellings| spellings.iter().any(|it| it.eq_ignore_ascii_case(unit)))?;
    u64::from_str_radix(number, radix).ok()?.checked_mul(1 << (10 * power))
}
