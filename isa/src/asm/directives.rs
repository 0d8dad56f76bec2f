//! The directives of the GNU assembler that compilers and people use for sections, symbols and data.

use std::ops::RangeInclusive;

use super::{Assembler, Binding, Contents, Flags};
use crate::SymbolKind;
use crate::syntax::{Expression, Misfit, Token, unescape};

/// The directives for integers, with their sizes.
const DATA: [(&str, u32); 12] = [
    (".byte", 1),
    (".2byte", 2),
    (".short", 2),
    (".half", 2),
    (".hword", 2),
    (".4byte", 4),
    (".word", 4),
    (".long", 4),
    (".int", 4),
    (".8byte", 8),
    (".quad", 8),
    (".dword", 8),
];

/// What changes nothing in a static program.
const IGNORED: [&str; 7] = [".hidden", ".protected", ".internal", ".ident", ".addrsig", ".addrsig_sym", ".extern"];

/// An alignment is at most this many bytes.
const MOST_ALIGNMENT: u32 = 1 << 24;

type Arguments<'a, 't> = [&'a [Token<'t>]];

impl Assembler<'_> {
    /// `tokens` start with the directive's name.
    pub(super) fn directive(&mut self, name: &str, tokens: &[Token]) -> Result<(), Misfit> {
        let name = &*name.to_ascii_lowercase();
        let is_listed = |ignored: &String| {
            let mut own = tokens.iter();
            ignored.split_whitespace().all(|word| matches!(own.next(), Some(Token::Word(it)) if *it == word))
        };
        if IGNORED.contains(&name) || name.starts_with(".cfi_") || self.isa.syntax.ignored.iter().any(is_listed) {
            return Ok(());
        }
        let tokens = &tokens[1..];
        let arguments: Vec<_> =
            tokens.split(|&token| token == Token::Mark(',')).filter(|_| !tokens.is_empty()).collect();
        if let Some(&(_, size)) = DATA.iter().find(|(known, _)| *known == name) {
            return arguments.iter().try_for_each(|argument| self.datum(size, argument));
        }
        match (name, &arguments[..]) {
            (".text" | ".data" | ".bss" | ".rodata", []) => self.enter(name, None),
            (".section", [_, ..]) => self.section(&arguments)?,
            (".pushsection", [_, ..]) => {
                self.stack.push(self.section);
                self.section(&arguments)?;
            }
            (".popsection", []) => {
                let outer = self.stack.pop().ok_or_else(|| "no `.pushsection` comes before this".to_owned())?;
                self.switch(outer);
            }
            (".previous", []) => self.switch(self.previous),
            (".globl" | ".global" | ".weak" | ".local", [_, ..]) => {
                arguments.iter().try_for_each(|symbol| self.bind(name, symbol))?;
            }
            (".type", [symbol, kind]) => {
                let (id, kind) = (self.symbol_in(symbol)?, spelled(kind).to_ascii_lowercase());
                let kinds = [("func", SymbolKind::Function), ("object", SymbolKind::Data)];
                let kind = kinds.into_iter().find(|(word, _)| kind.contains(word));
                self.object.symbols[id as usize].kind = kind.map_or(SymbolKind::Other, |(_, kind)| kind);
            }
            (".size", [symbol, size]) => {
                let id = self.symbol_in(symbol)?;
                self.object.symbols[id as usize].size = Some(self.detached(size)?);
            }
            (".set" | ".equ", [[Token::Word(symbol) | Token::Text(symbol)], value]) => self.equate(symbol, value)?,
            (".comm" | ".lcomm", [symbol, size, align @ ..]) if align.len() < 2 => {
                self.common(name, symbol, size, align)?
            }
            (".align" | ".p2align" | ".balign", [amount, rest @ ..]) if rest.len() < 3 => {
                self.align(name, amount, rest)?
            }
            (".zero" | ".space" | ".skip", [count, fill @ ..]) if fill.len() < 2 => {
                let count = self.constant(count, 0..=u32::MAX.into())? as u32;
                let byte = self.optional(fill.first(), -128..=255)?.unwrap_or(0) as u8;
                self.push(Contents::Fill { count, byte })?;
            }
            (".fill", [count, rest @ ..]) if rest.len() < 3 => self.fill(count, rest)?,
            (".ascii" | ".asciz" | ".string", _) => {
                for argument in arguments {
                    argument.iter().try_for_each(|text| self.bytes(&quoted(std::slice::from_ref(text))?))?;
                    self.bytes(if name == ".ascii" { &[] } else { &[0] })?;
                }
            }
            (".float" | ".single" | ".double", _) => arguments.iter().try_for_each(|it| self.float(name, it))?,
            (".uleb128" | ".sleb128", _) => {
                for argument in arguments {
                    let value = self.expression(argument)?;
                    self.push(Contents::Leb { is_signed: name == ".sleb128", value })?;
                }
            }
            (".file", _) => self.file(tokens)?,
            (".loc", _) => self.location(tokens)?,
            _ => return Err(misuse(name)),
        }
        Ok(())
    }

    pub(super) fn constant(&mut self, tokens: &[Token], range: RangeInclusive<i64>) -> Result<i64, Misfit> {
        match self.expression(tokens)? {
            Expression::Number(number) if range.contains(&number) => Ok(number),
            Expression::Number(number) => {
                Err(format!("{number} is not from {} to {}", range.start(), range.end()).into())
            }
            _ => Err(Misfit::new(
                format!("`{}` is not a constant", spelled(tokens)),
                "use numbers, and what `.set` has made of them",
            )),
        }
    }

    fn optional(&mut self, tokens: Option<&&[Token]>, range: RangeInclusive<i64>) -> Result<Option<i64>, Misfit> {
        tokens.filter(|tokens| !tokens.is_empty()).map(|tokens| self.constant(tokens, range)).transpose()
    }

    fn symbol_in(&mut self, tokens: &[Token]) -> Result<u32, Misfit> {
        match tokens {
            [Token::Word(name) | Token::Text(name)] => Ok(self.named(name)),
            _ => Err(format!("expected a symbol, found `{}`", spelled(tokens)).into()),
        }
    }

    fn bind(&mut self, directive: &str, symbol: &[Token]) -> Result<(), Misfit> {
        let id = self.symbol_in(symbol)? as usize;
        self.declared_local.resize(self.object.symbols.len(), false);
        self.declared_local[id] = directive == ".local";
        let binding = &mut self.object.symbols[id].binding;
        *binding = match directive {
            ".local" => Binding::Local,
            _ if directive == ".weak" || *binding == Binding::Weak => Binding::Weak,
            _ => Binding::Global,
        };
        Ok(())
    }

    fn section(&mut self, arguments: &Arguments) -> Result<(), Misfit> {
        let name = if let [Token::Text(name)] = arguments[0] { (*name).to_owned() } else { spelled(arguments[0]) };
        let flags = match arguments.get(1) {
            Some([Token::Text(letters)]) if letters.contains('T') => {
                return Err(Misfit::new("there is no storage for threads", "make the variables ordinary ones"));
            }
            Some([Token::Text(letters)]) => Some(Flags {
                is_loaded: letters.contains('a'),
                is_writable: letters.contains('w'),
                is_code: letters.contains('x'),
                is_zeros: arguments
                    .get(2)
                    .map_or(Flags::usual_for(&name).is_zeros, |it| spelled(it).ends_with("nobits")),
                is_retained: letters.contains('R'),
            }),
            None if !name.is_empty() => None,
            _ => return Err(misuse(".section")),
        };
        self.enter(&name, flags);
        Ok(())
    }

    fn common(&mut self, directive: &str, symbol: &[Token], size: &[Token], align: &Arguments) -> Result<(), Misfit> {
        let (id, count) = (self.symbol_in(symbol)?, self.constant(size, 0..=u32::MAX.into())?);
        let (section, previous) = (self.section, self.previous);
        self.enter(&format!(".bss.{}", spelled(symbol)), None);
        let outcome =
            self.align(".balign", align.first().copied().unwrap_or(&[Token::Number("8")]), &[]).and_then(|()| {
                let here = self.here();
                self.define(id, here)?;
                self.push(Contents::Fill { count: count as u32, byte: 0 })
            });
        self.switch(section);
        self.previous = previous;
        let symbol = &mut self.object.symbols[id as usize];
        (symbol.kind, symbol.size) = (SymbolKind::Data, Some(Expression::Number(count)));
        if directive == ".comm" && self.declared_local.get(id as usize) != Some(&true) {
            symbol.binding = Binding::Weak;
        }
        outcome
    }

    fn align(&mut self, directive: &str, amount: &[Token], rest: &Arguments) -> Result<(), Misfit> {
        let bytes = match directive == ".balign" || directive == ".align" && self.isa.syntax.aligns_in_bytes {
            true => self.constant(amount, 0..=MOST_ALIGNMENT.into())?.max(1) as u32,
            false => 1 << self.constant(amount, 0..=MOST_ALIGNMENT.ilog2().into())?,
        };
        if !bytes.is_power_of_two() {
            return Err(format!("{bytes} is not a power of two").into());
        }
        let fill = self.optional(rest.first(), -128..=255)?.map(|byte| byte as u8);
        let most = self.optional(rest.get(1), 0..=u32::MAX.into())?.map_or(u32::MAX, |most| most as u32);
        let section = &mut self.object.sections[self.section];
        section.align = section.align.max(bytes);
        self.push(Contents::Align { bytes, fill, most })
    }

    fn datum(&mut self, size: u32, tokens: &[Token]) -> Result<(), Misfit> {
        match self.expression(tokens)? {
            Expression::Number(number) => self.bytes(&self.isa.datum(number, size)?),
            value => self.push(Contents::Datum { size, value }),
        }
    }

    fn fill(&mut self, count: &[Token], rest: &Arguments) -> Result<(), Misfit> {
        let size = self.optional(rest.first(), 1..=8)?.unwrap_or(1) as u32;
        let one = self.isa.datum(self.optional(rest.get(1), i64::MIN..=i64::MAX)?.unwrap_or(0), size)?;
        if one.iter().all(|&byte| byte == one[0]) {
            let count = self.constant(count, 0..=(u32::MAX / size).into())? as u32 * size;
            return self.push(Contents::Fill { count, byte: one[0] });
        }
        let count = self.constant(count, 0..=1 << 16)? as usize;
        self.bytes(&one.repeat(count))
    }

    fn float(&mut self, directive: &str, tokens: &[Token]) -> Result<(), Misfit> {
        let text = spelled(tokens);
        let (bits, size) = match directive {
            ".double" => (text.parse().map(f64::to_bits), 8),
            _ => (text.parse().map(|single: f32| single.to_bits().into()), 4),
        };
        let bits = bits.map_err(|_| format!("`{text}` is not a decimal number"))?;
        self.bytes(&self.isa.bytes_of(bits, size).collect::<Vec<_>>())
    }
}

