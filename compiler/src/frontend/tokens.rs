//! Cuts preprocessed C into tokens, for the edits that get a source past clang.

/// Words, numbers, literals, directives, and each other byte alone. Together they are the whole text.
pub(super) fn tokens(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || if text.is_empty() { None } else { text.split_off(..token_length(text)) })
}

fn token_length(text: &[u8]) -> usize {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte) || !byte.is_ascii();
    match text[0] {
        b'#' => text.iter().take_while(|&&byte| byte != b'\n').count(),
        quote @ (b'"' | b'\'') => {
            let mut end = 1;
            while end < text.len() && text[end] != quote {
                end += if text[end] == b'\\' { 2 } else { 1 };
            }
            text.len().min(end + 1)
        }
        first if first.is_ascii_digit() || first == b'.' && text.get(1).is_some_and(u8::is_ascii_digit) => {
            // C23 parts digits by an apostrophe.
            let goes_on = |pair: &&[u8]| {
                is_in_word(&&pair[1])
                    || b".'".contains(&pair[1])
                    || b"+-".contains(&pair[1]) && b"eEpP".contains(&pair[0])
            };
            1 + text.windows(2).take_while(goes_on).count()
        }
        _ => text.iter().take_while(is_in_word).count().max(1),
    }
}
