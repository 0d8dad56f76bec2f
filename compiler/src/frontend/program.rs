//! Joins the listings of the program and of library routines into one module, taking only what is referred to.

use std::collections::{HashMap, HashSet, VecDeque};

use tram_compilette::stencil;
use tram_osal::OpId;
use tram_support::{Diagnostic, Diagnostics, Source};
use tram_tgen::Backend;

use super::library::{Library, PLAIN};
use super::listing::{Listing, number, unescape, unexpected, with_offset};
use super::{Request, clang, function, macros, placement, state};
use tram_ir::{Access, Data, Definition, Function, Inst, Line, Module, Moves, Object, Op, Operand, Symbol, SymbolId};

/// The symbols that the back end defines.
const PROVIDED: [&str; 3] = ["_exit", "__tram_heap_start", "__tram_heap_end"];
/// What the plugin's pass `tram-hide-library` adds to a name.
const HIDDEN: &str = ".linked";

/// Gives the listing of the library's member that defines a name.
type Routine<'a> = &'a dyn Fn(&str) -> Result<Option<String>, Diagnostic>;

pub(super) struct Linker<'a> {
    pub request: Request<'a>,
    /// The operation behind each of the plugin's instructions.
    pub operations: HashMap<&'a str, OpId>,
    library: &'a Library<'a>,
    routine: Routine<'a>,
    /// The program's listing, then those of library members.
    listings: Vec<Listing>,
    /// The symbol for each name in a listing; with no listing, for each name that has been sought in the library.
    symbols: HashMap<(Option<usize>, String), SymbolId>,
    names: HashSet<String>,
    pending: VecDeque<(SymbolId, usize, String)>,
    /// For each symbol, the line of the program through which it was first reached.
    reached_from: HashMap<SymbolId, Line>,
    module: Module,
    /// What all probes store to.
    probed_word: Option<SymbolId>,
    problems: Diagnostics,
    /// The listing and the symbol that are being read.
    current: (usize, Option<SymbolId>),
}

pub(super) fn read(
    listing: Listing,
    request: Request,
    backend: &Backend,
    library: &Library,
    routine: Routine,
) -> Result<Module, Diagnostics> {
    let roots = ["_start".to_owned()]
        .iter()
        .chain(request.sources.observed())
        .chain(&listing.used)
        .cloned()
        .collect::<Vec<_>>();
    let mut linker = Linker {
        request,
        operations: backend.instructions().iter().map(|each| (each.name.as_str(), each.op)).collect(),
        library,
        routine,
        module: Module {
            files: listing.files.iter().cloned().chain((!listing.notes.probed.is_empty()).then(String::new)).collect(),
            forges_pointers: listing.forges_pointers,
            has_absolute_pointers: listing.has_absolute_pointers,
            has_long_words: request.target.word_bits == 64,
            ..Module::default()
        },
        probed_word: None,
        listings: vec![listing],
        symbols: HashMap::new(),
        names: PROVIDED.map(String::from).into(),
        pending: VecDeque::new(),
        reached_from: HashMap::new(),
        problems: Diagnostics::new(),
        current: (0, None),
    };
    for entry in std::mem::take(&mut linker.listings[0].source) {
        linker.module.source.add_entry(&entry).map_err(|cause| unexpected(&format!("{entry}: {cause}")))?;
    }
    for name in roots {
        linker.symbol(&name, Line::default())?;
    }
    while let Some((symbol, listing, text)) = linker.pending.pop_front() {
        linker.current = (listing, Some(symbol));
        linker.module.symbols[symbol].definition = if text.starts_with("data") {
            Definition::Data(linker.data(&text)?)
        } else {
            Definition::Function(function::read(&text, &mut linker)?)
        };
    }
    let symbol = |name: &str| linker.symbols.get(&(Some(0), name.to_owned())).copied();
    placement::read(&linker.listings[0].linking, symbol, &mut linker.module.linking)?;
    // What the program has lost gets no name, so that it is not taken for something of the library's.
    for name in &mut linker.module.source.symbols {
        let kept = linker.symbols.get(&(Some(0), std::mem::take(name)));
        name.extend(kept.map(|&symbol| linker.module.symbols[symbol].name.as_str()));
    }
    if let Err((problem, line)) = state::pin(&mut linker.module, request.target) {
        linker.report(problem, line);
    }
    linker.problems.into_result(linker.module).map(|(module, _)| module)
}

