//! The machine's registers in `asm`, as in `register int x asm("RF.7")`, whose names clang refuses.
//!
//! In the preprocessed source such a variable gets a register of clang's own target, and such a clobber becomes "cc".
//! Each statement's text then starts with a comment that says what is meant, which `Assembly.cpp` reads.

use tram_support::Diagnostics;

use super::tokens::tokens;

/// `f0` to `f31`, which each of clang's targets has.
const ALIASES: usize = 32;

pub(super) fn is_about_names(problems: &Diagnostics) -> bool {
    problems.iter().any(|problem| problem.message.contains("unknown register name"))
}

/// The name within a literal of the form `"FILE.NUMBER"`.
fn register_in(token: &[u8]) -> Option<&str> {
    let name = std::str::from_utf8(token).ok()?.strip_prefix('"')?.strip_suffix('"')?;
    let (file, number) = name.rsplit_once('.')?;
    let is_name = file.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(&byte));
    (is_name && number.parse::<u32>().is_ok()).then_some(name)
}

pub(super) fn edit(text: &[u8]) -> Vec<u8> {
    let tokens = Vec::from_iter(tokens(text));
    let mut edited: Vec<std::borrow::Cow<[u8]>> = tokens.iter().map(|&token| token.into()).collect();
    // The registers of the variables in scope, each with its depth of braces. Its position gives the alias.
    let mut named: Vec<(&str, i32)> = Vec::new();
    let (mut depth, mut declares_register) = (0, false);
    for (index, &token) in tokens.iter().enumerate() {
        match token {
            b"register" => declares_register = true,
            b"{" | b"}" | b";" => {
                depth += i32::from(token == b"{") - i32::from(token == b"}");
                named.retain(|&(_, declared)| declared <= depth);
                declares_register = false;
            }
            b"asm" | b"__asm" | b"__asm__" if depth > 0 => {
                let Some((open, sections)) = literals(&tokens, index) else { continue };
                let registers = |section: usize| {
                    sections.get(section).into_iter().flatten().filter_map(|&at| Some((at, register_in(tokens[at])?)))
                };
                if declares_register {
                    if let Some((at, name)) = registers(0).next().filter(|_| named.len() < ALIASES) {
                        edited[at] = format!("\"f{}\"", named.len()).into_bytes().into();
                        named.push((name, depth));
                    }
                    continue;
                }
                let mut notes: String =
                    named.iter().enumerate().map(|(alias, (name, _))| format!(" f{alias}={name}")).collect();
                for (at, name) in registers(3) {
                    notes += &format!(" ~{name}");
                    edited[at] = b"\"cc\"".into();
                }
                if !notes.is_empty() {
                    edited[open] = format!("(\"#:{notes}\\n\"").into_bytes().into();
                }
            }
            _ => {}
        }
    }
    edited.concat()
}

/// The parenthesis that follows `asm`, and the string literals directly within it, parted at its colons.
fn literals(tokens: &[&[u8]], keyword: usize) -> Option<(usize, Vec<Vec<usize>>)> {
    let open = keyword + tokens[keyword..].iter().position(|token| matches!(*token, b"(" | b";"))?;
    let (mut sections, mut depth) = (vec![Vec::new()], 0);
    for (index, &token) in tokens.iter().enumerate().skip(open) {
        match token {
            b"(" => depth += 1,
            b")" => depth -= 1,
            b":" if depth == 1 => sections.push(Vec::new()),
            [b'"', ..] if depth == 1 => sections.last_mut()?.push(index),
            _ => {}
        }
        if depth == 0 {
            return (index > open).then_some((open, sections));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_statement_learns_of_the_registers_in_scope() {
        let text = r#"int g asm("a.1"); f() { { register int x asm("RF.7") = 1; asm volatile("" :: "r"(x ? 1 : 2) : "RF.5"); } asm("NOP"); }"#;
        let wanted = text
            .replace("\"RF.7\"", "\"f0\"")
            .replace("\"RF.5\"", "\"cc\"")
            .replace("(\"\"", "(\"#: f0=RF.7 ~RF.5\\n\"\"\"");
        assert_eq!(String::from_utf8(super::edit(text.as_bytes())).unwrap(), wanted);
    }
}
