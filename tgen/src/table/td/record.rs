//! TableGen files as data, and their text.

use std::fmt;

use tram_isa::RowId;

const COLUMNS: usize = 100;

/// One `.td` file. It displays as its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// With its extension.
    pub name: String,
    /// What it holds, in order.
    pub items: Vec<Item>,
}

/// A statement of a [`File`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A comment, after an empty line.
    Comment(String),
    /// The name of a file to include.
    Include(String),
    /// A `def`, a `defm` or a `class`.
    Record(Record),
    /// Items that are repeated for each of some values.
    Foreach {
        /// What stands for the value.
        variable: String,
        /// In TableGen's notation.
        values: Vec<String>,
        /// What is repeated.
        items: Vec<Item>,
    },
}

/// A `def`, a `defm` or a `class`. All values are in TableGen's notation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Which of the three.
    pub keyword: &'static str,
    /// Empty if it has none.
    pub name: String,
    /// Those of a class, each with its type.
    pub parameters: Vec<String>,
    /// The classes that it derives from, each with its arguments.
    pub parents: Vec<(String, Vec<String>)>,
    /// The fields that it adds, each with its type and any value.
    pub fields: Vec<String>,
    /// The fields that it sets, and their values.
    pub lets: Vec<(String, String)>,
    /// The row that it is the instruction of.
    pub row: Option<RowId>,
}

impl Record {
    pub(super) fn def(name: impl Into<String>) -> Self {
        Self { keyword: "def", name: name.into(), ..Self::default() }
    }

    pub(super) fn class(name: impl Into<String>, parameters: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { keyword: "class", parameters: parameters.into_iter().map(Into::into).collect(), ..Self::def(name) }
    }

    pub(super) fn plain(self, parent: impl Into<String>) -> Self {
        self.of(parent, Vec::<String>::new())
    }

    pub(super) fn of(
        mut self,
        parent: impl Into<String>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.parents.push((parent.into(), arguments.into_iter().map(Into::into).collect()));
        self
    }

    pub(super) fn set(mut self, field: impl Into<String>, value: impl ToString) -> Self {
        self.lets.push((field.into(), value.to_string()));
        self
    }
}

impl From<Record> for Item {
    fn from(record: Record) -> Self {
        Self::Record(record)
    }
}

/// Any text as a string.
pub(super) fn string(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', "\\t");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}

pub(super) fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    format!("[{}]", items.into_iter().map(Into::into).collect::<Vec<_>>().join(", "))
}

pub(super) fn dag(operator: &str, arguments: impl IntoIterator<Item = impl Into<String>>) -> String {
    let arguments: Vec<_> = arguments.into_iter().map(Into::into).collect();
    format!("({operator}{}{})", if arguments.is_empty() { "" } else { " " }, arguments.join(", "))
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines = Vec::new();
        print(&self.items, "", &mut lines);
        let lines = lines.iter().skip_while(|line| line.is_empty());
        lines.into_iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

fn print(items: &[Item], indent: &str, lines: &mut Vec<String>) {
    let inner = format!("{indent}  ");
    let mut is_apart = false;
    for (index, item) in items.iter().enumerate() {
        let has_body = match item {
            Item::Record(record) => !record.fields.is_empty() || !record.lets.is_empty(),
            Item::Foreach { .. } => true,
            _ => false,
        };
        let follows_comment = index > 0 && matches!(items[index - 1], Item::Comment(_));
        if index > 0 && (matches!(item, Item::Comment(_)) || (has_body || is_apart) && !follows_comment) {
            lines.push(String::new());
        }
        is_apart = has_body;
        match item {
            Item::Comment(text) => wrap(
                &format!("{indent}// {}", text.replace(char::is_control, " ")),
                &format!("{indent}// "),
                true,
                lines,
            ),
            Item::Include(name) => lines.push(format!("{indent}include {}", string(name))),
            Item::Foreach { variable, values, items } => {
                lines.push(format!("{indent}foreach {variable} = {} in {{", list(values)));
                print(items, &inner, lines);
                lines.push(format!("{indent}}}"));
            }
            Item::Record(record) => {
                let angled =
                    |all: &[String]| if all.is_empty() { String::new() } else { format!("<{}>", all.join(", ")) };
                let parents: Vec<_> =
                    record.parents.iter().map(|(name, arguments)| format!("{name}{}", angled(arguments))).collect();
                let name = format!("{} {}{}", record.keyword, record.name, angled(&record.parameters));
                let colon = if parents.is_empty() { "" } else { " : " };
                let head = format!(
                    "{indent}{}{colon}{}{}",
                    name.trim_end(),
                    parents.join(", "),
                    if has_body { " {" } else { ";" }
                );
                wrap(&head, &format!("{indent}    "), false, lines);
                let lets = record.lets.iter().map(|(field, value)| format!("let {field} = {value}"));
                for statement in record.fields.iter().cloned().chain(lets) {
                    wrap(&format!("{inner}{statement};"), &format!("{inner}    "), false, lines);
                }
                lines.extend(has_body.then(|| format!("{indent}}}")));
            }
        }
    }
}

/// Breaks a long line. Prose is broken at any space; code at the least nested comma or colon that is not in a string.
fn wrap(line: &str, continuation: &str, is_prose: bool, lines: &mut Vec<String>) {
    let (mut depth, mut is_quoted, mut is_escaped, mut best) = (0, false, false, None);
    let mut previous = ' ';
    for (at, each) in line.char_indices().take_while(|&(at, _)| at <= COLUMNS && line.len() > COLUMNS) {
        match each {
            '"' if !is_escaped && !is_prose => is_quoted = !is_quoted,
            // Code in braces has `<` and `>` as operators.
            '<' | '>' if line.contains("[{") => {}
            '(' | '[' | '{' | '<' if !is_quoted && !is_prose => depth += 1,
            ')' | ']' | '}' | '>' if !is_quoted && !is_prose => depth -= 1,
            ' ' if !is_quoted && at > COLUMNS / 4 && (is_prose || previous == ',' || line[at..].starts_with(" : ")) => {
                best = best.filter(|&(least, _)| least < depth).or(Some((depth, at)));
            }
            _ => {}
        }
        (is_escaped, previous) = (each == '\\' && !is_escaped, each);
    }
    match best {
        Some((_, at)) => {
            lines.push(line[..at].into());
            wrap(&format!("{continuation}{}", &line[at + 1..]), continuation, is_prose, lines);
        }
        None => lines.push(line.into()),
    }
}
