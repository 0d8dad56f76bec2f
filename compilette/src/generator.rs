//! Writes a compilette's stencils, and the C that takes its place and generates it.

use std::collections::HashMap;

use index_vec::IndexVec;
use tram_support::{Diagnostic, Span};

use crate::expression::mistyped;
use crate::plan::{MOST_VARIANTS, Node, plan};
use crate::state::{Home, homes};
use crate::stencil::{BRANCH, HOLE_PREFIX, NEXT, PREFIX};
use crate::syntax::{Count, Declared, Expression, Form, Function, Late, Statement, VariableId};
use crate::trace::{Instance, Trace, in_place, spelled, tree};
use crate::types::{Lanes, MOST_LANES, Type};

/// The most ways in which a compilette's late widths and lanes may be settled.
const MOST_INSTANCES: usize = 64;
/// The late numbers of lanes that get code of their own, if that is not too much. A loop serves the others.
const OWN_LANES: [u32; 5] = [1, 2, 4, 8, 16];

/// The user can do nothing about a warning in generated C.
pub(crate) const QUIET: &str = "\n#pragma clang diagnostic push\n#pragma clang diagnostic ignored \"-Weverything\"";
pub(crate) const LOUD: &str = "\n#pragma clang diagnostic pop\n";

/// These end the line before a stretch of the user's own C, and start the line after it.
pub(crate) const USERS_START: &str = "/* h2: the user's C */";
pub(crate) const USERS_END: &str = "/* h2: generated C */";

/// The stencils of one file.
#[derive(Default)]
pub(crate) struct Stencils {
    pub text: String,
    /// By their C.
    names: HashMap<String, String>,
    instances: usize,
}

/// C that makes what follows seem to stand at the start of the span.
pub(crate) fn line_marker(span: &Span) -> String {
    let (text, start) = (span.source().text(), span.range().start);
    let column = start - text[..start].rfind('\n').map_or(0, |end| end + 1);
    let escaped = |byte: u8| {
        if byte.is_ascii_graphic() && !b"\"\\?".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("\\{byte:03o}")
        }
    };
    let name: String = span.source().name().bytes().map(escaped).collect();
    format!("\n#line {} \"{name}\"\n{:column$}", span.line(), "", column = column.min(1000))
}

/// Puts each line of a generator that has no marker at the compilette's line. Left to count on from the last marker,
/// its code would belong to whatever follows in the file, or to lines that the file does not have.
fn pinned(generator: &str, line: usize) -> String {
    let (mut text, mut is_users, mut is_marked) = (String::new(), false, true);
    for next in generator.split_inclusive('\n') {
        is_users &= !next.starts_with(USERS_END);
        if !is_users && !is_marked && !next.starts_with('#') {
            text += &format!("#line {line}\n");
        }
        text += next;
        is_users |= next.trim_end().ends_with(USERS_START);
        is_marked = next.starts_with("#line");
    }
    text
}

pub(crate) fn generate(function: &Function, registers: usize, stencils: &mut Stencils) -> Result<String, Diagnostic> {
    let mut text = format!(
        "{{{QUIET}{}unsigned long h2_at = (unsigned long)ptr, h2_end = __tram_buffer_end(h2_at);\n\
         _Bool h2_reached = 1;\n",
        line_marker(&function.span)
    );
    for (index, late) in function.late_counts.iter().enumerate() {
        text += &format!("__auto_type h2_count{index} = {};\n", in_place(late));
    }
    let (mut problem, mut is_possible) = (None, false);
    for counts in instances(function)? {
        let holds = |(index, count): (usize, &Option<u32>)| match count {
            Some(count) => format!(" && h2_count{index} == {count}"),
            None => format!(" && h2_count{index} >= 1 && h2_count{index} <= {MOST_LANES}"),
        };
        let condition: String = counts.iter().enumerate().map(holds).collect();
        let mut seen = HashMap::new();
        let name = |variable: &crate::syntax::Variable| {
            let earlier = seen.entry(variable.name.clone()).and_modify(|count| *count += 1).or_insert(0);
            format!("v{}_{}", if *earlier == 0 { String::new() } else { earlier.to_string() }, variable.name)
        };
        let instance = Instance { function, counts, names: function.variables.iter().map(name).collect() };
        // Some late types may not suit one another. Those fail at generation, unless all do.
        match Writer::write(&instance, registers, stencils) {
            Ok(code) => {
                text += &format!("if (h2_end{condition}) {{\n{code}}} else ");
                is_possible = true;
            }
            Err(refusal) => _ = problem.get_or_insert(refusal),
        }
    }
    match problem.filter(|_| !is_possible) {
        Some(problem) => Err(problem),
        None => {
            Ok(pinned(&format!("{text}h2_at = 0;\nptr = __tram_finish(ptr, h2_at);{LOUD}}}"), function.span.line()))
        }
    }
}

