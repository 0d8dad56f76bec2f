//! The precedence of C's binary operators, for the languages that borrow them.

/// Those that bind least first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// How tightly a binary operator of C binds, from 0 for `||`. Assignments and the comma have none.
pub fn c_precedence(sign: &str) -> Option<usize> {
    LEVELS.iter().position(|signs| signs.contains(&sign))
}
