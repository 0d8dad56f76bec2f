//! Tells the words of C and C++ apart, a line at a time, well enough to colour them.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Plain,
    Keyword,
    Number,
    Text,
    Comment,
    Directive,
}

const KEYWORDS: &str = "_Alignas _Alignof _Atomic _Bool _Complex _Generic _Noreturn _Static_assert __asm__ __attribute__ \
    alignas alignof asm auto bool break case catch char class concept const const_cast consteval constexpr constinit \
    continue decltype default delete do double dynamic_cast else enum explicit extern false final float for friend goto if \
    inline int long mutable namespace new noexcept nullptr operator override private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this throw true try typedef typename typeof union unsigned using virtual void volatile while";

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn is_keyword(word: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == word) || word.ends_with("_t")
}

/// Gives each piece of a line, and says whether a comment is open at its end. Any word is a [`Class::Plain`] here, so
/// that a whole file is quickly gone through.
pub(super) fn split(line: &str, mut is_in_comment: bool, mut give: impl FnMut(Range<usize>, Class)) -> bool {
    let mut start = 0;
    while let Some(first) = line[start..].chars().next() {
        let rest = &line[start..];
        let run = |from: usize, holds: fn(char) -> bool| rest.len() - rest[from..].trim_start_matches(holds).len();
        let (length, class) = match first {
            _ if is_in_comment || rest.starts_with("/*") => {
                let from = if is_in_comment { 0 } else { 2 };
                let end = rest[from..].find("*/").map(|at| from + at + 2);
                is_in_comment = end.is_none();
                (end.unwrap_or(rest.len()), Class::Comment)
            }
            '/' if rest.starts_with("//") => (rest.len(), Class::Comment),
            '"' | '\'' => {
                let mut is_escaped = true;
                let end = rest.find(|c: char| {
                    let is_end = c == first && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    is_end
                });
                (end.map_or(rest.len(), |at| at + 1), Class::Text)
            }
            '#' if line[..start].trim_start().is_empty() => (run(run(1, |c| c == ' '), is_in_name), Class::Directive),
            '0'..='9' => (run(0, |c| is_in_name(c) || c == '.' || c == '\''), Class::Number),
            _ if is_in_name(first) => (run(0, is_in_name), Class::Plain),
            _ => (first.len_utf8(), Class::Plain),
        };
        give(start..start + length, class);
        start += length;
    }
    is_in_comment
}

/// The same with the keywords, and with each run of one class as one piece.
pub(super) fn pieces(line: &str, is_in_comment: bool) -> Vec<(Range<usize>, Class)> {
    let mut pieces = Vec::<(Range<usize>, Class)>::new();
    split(line, is_in_comment, |range, class| {
        let is_word = class == Class::Plain && range.len() > 1;
        let class = if is_word && is_keyword(&line[range.clone()]) { Class::Keyword } else { class };
        match pieces.last_mut() {
            Some((last, kind)) if *kind == class => last.end = range.end,
            _ => pieces.push((range, class)),
        }
    });
    pieces
}

/// The name that has this character, with any that it is a member of, as in `a.b->c`.
pub(super) fn expression_at(line: &str, column: usize) -> Option<&str> {
    let (at, _) = line.char_indices().nth(column).filter(|&(_, c)| is_in_name(c))?;
    let end = line.len() - line[at..].trim_start_matches(is_in_name).len();
    let mut before = line[..at].trim_end_matches(is_in_name);
    while let Some(owner) = [".", "->", "::"].iter().find_map(|sign| before.strip_suffix(sign)) {
        before = Some(owner.trim_end_matches(is_in_name)).filter(|rest| rest.len() < owner.len())?;
    }
    Some(&line[before.len()..end]).filter(|text| !text.starts_with(|c: char| c.is_ascii_digit()) && !is_keyword(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_falls_into_its_classes() {
        use Class::*;
        let marked = |line: &'static str, is_in_comment| {
            let pieces = pieces(line, is_in_comment).into_iter().filter(|piece| piece.1 != Plain);
            (Vec::from_iter(pieces.map(|(range, class)| (&line[range], class))), split(line, is_in_comment, |_, _| {}))
        };
        let expected = vec![("int", Keyword), ("1'000u", Number), (r#""é\"/*""#, Text), ("/*/ open", Comment)];
        assert_eq!(marked(r#"int π2 = 1'000u + f("é\"/*"); /*/ open"#, false), (expected, true));
        let expected = vec![("if */", Comment), (r"'\\'", Text), ("// /*", Comment)];
        assert_eq!(marked(r"if */ x = '\\'; // /*", true), (expected, false));
        assert_eq!(marked(" # define N \"", false).0, [("# define", Directive), ("\"", Text)]);
    }

    #[test]
    fn the_expression_under_the_pointer_has_its_owners() {
        let line = "if (é.b->cd + f(x).y > 12)";
        let found = [0, 4, 6, 10, 11, 16, 19, 23, 99].map(|column| expression_at(line, column));
        assert_eq!(found, [None, Some("é"), Some("é.b"), Some("é.b->cd"), None, Some("x"), None, None, None]);
    }
}
