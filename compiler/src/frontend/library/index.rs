//! Guesses from its text which global names a C file defines, so that the library need not be compiled to be searched.
//!
//! Macros are not expanded and every branch of a conditional is read, so there may be names too many. Only compiling
//! the file tells for sure.

use std::collections::BTreeSet;

pub(super) fn defined_names(text: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let (mut depth, mut depths_at_if) = (0usize, Vec::new());
    let (mut is_definition, mut function) = (true, None);
    let (mut earlier, mut previous) = ("", "");
    for token in tokens(text) {
        let name = Some(previous).filter(|word| word.starts_with(|first: char| first.is_alphabetic() || first == '_'));
        if let Some(directive) = token.strip_prefix('#').map(str::trim_start) {
            if directive.starts_with("if") {
                depths_at_if.push(depth);
            } else if directive.starts_with("el") {
                depth = depths_at_if.last().copied().unwrap_or(depth);
            } else if directive.starts_with("endif") {
                depths_at_if.pop();
            }
            continue;
        }
        // Conditionals can leave braces unmatched, but only the name of a function stands so at the left margin.
        if token == "(" && name.is_some_and(|name| starts_line(text, name)) && depth > 0 {
            (depth, is_definition) = (0, true);
        }
        if earlier == "__asm__" && depth == 1 {
            names.extend(Some(token.trim_matches('"')).filter(|label| label.starts_with('_')));
        }
        if depth == 0 {
            // What follows a list of parameters tells a definition from a prototype.
            if previous == ")" {
                names.extend(function.take().filter(|_| is_definition && ![";", ",", "("].contains(&token)));
            }
            match token {
                "static" | "extern" | "typedef" => is_definition = false,
                // A name in parentheses is safe from a macro of that name.
                "(" => function = name.or((previous == ")").then_some(earlier)),
                "=" | "[" | ";" => names.extend(name.filter(|_| is_definition)),
                _ => {}
            }
        }
        match token {
            "(" | "{" | "[" => depth += 1,
            ")" | "}" | "]" => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_definition |= depth == 0 && (token == ";" || token == "}");
        (earlier, previous) = (previous, token);
    }
    names
}

/// The functions and `extern` variables of a header, and other words that stand before a parenthesis.
pub(super) fn declared_names(header: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let (mut previous, mut is_extern) = ("", false);
    for token in tokens(header) {
        let follows_name = previous.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if follows_name && (token == "(" || (is_extern && [";", ",", "["].contains(&token))) {
            names.insert(previous);
        }
        is_extern = token == "extern" || (is_extern && ![";", "(", "{"].contains(&token));
        previous = token;
    }
    names
}

/// The macros that give one name for another.
pub(super) fn renamings(header: &str) -> impl Iterator<Item = (&str, &str)> {
    header.lines().filter_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["#define", name, other] => Some((name, other)),
        _ => None,
    })
}

fn starts_line(text: &str, token: &str) -> bool {
    text[..token.as_ptr().addr() - text.as_ptr().addr()].ends_with('\n')
}

/// Words, whole directives, literals and single other characters.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            text = text.trim_start();
            let first = text.chars().next()?;
            let is_word = |each: char| each.is_ascii_alphanumeric() || each == '_';
            let length = match first {
                '/' if text.starts_with("/*") => text.find("*/").map(|end| end + 2),
                '/' if text.starts_with("//") => text.find('\n'),
                '#' => unescaped(text, '\n').map(|end| open_comment(&text[..end]).unwrap_or(end)),
                '"' | '\'' => unescaped(&text[1..], first).map(|end| end + 2),
                _ if is_word(first) => text.find(|each| !is_word(each)),
                _ => Some(first.len_utf8()),
            };
            let (token, rest) = text.split_at(length.unwrap_or(text.len()));
            text = rest;
            if !token.starts_with("/*") && !token.starts_with("//") {
                return Some(token);
            }
        }
    })
}

/// Where a comment begins that does not end in `text`.
fn open_comment(text: &str) -> Option<usize> {
    text.rfind("/*").filter(|&start| !text[start..].contains("*/"))
}

fn unescaped(text: &str, wanted: char) -> Option<usize> {
    let mut escaped = false;
    text.find(|each| {
        let is_found = each == wanted && !escaped;
        escaped = each == '\\' && !escaped;
        is_found
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_definitions_in_old_and_new_styles_but_not_declarations() {
        let text = r#"
            /* int commented(void) { } */
            #define MACRO(x) { \
                hidden(x);
            extern int elsewhere; int prototype(int); static int own(void) { return '}'; }
            #ifdef __STDC__
            const double table[] = {
            #else
            double table[] = {
            #endif
                1, 2 };
            int (old)(a) { inner(a); }
            char *modern(const char *text) { return "{"; }
            int counter = 1;
            void renamed(void) __asm__("_label");
            void unbalanced(void) {
            #if ONE
                {
            #endif
            } int
margin (void) { }
        "#;
        let expected = ["_label", "counter", "margin", "modern", "old", "renamed", "table", "unbalanced"];
        assert_eq!(Vec::from_iter(super::defined_names(text)), expected);
    }

    #[test]
    fn finds_declarations_but_not_parameters_or_members() {
        let text = r#"extern "C" { struct s { int member; }; extern int f(int a, int b); extern char *one, two[]; }"#;
        assert_eq!(Vec::from_iter(super::declared_names(text)), ["f", "one", "two"]);
    }
}