/// The ways to settle the late counts. Those with counted lanes come after those that they stand in for.
fn instances(function: &Function) -> Result<Vec<Vec<Option<u32>>>, Diagnostic> {
    let mut types: Vec<Declared> =
        function.variables.iter().map(|it| it.ty.clone()).chain(function.result.clone()).collect();
    let mut look = |it: &Expression| types.extend(if let Form::Cast(ty) = &it.form { Some(ty.clone()) } else { None });
    function.body.iter().for_each(|statement| statement.visit_expressions(&mut look));
    for own_lanes in [&OWN_LANES[..], &OWN_LANES[..1], &[]] {
        let mut all = vec![Vec::new()];
        for index in 0..function.late_counts.len() {
            let widths = types.iter().filter(|ty| ty.bits == Count::Late(index)).map(|ty| ty.kind.widths());
            let choices: Vec<_> = match widths.min_by_key(|widths| widths.len()) {
                Some(widths) => widths.iter().copied().map(Some).collect(),
                None => own_lanes.iter().copied().map(Some).chain([None]).collect(),
            };
            let longer =
                all.iter().flat_map(|counts: &Vec<_>| choices.iter().map(|&choice| [&counts[..], &[choice]].concat()));
            all = longer.take(MOST_INSTANCES + 1).collect();
        }
        if all.len() <= MOST_INSTANCES {
            return Ok(all);
        }
    }
    let message = format!("the late widths of this compilette have more than {MOST_INSTANCES} combinations");
    Err(mistyped(&function.span, message, "write widths that are equal in the same words, or fix some"))
}

/// How a stencil ends.
#[derive(Clone, Copy)]
enum Ending<'a> {
    Next,
    /// It goes to the branch's hole, if a test has this outcome or if there is none.
    Branch(Option<(&'a Expression, bool)>),
    Return,
}

struct Writer<'a> {
    instance: &'a Instance<'a>,
    homes: IndexVec<VariableId, Home>,
    stencils: &'a mut Stencils,
    text: String,
    stretches: usize,
}

impl<'a> Writer<'a> {
    fn write(instance: &Instance, registers: usize, stencils: &mut Stencils) -> Result<String, Diagnostic> {
        let function = instance.function;
        let mut nodes = plan(instance, &function.body)?;
        if !matches!(nodes.first(), Some(Node::Stretch(_))) {
            nodes.insert(0, Node::Stretch(&[]));
        }
        if !matches!(nodes.last(), Some(Node::Stretch(_))) {
            nodes.push(Node::Stretch(&[]));
        }
        let passed = function.variables.iter().take(function.parameters).map(|it| &it.ty).chain(&function.result);
        if let Some(ty) =
            passed.clone().find(|ty| !ty.is_array && matches!(instance.resolve(ty).lanes, Lanes::Counted(_)))
        {
            return Err(mistyped(&ty.span, "C cannot pass a vector with so many lanes", "pass an array"));
        }
        if let Some(ty) = function.result.as_ref().filter(|ty| nodes.len() > 1 && instance.resolve(ty).is_vector()) {
            return Err(mistyped(
                &ty.span,
                "a compilette with so many late values cannot return a vector",
                "store it in an array",
            ));
        }

        let homes = homes(instance, &nodes, registers);
        let mut names = instance.names.clone();
        stencils.instances += 1;
        let number = stencils.instances;
        for variable in homes.indices().filter(|&variable| homes[variable] == Home::Static) {
            names[variable] = format!("h2_{number}{}", names[variable]);
            stencils.text += &format!("H2_STATIC {};\n", instance.type_of(variable).declare(&names[variable]));
        }
        let instance = &Instance { function, counts: instance.counts.clone(), names };
        let mut writer = Writer { instance, homes, stencils, text: String::new(), stretches: 0 };
        if nodes.len() > 1 {
            let [next, branch] =
                [NEXT, BRANCH].map(|hole| writer.signature(&writer.continuation(hole), &writer.arguments()));
            writer.stencils.text += &format!("{next};\n{branch};\n");
        }
        let Some((Node::Stretch(last), others)) = nodes.split_last() else { unreachable!("one was added") };
        writer.nodes(others)?;
        writer.if_reached(|writer| writer.stretch(last, Ending::Return, None).map(drop))?;
        Ok(writer.text)
    }

    fn nodes(&mut self, nodes: &[Node]) -> Result<(), Diagnostic> {
        nodes.iter().try_for_each(|node| self.if_reached(|writer| writer.node(node)))
    }

