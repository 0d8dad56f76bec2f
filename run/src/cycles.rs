//! A number of cycles as people write it.

/// Reads one such as `20000`, `20,000`, `1e6` or `2.5M`.
pub fn parse_cycles(text: &str) -> Result<u64, String> {
    let text = text.replace([',', '_', ' '], "").to_ascii_uppercase();
    let scaled = |(unit, scale): (&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale);
    let rounded = || {
        let cycles = [("K", 1e3), ("M", 1e6), ("G", 1e9), ("", 1.0)].into_iter().find_map(scaled)?;
        (1.0..u64::MAX as f64).contains(&cycles).then_some(cycles.round() as u64)
    };
    // A float would lose the last digits of a long number.
    text.parse().ok().or_else(rounded).ok_or_else(|| "expected a number of cycles, such as 20000, 1e6 or 2.5M".into())
}
