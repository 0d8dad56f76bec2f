//! Stops clang from folding a `const` variable that a simulation is to load.
//!
//! clang puts the value of a constant in place of its name before LLVM sees the program, and no option stops it. But
//! it never does so for a weak variable. So the preprocessed source gets a `#pragma weak` after each declaration of a
//! kept name, which unlike the attribute also applies to a `static`, and is compiled again.

use tram_support::Diagnostics;

use super::tokens::tokens;

/// The source as written compiles, so whatever clang finds in the edited one comes from the edit.
pub(super) fn explain(problems: Diagnostics) -> Diagnostics {
    let remedy = "a constant that is kept or loaded has no value until the program runs; use a macro or an `enum` here";
    problems.iter().map(|problem| problem.clone().with_remedy(remedy)).collect()
}

/// Adds the pragma after each declaration at file scope that mentions a kept name. Every line keeps its number.
pub(super) fn weaken(text: &[u8], kept: &[String]) -> Vec<u8> {
    let mut edited = Vec::with_capacity(text.len());
    let (mut depth, mut line, mut mentioned) = (0, 1, Vec::new());
    for token in tokens(text) {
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
    }
    edited
}

/// The number that a line marker gives the next line.
fn marked_line(marker: &[u8]) -> Option<i64> {
    String::from_utf8_lossy(marker).split_whitespace().next()?.parse().ok()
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
