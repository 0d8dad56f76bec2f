//! Literals of `_Float16`, such as `1.5f16`, which clang does not read when it compiles for SPARC.
//!
//! A source that it refuses for them is preprocessed, and each becomes a cast. `prelude.h` provides the type.

use tram_support::Diagnostics;

use super::tokens::tokens;

pub(super) fn is_about_literals(problems: &Diagnostics) -> bool {
    problems.iter().any(|problem| problem.message.to_ascii_lowercase().contains("invalid suffix 'f16' on floating"))
}

pub(super) fn cast_literals(text: &[u8]) -> Vec<u8> {
    let mut edited = Vec::with_capacity(text.len());
    for token in tokens(text) {
        match token.split_last_chunk() {
            Some((number, [b'f' | b'F', b'1', b'6'])) if is_float(number) => {
                edited.extend([b"((__tram_float16)", number, b")"].concat());
            }
            _ => edited.extend(token),
        }
    }
    edited
}

fn is_float(token: &[u8]) -> bool {
    match &token.to_ascii_lowercase()[..] {
        [b'0', b'x', rest @ ..] => rest.contains(&b'p'),
        number @ [b'0'..=b'9' | b'.', ..] => number.contains(&b'.') || number.contains(&b'e'),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_float_literals_are_cast() {
        let edited = super::cast_literals(b"1.5f16+.5e-1F16-0x1p+2f16, 0xef16, a.f16, xf16, \"1.5f16\"");
        let cast = "((__tram_float16)1.5)+((__tram_float16).5e-1)-((__tram_float16)0x1p+2)";
        assert_eq!(String::from_utf8(edited).unwrap(), format!("{cast}, 0xef16, a.f16, xf16, \"1.5f16\""));
    }
}