    /// Nothing is generated or evaluated between a stencil that always returns and the next target of a branch.
    fn if_reached(&mut self, write: impl FnOnce(&mut Self) -> Result<(), Diagnostic>) -> Result<(), Diagnostic> {
        self.text += "if (h2_reached) {\n";
        write(self).inspect(|()| self.text += "}\n")
    }

    fn node(&mut self, node: &Node) -> Result<(), Diagnostic> {
        match node {
            Node::Stretch(statements) => _ = self.stretch(statements, Ending::Next, None)?,
            Node::LateIf(test, then, otherwise) => {
                self.text += &format!("if ({}) {{\n", late(test)?);
                self.nodes(then)?;
                self.text += "} else {\n";
                self.nodes(otherwise)?;
                self.text += "}\n";
            }
            Node::If(test, then, otherwise) => {
                let skip = self.stretch(&[], Ending::Branch(Some((test, false))), None)?;
                self.nodes(then)?;
                let leave =
                    (!otherwise.is_empty()).then(|| self.stretch(&[], Ending::Branch(None), None)).transpose()?;
                self.aim_here(skip);
                self.nodes(otherwise)?;
                leave.into_iter().for_each(|leave| self.aim_here(leave));
            }
            Node::While(test, body) => {
                let enter = self.stretch(&[], Ending::Branch(None), None)?;
                self.text += &format!("unsigned long h2_top{enter} = h2_at;\n");
                self.nodes(body)?;
                self.aim_here(enter);
                self.stretch(&[], Ending::Branch(Some((test, true))), Some(&format!("h2_top{enter}")))?;
            }
            Node::Unrolled { counter, head, body } => self.unrolled(*counter, head, body)?,
        }
        Ok(())
    }

    fn unrolled(&mut self, counter: VariableId, head: &[&Expression; 3], body: &[Node]) -> Result<(), Diagnostic> {
        let (ty, name, span) =
            (self.instance.type_of(counter), &self.instance.function.variables[counter].name, &head[0].span);
        if ty.is_vector() || ty.is_array {
            return Err(mistyped(
                span,
                "the counter of an unrolled loop must be a number with one lane",
                "count with another variable",
            ));
        }
        let [start, test, step] = [late(head[0])?, late(head[1])?, late(head[2])?];
        // The start may name a variable of the C around it that the counter hides.
        self.text += &format!(
            "{{ __auto_type h2_start = {start}; {} = h2_start;\nfor (; h2_at && {test}; {name} = {step}) {{\n",
            ty.declare(name)
        );
        self.nodes(body)?;
        self.text += "if (!h2_reached) break;\n}\n";
        if self.homes[counter] != Home::Local {
            let operand = |form| Expression::new(form, Vec::new(), span.clone());
            let last = operand(Form::Late(Late { text: name.clone(), span: span.clone(), counter: Some(counter) }));
            self.stretch(&[Statement::Assign(operand(Form::Variable(counter)), last)], Ending::Next, None)?;
        }
        self.text += "}\n";
        Ok(())
    }

    /// Writes the generator's C for one stencil of several variants, and gives its number.
    fn stretch(&mut self, statements: &[Statement], ending: Ending, target: Option<&str>) -> Result<usize, Diagnostic> {
        let (instance, number) = (self.instance, self.stretches);
        let [next, branch] = [NEXT, BRANCH].map(|hole| {
            let names: Vec<_> = self.arguments().into_iter().map(|variable| &instance.names[variable][..]).collect();
            format!("return {}({});\n", self.continuation(hole), names.join(", "))
        });
        let write = |trace: &mut Trace| {
            trace.statements(statements)?;
            let last = match ending {
                Ending::Next => next.clone(),
                Ending::Return => instance.result().map_or("", |_| "return h2_nothing;\n").into(),
                Ending::Branch(None) => branch.clone(),
                Ending::Branch(Some((test, wanted))) => match trace.condition(test)? {
                    Ok(known) => if known == wanted { &branch } else { &next }.clone(),
                    Err(test) => format!("if (!!{test} == {}) {branch}{next}", u8::from(wanted)),
                },
            };
            trace.code += &last;
            Ok(())
        };
        // Only a lone statement can have too many variants. Its last operators then go without.
        let mut allowances = [usize::MAX].into_iter().chain((0..=MOST_VARIANTS.ilog2() as usize).rev());
        let traces = allowances.find_map(|allowance| instance.variants(allowance, MOST_VARIANTS, write).transpose());
        let traces = traces.expect("without an allowance there is one variant")?;

        let holes = traces.iter().map(|trace| trace.next_hole).max().unwrap_or(0);
        let head = self.head(number == 0);
        let choice = tree(&traces, 0, &mut |trace| {
            let end = if trace.has_returned { "h2_reached = 0;\n" } else { "" };
            format!("h2_stencil{number} = {};\n{end}", self.stencil(&head, &trace.code))
        });
        self.text += &format!(
            "unsigned h2_holes{number}[{holes}]; __attribute__((unused)) unsigned long h2_start{number} = h2_at; void *h2_stencil{number};\n"
        );
        self.text += &format!("{{ unsigned *h2_holes __attribute__((unused)) = h2_holes{number};\n{choice}}}\n");
        let branches = matches!(ending, Ending::Branch(_));
        if branches {
            self.text += &format!("h2_holes{number}[{BRANCH}] = {};\n", target.unwrap_or("h2_at"));
        }
        self.text += &format!("h2_at = __tram_emit(h2_at, h2_end, h2_stencil{number}, h2_holes{number});\n");
        self.text.extend(branches.then(|| format!("unsigned long h2_after{number} = h2_at;\n")));
        self.stretches += 1;
        Ok(number)
    }