impl Linker<'_> {
    /// What a name means in the listing that is being read.
    pub fn symbol(&mut self, name: &str, line: Line) -> Result<SymbolId, Diagnostic> {
        match self.defined(self.current.0, name, line) {
            Some(symbol) => Ok(symbol),
            None => self.routine(name, line),
        }
    }

    /// The probe with this number, as [`Probes`](crate::Probes) will look for it.
    pub fn probe(&mut self, number: u32) -> Inst {
        let size = self.request.target.words().bytes();
        let word = *self.probed_word.get_or_insert_with(|| {
            let definition = Definition::Data(Data { size, align: size, ..Data::default() });
            self.module.symbols.push(Symbol { name: "__tram_probe".into(), definition })
        });
        let line = Line::new(self.module.files.len() as u32 - 1, number + 1);
        let store = Op::Machine(self.request.target.words().store);
        let access = Access { object: Object::Symbol(word), volatile: true, ..Access::default() };
        Inst { access: Some(access), ..Inst::new(store, &[Operand::Symbol(word, 0), Operand::Const(0)], &[], line) }
    }

    /// Adds the function that stands for the moves of an `asm`.
    pub fn sequence(&mut self, moves: Moves, function: Function) -> SymbolId {
        let name = format!("asm {}", self.module.linking.sequences.len());
        let symbol = self.module.symbols.push(Symbol { name, definition: Definition::Function(function) });
        self.module.linking.sequences.push((symbol, moves));
        symbol
    }

    /// Says that the function which is being read is the code of this scope.
    pub fn name_scope(&mut self, scope: usize) {
        if let ((0, Some(symbol)), Some(scope)) = (self.current, self.module.source.scopes.raw.get_mut(scope)) {
            scope.symbol = Some(self.module.symbols[symbol].name.clone());
        }
    }

    /// A line in the function with this scope.
    pub fn line(&self, file: u32, line: u32, scope: u32) -> Line {
        let is_inlined = self.module.source.scopes.raw.get(scope as usize).is_some_and(|it| it.parent.is_some());
        Line { file, line, inlined: if is_inlined { scope + 1 } else { 0 } }
    }

    /// What a name means in the library.
    pub fn routine(&mut self, name: &str, line: Line) -> Result<SymbolId, Diagnostic> {
        let name = name.strip_prefix(PLAIN).unwrap_or(name);
        let key = (None, name.to_owned());
        if let Some(&symbol) = self.symbols.get(&key) {
            return Ok(symbol);
        }
        let is_provided = PROVIDED.contains(&name)
            || stencil::is_provided(name)
            || placement::provides(&self.listings[0].linking, name);
        let mut holder = (1..self.listings.len()).find(|&index| self.listings[index].definitions.contains_key(name));
        if holder.is_none()
            && !is_provided
            && let Some(text) = (self.routine)(name)?
        {
            holder = Some(self.listings.len());
            self.listings.push(Listing::parse(&text));
        }
        let symbol = holder.and_then(|listing| self.defined(listing, name, line)).unwrap_or_else(|| {
            if !is_provided {
                self.report(self.undefined(name), line);
            }
            self.module.symbols.push(Symbol { name: name.to_owned(), definition: Definition::External })
        });
        self.symbols.insert(key, symbol);
        Ok(symbol)
    }

    fn undefined(&self, name: &str) -> Diagnostic {
        if self.current.1.is_none() && self.request.sources.observed().any(|kept| kept == name) {
            return Diagnostic::error(
                "symbol-undefined",
                format!("the program has no global variable `{name}` to keep"),
            )
            .with_remedy("correct the name; a `static` that no code refers to also needs the attribute `used`");
        }
        self.library.lack(name).or_else(|| macros::undefined(name, self.request.target)).unwrap_or_else(|| {
            let remedy = "define it, or name the source, the object or the archive that does; a C++ function that C calls needs \
                          `extern \"C\"`, and a device's variable an address from --place";
            Diagnostic::error("symbol-undefined", format!("`{name}` is used but defined nowhere")).with_remedy(remedy)
        })
    }

    /// Records a problem at a line or, within the library, at the line of the program that led there.
    pub fn report(&mut self, problem: Diagnostic, line: Line) {
        if self.problems.iter().all(|earlier| earlier.message != problem.message) {
            let Line { file, line, .. } = self.blame(line);
            let source = self.module.files.get(file as usize).and_then(|path| Source::read(path).ok());
            let span = source.and_then(|source| clang::span(&source, line as usize, None));
            self.problems.push(problem.with_label(span, ""));
        }
    }

    fn blame(&self, line: Line) -> Line {
        let inherited = || self.reached_from.get(&self.current.1?).copied();
        if line.line > 0 { line } else { inherited().unwrap_or_default() }
    }

    fn defined(&mut self, listing: usize, name: &str, line: Line) -> Option<SymbolId> {
        let key = (Some(listing), name.to_owned());
        if let Some(&symbol) = self.symbols.get(&key) {
            return Some(symbol);
        }
        let text = self.listings[listing].definitions.get(name)?.clone();
        let plain = name.replacen(HIDDEN, "", 1);
        let numbered = (2..).map(|number| format!("{plain}.{number}"));
        let unique = std::iter::once(plain.clone()).chain(numbered).find(|name| self.names.insert(name.clone()))?;
        let symbol = self.module.symbols.push(Symbol { name: unique, definition: Definition::External });
        self.symbols.insert(key, symbol);
        self.reached_from.insert(symbol, self.blame(line));
        self.pending.push_back((symbol, listing, text));
        Some(symbol)
    }

    fn data(&mut self, text: &str) -> Result<Data, Diagnostic> {
        let mut data = Data::default();
        for line in text.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["data", name, size, align, space, kind, hex] => {
                    let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
                    let bytes = (0..hex.len()).step_by(2).map(byte).collect::<Option<_>>();
                    data.bytes = bytes.ok_or_else(|| unexpected(name))?;
                    (data.size, data.align, data.space) = (number(size)?, number(align)?, number(space)?);
                    (data.constant, data.kept) = (kind == "constant", kind == "kept");
                }
                ["pointer", offset, target] => {
                    let (name, addend) = with_offset(target.trim_start_matches('@'))?;
                    data.pointers.push((number(offset)?, self.symbol(&unescape(name), Line::default())?, addend));
                }
                _ => return Err(unexpected(line)),
            }
        }
        Ok(data)
    }
}
