//! What names mean in a frame.

use std::sync::Arc;

use tram_support::Diagnostic;

use crate::target::bytes_of;
use crate::track::compute;
use crate::types::{DEEPEST_TYPE, Ty};
use crate::value::{Scalar, Storage};
use crate::{Encoding, Frame, Leaf, Length, Piece, ScopeId, SourceInfo, Stack, Target, Type, Value, VariableId};

/// A variable that is put together from pieces shows at most so many bytes.
const LARGEST_SCATTERED: u64 = 1 << 16;

/// A frame of a paused program, in which expressions are evaluated and values shown.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The program's description.
    pub info: &'a SourceInfo,
    /// The processor.
    pub target: &'a dyn Target,
    /// The frames.
    pub stack: &'a Stack,
    /// The index of the one that is meant.
    pub frame: usize,
}

/// Whether a user may call something by this name, which can lack outer namespaces and a template's arguments.
pub fn is_called(whole: &str, name: &str) -> bool {
    let ends_so = |whole: &str| whole.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"));
    let mut depth = 0;
    let outside = |&c: &char| {
        let before = depth;
        depth += i32::from(c == '<') - i32::from(c == '>');
        before == 0 && depth == 0
    };
    ends_so(whole) || whole.contains('<') && ends_so(&whole.chars().filter(outside).collect::<String>())
}