    /// Writes an earlier stencil again, now that the address of its branch is known. It must keep its length.
    fn aim_here(&mut self, stretch: usize) {
        self.text += &format!(
            "h2_reached = 1;\nh2_holes{stretch}[{BRANCH}] = h2_at;\n\
             if (h2_at && __tram_emit(h2_start{stretch}, h2_end, h2_stencil{stretch}, h2_holes{stretch}) != h2_after{stretch}) h2_at = 0;\n"
        );
    }

    fn arguments(&self) -> Vec<VariableId> {
        self.homes.indices().filter(|&variable| self.homes[variable] == Home::Argument).collect()
    }

    /// Its name spells its type, since all files of a program share one declaration of a name.
    fn continuation(&self, hole: usize) -> String {
        let spelled = |ty: Type| ty.declare("").replace('*', "p").replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let result = self.instance.result().map_or("void".into(), spelled);
        let arguments = self.arguments().into_iter().map(|variable| spelled(self.instance.type_of(variable)));
        arguments.fold(format!("{HOLE_PREFIX}{hole}_{result}"), |name, ty| format!("{name}_{ty}"))
    }

    fn signature(&self, name: &str, parameters: &[VariableId]) -> String {
        let declare = |&variable: &VariableId| {
            let suffix = if self.homes[variable] == Home::Static { "_given" } else { "" };
            self.instance.type_of(variable).declare(&format!("{}{suffix}", self.instance.names[variable]))
        };
        let list = if parameters.is_empty() {
            "void".into()
        } else {
            parameters.iter().map(declare).collect::<Vec<_>>().join(", ")
        };
        let head = format!("{name}({list})");
        self.instance.result().map_or(format!("void {head}"), |ty| ty.declare(&head))
    }

    /// A stencil's C up to its statements, with `@` for its name. Variables start at zero.
    fn head(&self, is_entry: bool) -> String {
        let (instance, own) = (self.instance, self.homes.indices().take(self.instance.function.parameters));
        let parameters = if is_entry { own.collect() } else { self.arguments() };
        let mut text = format!("H2_STENCIL {} {{\n", self.signature("@", &parameters));
        text.extend(instance.result().map(|ty| format!("H2_LOCAL {} = {{0}};\n", ty.declare("h2_nothing"))));
        for (variable, &home) in self.homes.iter_enumerated() {
            let name = &instance.names[variable];
            match (home, parameters.contains(&variable)) {
                (Home::Static, true) => text += &format!("{name} = {name}_given;\n"),
                (Home::Static, false) if is_entry => text += &format!("__builtin_memset(&{name}, 0, sizeof {name});\n"),
                (Home::Static, false) | (_, true) => {}
                (_, false) => text += &format!("H2_LOCAL {} = {{0}};\n", instance.type_of(variable).declare(name)),
            }
        }
        text
    }

    /// The name of the stencil with this C. Variants that come to the same share one.
    fn stencil(&mut self, head: &str, code: &str) -> String {
        let instance = self.instance;
        let passed = self.arguments().into_iter().map(|variable| instance.type_of(variable).most_registers()).sum();
        let live = instance.result().map_or(0, Type::most_registers).max(passed);
        let (Stencils { text, names, .. }, whole) = (&mut *self.stencils, format!("{head}{code}}}\n"));
        let fresh = format!("{PREFIX}{live}_{}_{}", instance.function.name, names.len());
        let define = |whole: &String| {
            *text += &whole.replacen('@', &fresh, 1);
            fresh
        };
        format!("(void *){}", names.entry(whole).or_insert_with_key(define))
    }
}

fn late(expression: &Expression) -> Result<String, Diagnostic> {
    expression.is_late().then(|| spelled(expression, in_place)).ok_or_else(|| {
        mistyped(
            &expression.span,
            "the head of an unrolled loop must be known at generation",
            "use only its counter, numbers and #(…) there",
        )
    })
}
