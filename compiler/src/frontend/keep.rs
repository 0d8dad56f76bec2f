//! Stops clang from folding a `const` variable that a simulation is to load.
//!
//! clang puts the value of a constant in place of its name before LLVM sees the program, and no option stops it. But
//! it never does so for a weak variable. So the preprocessed source gets a `#pragma weak` after each declaration of a
//! kept name, which unlike the attribute also applies to a `static`, and is compiled again.

use tram_support::Diagnostics;

/// The source as written compiles, so whatever clang finds in the edited one comes from the edit.
pub(super) fn explain(problems: Diagnostics) -> Diagnostics {
    let remedy = "a constant that is kept or loaded has no value until the program runs; use a macro or an `enum` here";
    problems.iter().map(|problem| problem.clone().with_remedy(remedy)).collect()
}

/// Adds the pragma after each declaration at file scope that mentions a kept name. Every line keeps its number.
pub(super) fn weaken(mut text: &[u8], kept: &[String]) -> Vec<u8> {
    let mut edited = Vec::with_capacity(text.len());
    let (mut depth, mut line, mut mentioned) = (0, 1, Vec::new());
    while !text.is_empty() {
        let (token, rest) = text.split_at(token_length(text));
        edited.extend(token);
        match token {
            b"{" => depth += 1,
            b"}" => depth -= 1,
            b"\n" => line += 1,
            [b'#', marker @ ..] => line = marked_line(marker).map_or(line, |next| next - 1),
            b";" if depth == 0 => {
                for name in mentioned.drain(..) {
                    edited.extend(format!("\n#pragma weak {name}\n# {line}\n").bytes());
                }
            }
            _ if depth == 0 => mentioned.extend(kept.iter().find(|name| name.as_bytes() == token)),
            _ => {}
        }
        text = rest;
    }
    edited
}

/// The number that a line marker gives the next line.
fn marked_line(marker: &[u8]) -> Option<i64> {
    String::from_utf8_lossy(marker).split_whitespace().next()?.parse().ok()
}

/// The length of a word, a number, a literal or a directive, or else 1.
pub(super) fn token_length(text: &[u8]) -> usize {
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

#[cfg(test)]
mod tests {
    #[test]
    fn the_pragma_follows_the_whole_declaration() {
        let text =
            "# 6 \"gain;\"\n\nconst int a = 1'0, gain[] = {';', 2}, b; char *s = \"gain;\\\";\"; f() { gain; } int c;";
        let edited = String::from_utf8(super::weaken(text.as_bytes(), &["gain".into()])).unwrap();
        assert_eq!(edited, text.replace(" b;", " b;\n#pragma weak gain\n# 7\n"));
    }
}