impl<'a> Context<'a> {
    fn own_frame(&self) -> Option<&'a Frame> {
        self.stack.frames.get(self.frame)
    }

    /// The variables of the frame that are in scope, those of inner blocks first.
    fn visible(&self) -> Vec<VariableId> {
        let Some(scope) = self.own_frame().and_then(|frame| frame.scope) else { return Vec::new() };
        let function = self.info.function_of(scope);
        let scopes: Vec<ScopeId> =
            self.info.outwards(scope).take_while(|&it| it != function).chain([function]).collect();
        let rank = |id: VariableId| scopes.iter().position(|&it| Some(it) == self.info.variables[id].scope);
        let mut found: Vec<_> = self.info.variables.indices().filter_map(|id| Some((rank(id)?, id))).collect();
        found.sort_by_key(|&(rank, id)| (rank, self.info.variables[id].argument, self.info.variables[id].at));
        found.into_iter().map(|it| it.1).collect()
    }

    fn listed(&self, ids: impl Iterator<Item = VariableId>) -> Vec<(&'a str, Value)> {
        let named = ids.map(|id| (self.info.variables[id].name.as_str(), id));
        named
            .filter(|it| !it.0.is_empty() && !it.0.starts_with("__"))
            .map(|(name, id)| (name, self.variable(id)))
            .collect()
    }

    /// The frame's arguments, in order.
    pub fn arguments(&self) -> Vec<(&'a str, Value)> {
        self.listed(self.visible().into_iter().filter(|&id| self.info.variables[id].argument > 0))
    }

    /// The frame's other variables that are in scope, those of inner blocks first.
    pub fn locals(&self) -> Vec<(&'a str, Value)> {
        self.listed(self.visible().into_iter().filter(|&id| self.info.variables[id].argument == 0))
    }

    /// The program's global variables.
    pub fn globals(&self) -> Vec<(&'a str, Value)> {
        self.listed(self.info.variables.indices().filter(|&id| self.info.variables[id].scope.is_none()))
    }

    /// Whether a name is that of one of the frame's variables, or of a member of `this`.
    pub fn is_local(&self, name: &str) -> bool {
        self.local(name).is_some() || self.own_member(name).is_some()
    }

    fn local(&self, name: &str) -> Option<VariableId> {
        let (frame, variables) = (self.own_frame()?, &self.info.variables);
        let is_declared = |id: VariableId| {
            variables[id].at.zip(frame.location).is_none_or(|(at, here)| at.file != here.file || at.line <= here.line)
        };
        let named = self.visible().into_iter().filter(|&id| variables[id].name == name);
        let found = named.min_by_key(|&id| !is_declared(id));
        // Away from a mark the block is not known, and a global of that name must not be taken for the local.
        let is_own = |id: &VariableId| variables[*id].scope.map(|it| self.info.function_of(it)) == frame.id.function;
        let anywhere = || variables.indices().filter(|&id| variables[id].name == name).find(is_own);
        match found {
            Some(id) if !is_declared(id) && self.global(name).is_some() => None,
            None if frame.visit.is_none() && frame.id.function.is_some() => anywhere(),
            found => found,
        }
    }

    fn own_member(&self, name: &str) -> Option<Value> {
        let this = self.variable(self.local("this")?);
        let crate::types::Shape::Pointer(class) = self.shape(&this.ty) else { return None };
        let object = self.dereference(&this).unwrap_or(Value::new(class, Storage::Bytes(Vec::new())));
        self.find_member(&object, name)
    }

    /// The one in the nearest of the function's namespaces, and then one of its own file. Another file's `static` comes last.
    fn global(&self, name: &str) -> Option<VariableId> {
        let frame = self.own_frame();
        let function = frame.and_then(|frame| frame.function.as_deref()).unwrap_or_default();
        let (name, function) = name.strip_prefix("::").map_or((name, function), |name| (name, ""));
        let file = frame.and_then(|frame| frame.location).map(|here| here.file);
        let rank = |id: VariableId| {
            let variable = &self.info.variables[id];
            let space = variable.name.strip_suffix(name).filter(|_| variable.scope.is_none())?;
            let is_elsewhere = variable.at.map(|at| at.file) != file;
            let distance = (is_elsewhere, is_elsewhere && variable.is_static);
            (space.is_empty() || space.ends_with("::"))
                .then(|| (!function.starts_with(space), usize::MAX - space.len(), distance, variable.home.is_empty()))
        };
        self.info.variables.indices().filter_map(|id| Some((rank(id)?, id))).min().map(|it| it.1)
    }

    /// A variable of the source.
    pub fn find_variable(&self, name: &str) -> Option<Value> {
        let local = self.local(name).map(|id| self.variable(id));
        local.or_else(|| self.own_member(name)).or_else(|| self.global(name).map(|id| self.variable(id)))
    }

    /// A variable, a constant of an enumeration, a symbol or a register.
    pub(crate) fn lookup(&self, name: &str) -> Result<Value, Diagnostic> {
        let found = self.find_variable(name).or_else(|| self.enumerator(name)).or_else(|| self.symbol(name));
        found.or_else(|| self.register(name.trim_start_matches('$'))).ok_or_else(|| {
            let problem = Diagnostic::error("no-variable", format!("there is no variable `{name}` here"));
            if self.info.variables.is_empty() {
                return problem.with_remedy("compile the program with -g or -O0 to see its variables");
            }
            let known = [self.arguments(), self.locals(), self.globals()].concat();
            problem.with_suggestion(name, known.iter().map(|it| it.0))
        })
    }

    pub(crate) fn register(&self, name: &str) -> Option<Value> {
        let (contents, bits) = self.target.named_register(name)?;
        let encoding = if bits >= 8 && bits.is_power_of_two() { Encoding::Signed } else { Encoding::Unsigned };
        let ty = Ty::Plain(encoding, u64::from(bits.min(64).div_ceil(8).next_power_of_two()));
        Some(Value::new(ty, Storage::Register(name.into(), contents)))
    }

    fn enumerator(&self, name: &str) -> Option<Value> {
        self.info.types.iter_enumerated().find_map(|(id, ty)| {
            let Type::Enum(enumeration) = ty else { return None };
            let space = enumeration.name.rsplit_once("::").map_or("", |it| it.0);
            let is_meant =
                |own: &str| [&enumeration.name[..], space].iter().any(|it| is_called(&format!("{it}::{own}"), name));
            let &(_, number) = enumeration.values.iter().find(|it| name.ends_with(&it.0) && is_meant(&it.0))?;
            self.convert(Scalar::Integer(number.into()), Ty::Declared(id)).ok()
        })
    }

    /// Without a type, its size says what it is.
    fn symbol(&self, name: &str) -> Option<Value> {
        let function = self.info.scopes.iter().find(|it| it.symbol.is_some() && it.function.as_deref() == Some(name));
        let object = self.target.object(function.and_then(|it| it.symbol.as_deref()).unwrap_or(name))?;
        let ty = match (object.address.space, object.size) {
            (None, _) => Ty::Code,
            (_, size @ (1 | 2 | 4 | 8)) => Ty::Plain(Encoding::Signed, size),
            (_, size) => Ty::Array(Arc::new(Ty::Plain(Encoding::Unsigned, 1)), size),
        };
        Some(Value::new(ty, Storage::Memory(object.address)))
    }

    fn variable(&self, id: VariableId) -> Value {
        let variable = &self.info.variables[id];
        self.placed(id, self.with_lengths(Ty::Declared(variable.ty), 0))
    }

    fn placed(&self, id: VariableId, ty: Ty) -> Value {
        let (home, frame) = (&self.info.variables[id].home, self.own_frame());
        let visit = frame.and_then(|frame| frame.visit.as_ref()).filter(|_| home.is_empty());
        let slot = |slot: u32| match visit {
            Some(visit) => visit.slot(slot),
            None => *frame?.slots.get(slot as usize)?,
        };
        let at_mark = visit.into_iter().flat_map(|visit| &self.info.marks[visit.mark].values).filter(|it| it.0 == id);
        let size = self.size(&ty).min(LARGEST_SCATTERED);
        let mut bytes = Vec::new();
        for piece in home.iter().chain(at_mark.map(|it| &it.1)) {
            let Some(number) = compute(&piece.formula, self.info, self.target, slot) else { continue };
            let (offset, length) = piece.part.unwrap_or((0, size));
            let length = length.min(size.saturating_sub(offset));
            let own = match piece.in_memory.then(|| self.start_of(piece, number)) {
                Some(address) if piece.part.is_none() => return Value::new(ty, Storage::Memory(address)),
                Some(address) if !self.stack.is_settled(address, length, self.target) => continue,
                Some(address) => self.target.read(address, length).unwrap_or_default(),
                None => bytes_of(number.into(), length, self.target),
            };
            bytes.resize(size as usize, None);
            bytes.iter_mut().skip(offset as usize).zip(own).for_each(|(byte, own)| *byte = Some(own));
        }
        Value::new(ty, Storage::Bytes(bytes))
    }

    fn start_of(&self, piece: &Piece, offset: u64) -> crate::Address {
        let object = |leaf| match leaf {
            Leaf::Symbol(index) => self.target.object(self.info.symbols.get(index as usize)?),
            _ => None,
        };
        let named = piece.formula.leaves().find_map(object).map(|it| crate::Address { offset, ..it.address });
        named.unwrap_or(self.target.in_default_space(offset))
    }

    /// Gives arrays of variable length the lengths that they have in this frame.
    fn with_lengths(&self, ty: Ty, depth: usize) -> Ty {
        let (Ty::Declared(id), true) = (&ty, depth < DEEPEST_TYPE) else { return ty };
        let inner = |of| Some(self.with_lengths(Ty::Declared(of), depth + 1)).filter(|it| *it != Ty::Declared(of));
        let sized = match self.info.types[*id] {
            Type::Array(of, Length::Variable(ref name)) => self.local(name).and_then(|length| {
                let length = self.placed(length, Ty::Declared(self.info.variables[length].ty));
                let count = self.scalar(&length).ok()?.integer() as u64;
                Some(Ty::Array(Arc::new(inner(of).unwrap_or(Ty::Declared(of))), count))
            }),
            Type::Array(of, Length::Fixed(count)) => inner(of).map(|of| Ty::Array(Arc::new(of), count)),
            Type::Pointer(to) => inner(to).map(Ty::pointer),
            Type::Alias(_, of) | Type::Qualified(_, of) => inner(of),
            _ => None,
        };
        sized.unwrap_or(ty)
    }
}
