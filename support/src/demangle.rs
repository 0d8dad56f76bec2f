//! C++ names as their source spells them.

use std::borrow::Cow;

/// The text with each mangled C++ name in it demangled. What cannot be read stays as it is.
///
/// ```
/// assert_eq!(tram_support::demangle("`_ZN6Filter3runEi` and main"), "`Filter::run(int)` and main");
/// ```
pub fn demangle(text: &str) -> Cow<'_, str> {
    if !text.contains("_Z") {
        return text.into();
    }
    let is_outside = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '$';
    let demangled = text.split_inclusive(is_outside).flat_map(|piece| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(is_outside).len());
        let symbol = word.starts_with("_Z").then(|| cpp_demangle::Symbol::new(word).ok()).flatten();
        [symbol.and_then(|symbol| symbol.demangle().ok()).map_or(word.into(), Cow::Owned), rest.into()]
    });
    demangled.collect::<String>().into()
}