impl crate::Isa {
    /// The bytes of an integer, which may be signed or not.
    pub(crate) fn datum(&self, number: i64, size: u32) -> Result<Vec<u8>, String> {
        match size >= 8 || (-1 << (8 * size - 1)..1 << (8 * size)).contains(&number) {
            true => Ok(self.bytes_of(number as u64, size).collect()),
            false => Err(format!("{number} does not fit {} bits", 8 * size)),
        }
    }
}

fn spelled(tokens: &[Token]) -> String {
    tokens.iter().map(Token::to_string).collect()
}

pub(super) fn quoted(tokens: &[Token]) -> Result<Vec<u8>, Misfit> {
    match tokens {
        [Token::Text(text)] => Ok(unescape(text)?),
        _ => Err(format!("expected text in double quotes, found `{}`", spelled(tokens)).into()),
    }
}

/// The error for a directive that is unknown, or that is given the wrong arguments.
fn misuse(name: &str) -> Misfit {
    const USAGES: [(&str, &str); 10] = [
        (".text .data .bss .rodata .previous .popsection", ""),
        (".section .pushsection", " NAME, \"FLAGS\", @TYPE"),
        (".globl .global .weak .local", " SYMBOL"),
        (".type", " SYMBOL, @function"),
        (".size .set .equ", " SYMBOL, VALUE"),
        (".comm .lcomm", " SYMBOL, SIZE, ALIGNMENT"),
        (".align .p2align .balign", " AMOUNT"),
        (".zero .space .skip", " COUNT"),
        (".fill", " COUNT, SIZE, VALUE"),
        (".ascii .asciz .string", " \"TEXT\""),
    ];
    let all = || USAGES.iter().flat_map(|(names, usage)| names.split(' ').map(move |name| (name, usage)));
    if let Some((_, usage)) = all().find(|(known, _)| *known == name) {
        return Misfit::new(format!("`{name}` is given the wrong arguments"), format!("write `{name}{usage}`"));
    }
    let remedy = match tram_support::did_you_mean(name, all().map(|it| it.0).chain(DATA.map(|it| it.0))) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "for macros and conditions use the C preprocessor; a directive that does not matter can be listed as \
                 `ignored` under [assembly] in the table's companion file"
            .to_owned(),
    };
    Misfit::new(format!("`{name}` is not a directive that tram knows"), remedy)
}
