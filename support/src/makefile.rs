//! The dependency files that compilers write.

use std::path::PathBuf;

/// The files that the first rule depends on.
pub fn prerequisites(rules: &str) -> Vec<PathBuf> {
    let (mut files, mut word) = (Vec::new(), String::new());
    let mut characters = rules.split_once(": ").map_or("", |(_, rest)| rest).chars().chain([' ']).peekable();
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('\\', Some(' ' | '#')) | ('$', Some('$')) => word.extend(characters.next()),
            ('\\', Some('\n')) => _ = characters.next(),
            (' ' | '\n', _) => {
                files.extend((!word.is_empty()).then(|| std::mem::take(&mut word).into()));
                if character == '\n' {
                    break;
                }
            }
            _ => word.push(character),
        }
    }
    files
}
