//! Names that are valid in TableGen and in the C++ that it writes.

use std::collections::HashSet;

/// What LLVM's own records, its namespace and the C library's macros have taken.
const TAKEN: &str = "PHI INLINEASM INLINEASM_BR KILL COPY BUNDLE STACKMAP PATCHPOINT STATEPOINT MEMBARRIER FAKE_USE \
    IMPLICIT_DEF SETOEQ SETOGT SETOGE SETOLT SETOLE SETONE SETO SETUO SETUEQ SETUGT SETUGE SETULT SETULE SETUNE SETEQ \
    SETGT SETGE SETLT SETLE SETNE SETFALSE SETTRUE NAME MVT EVT ISD MCID LLT DIE NULL EOF NAN INFINITY BUFSIZ NDEBUG \
    TARGET AROUND";

/// TableGen's keywords, and the names that a format class uses beside its operands.
const KEYWORDS: &str = "assert bit bits class code dag def defm defset deftype defvar dump else false field foreach if \
    in include int let list multiclass string then true outs ins oops iops asm opcode Inst Size";

/// Hands out names in capitals, each once.
pub(super) struct Namer(HashSet<String>);

impl Namer {
    pub fn new() -> Self {
        Self(TAKEN.split_whitespace().map(String::from).collect())
    }

    /// A name like this text.
    pub fn capitals(&mut self, text: &str) -> String {
        self.unique(identifier(text).to_ascii_uppercase())
    }

    /// This identifier, with a number if it has been taken.
    pub fn unique(&mut self, wanted: String) -> String {
        let numbered = (2..).map(|number| format!("{wanted}_{number}"));
        let mut names = std::iter::once(wanted.clone()).chain(numbered);
        names.find(|name| self.0.insert(name.clone())).expect("there is no end of numbers")
    }
}

pub(super) fn identifier(text: &str) -> String {
    let plain: String = text.chars().map(|each| if each.is_ascii_alphanumeric() { each } else { '_' }).collect();
    if plain.starts_with(|first: char| first.is_ascii_alphabetic()) { plain } else { format!("N{plain}") }
}

/// The name of an operand within a record.
pub(super) fn field(text: &str) -> String {
    let name = identifier(text);
    let is_taken = KEYWORDS.split_whitespace().any(|word| word == name) || name.starts_with("funct");
    // The fields of LLVM's instructions all have a capital.
    if is_taken || name.contains(|each: char| each.is_ascii_uppercase()) { format!("{name}_op") } else { name }
}

/// Any text as a string of C++.
pub(super) fn literal(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'\n' => "\\n".into(),
        b'\t' => "\\t".into(),
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}
