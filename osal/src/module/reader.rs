//! From the XML of an `.opp` file to operations.
//!
//! Order does not matter and unknown elements are warnings, so files from other versions load. Whatever could be read
//! in two ways is an error.

use rustc_hash::FxHashMap;
use tram_support::xml::{Attribute, Element};
use tram_support::{Diagnostic, Diagnostics, Span};

use super::vocabulary::Kind;
use crate::dag::Family;
use crate::{Operand, OperandType, Operation, limits};

/// Like [`read`], but also reports all that does not belong in the file.
pub(super) fn check_and_read(root: &Element, problems: &mut Diagnostics) -> Vec<(usize, Operation)> {
    if root.name() != "osal" {
        let problem = Diagnostic::error("opp-root", format!("the root element is <{}>, not <osal>", root.name()));
        problems.push(problem.with_label(root.span(), "").with_remedy("check that this is an operation set"));
        return Vec::new();
    }
    check_vocabulary(root, Kind::Root, problems);
    read(root, problems)
}

/// The operations under `root`, each with the index of its element.
pub(super) fn read(root: &Element, problems: &mut Diagnostics) -> Vec<(usize, Operation)> {
    let mut first_of_name = FxHashMap::default();
    let mut operations = Vec::new();
    let (mut operands, mut families) = (0, 0);
    for (index, element) in root.children().iter().enumerate().filter(|(_, it)| it.name() == "operation") {
        let Some(operation) = read_operation(element, problems) else { continue };
        operands += operation.operands().count();
        families += usize::from(Family::of(&operation).is_some());
        let totals = [(operands, limits::FILE_OPERANDS, "operands"), (families, limits::FILE_FAMILIES, "families")];
        if let Some((_, most, things)) = totals.into_iter().find(|(total, most, _)| total > most) {
            let message = format!("the file has more than the limit of {most} {things} in all");
            problems
                .push(Diagnostic::error("opp-limit", message).with_label(element.span(), "").with_remedy("split it"));
            break;
        }
        let first = *first_of_name.entry(operation.name.clone()).or_insert(element);
        if !std::ptr::eq(first, element) {
            let problem = Diagnostic::warning("opp-duplicate", format!("{} is defined twice", operation.name))
                .with_label(element.span(), "")
                .with_label(first.span(), "");
            problems.push(problem.with_remedy("rename or remove one; names ignore case"));
        }
        operations.push((index, operation));
    }
    operations
}

fn check_vocabulary(element: &Element, kind: Kind, problems: &mut Diagnostics) {
    let unknown = |what: String, span: Span| {
        Diagnostic::warning("opp-unknown", format!("unknown {what} in <{}>", element.name()))
            .with_label(span, "")
            .with_remedy("tram ignores it, and keeps it on saving")
    };
    for attribute in kind.unknown_attributes(element) {
        let problem = unknown(format!("attribute `{}`", attribute.name()), attribute.span());
        problems.push(problem.with_suggestion(attribute.name(), kind.attributes()));
    }
    let name = element.name();
    let misplaced =
        |what, span| Diagnostic::error("opp-text", format!("<{name}> cannot hold {what}")).with_label(span, "");
    match (kind, element.children().first()) {
        (Kind::Leaf, Some(child)) => {
            return problems
                .push(misplaced("elements", child.span()).with_remedy("move it out, or write `<` as `&lt;`"));
        }
        (Kind::Leaf, None) => {}
        _ if element.text().is_empty() => {}
        (Kind::Flag, _) => {
            let remedy = format!("write <{name}/> to set it, or leave it out");
            problems.push(misplaced("a value", element.text_span()).with_remedy(remedy));
        }
        _ => {
            problems.push(misplaced("text", element.text_span()).with_remedy("move it into its element, or a comment"))
        }
    }
    for child in element.children() {
        match kind.child(child.name()) {
            Some(kind) => check_vocabulary(child, kind, problems),
            None => {
                let problem = unknown(format!("element <{}>", child.name()), child.span());
                problems.push(problem.with_suggestion(child.name(), kind.children().iter().map(|(name, _)| name)));
            }
        }
    }
}

fn read_operation(element: &Element, problems: &mut Diagnostics) -> Option<Operation> {
    let name = problems.collect(read_name(element));
    let inputs = problems.collect(read_count(element, "inputs"));
    let outputs = problems.collect(read_count(element, "outputs"));
    let (inputs, outputs) = (inputs?, outputs?);
    let mut operation = Operation {
        description: problems.collect(optional(element, "description"))?.map_or("", Element::text).to_owned(),
        inputs: read_operands(element, "in", 1, inputs, problems),
        outputs: read_operands(element, "out", inputs + 1, outputs, problems),
        affects: read_names(element, "affects", problems),
        affected_by: read_names(element, "affected-by", problems),
        dags: element.children_named("trigger-semantics").map(|dag| dedent(dag.text())).collect(),
        name: name?,
        ..Operation::default()
    };
    for (name, flag) in operation.flags.named_mut() {
        *flag = problems.collect(read_flag(element, name))?;
    }
    Some(operation)
}

fn read_name(operation: &Element) -> Result<String, Diagnostic> {
    let element = required(operation, "name")?;
    if element.text().is_empty() {
        let problem = Diagnostic::error("opp-name", "the operation's name is empty").with_label(element.span(), "");
        return Err(problem.with_remedy("give it a name of letters, digits and underscores"));
    }
    Ok(element.text().to_ascii_uppercase())
}

fn read_count(operation: &Element, name: &str) -> Result<usize, Diagnostic> {
    let element = required(operation, name)?;
    let what = format!("the number of {name}");
    Ok(number(element.text(), || element.text_span(), &what, 0, limits::OPERANDS as u32)? as usize)
}

fn read_flag(parent: &Element, name: &str) -> Result<bool, Diagnostic> {
    Ok(optional(parent, name)?.is_some())
}

fn read_names(operation: &Element, list: &str, problems: &mut Diagnostics) -> Vec<String> {
    let entries = operation.children_named(list).flat_map(|list| list.children_named("operation"));
    entries
        .filter_map(|entry| problems.collect(attribute(entry, "name")))
        .map(|it| it.value().to_ascii_uppercase())
        .collect()
}

/// The `count` operands numbered from `first`, described by the children named `tag`.
fn read_operands(
    operation: &Element,
    tag: &str,
    first: usize,
    count: usize,
    problems: &mut Diagnostics,
) -> Vec<Operand> {
    let mut operands = vec![Operand::default(); count];
    let mut seen: Vec<Option<&Element>> = vec![None; count];
    for element in operation.children_named(tag) {
        let Some(index) = problems.collect(read_index(element, first, count)) else { continue };
        if let Some(earlier) = seen[index].replace(element) {
            problems.push(twice(format!("operand {} is described twice", first + index), element, earlier));
        }
        operands[index] = problems.collect(read_operand(element)).unwrap_or_default();
    }
    operands
}

fn read_index(operand: &Element, first: usize, count: usize) -> Result<usize, Diagnostic> {
    let id = attribute(operand, "id")?;
    let index = id.value().parse::<usize>().ok().and_then(|id| id.checked_sub(first));
    index.filter(|&index| index < count).ok_or_else(|| {
        let kind = if operand.name() == "in" { "input" } else { "output" };
        let remedy = match count {
            0 => format!("the operation has no {kind}s: correct <{kind}s>"),
            _ => format!("{kind}s are numbered {first} to {}, outputs following the inputs", first + count - 1),
        };
        let message = format!("`{}` is not the id of an {kind}", id.value());
        Diagnostic::error("opp-operand", message).with_label(id.span(), "").with_remedy(remedy)
    })
}

fn read_operand(element: &Element) -> Result<Operand, Diagnostic> {
    let ty = attribute(element, "type")?;
    let names = OperandType::ALL.map(OperandType::name);
    let mut operand =
        Operand::new(OperandType::ALL.into_iter().find(|it| it.name() == ty.value()).ok_or_else(|| {
            Diagnostic::error("opp-type", format!("unknown operand type `{}`", ty.value()))
                .with_label(ty.span(), "")
                .with_remedy(format!("the types are {}", names.join(", ")))
        })?);
    if let Some(width) = element.attribute("element-width") {
        operand.element_width = number(width.value(), || width.span(), "the element width", 1, limits::OPERAND_BITS)?;
    }
    if let Some(count) = element.attribute("element-count") {
        let most = limits::OPERAND_BITS / operand.element_width;
        operand.element_count = number(count.value(), || count.span(), "the element count", 1, most)?;
    }
    operand.is_memory_data = read_flag(element, "mem-data")?;
    if element.name() == "in" {
        operand.is_address = read_flag(element, "mem-address")?;
        if let Some(units) = optional(element, "mem-units")? {
            operand.memory_units = number(units.text(), || units.text_span(), "the number of MAUs", 0, u32::MAX)?;
        }
        for entry in element.children_named("can-swap").flat_map(|list| list.children_named("in")) {
            let id = attribute(entry, "id")?;
            operand.can_swap.push(number(id.value(), || id.span(), "an input's id", 1, u32::MAX)? as usize - 1);
        }
    }
    Ok(operand)
}

fn number(text: &str, span: impl Fn() -> Span, what: &str, least: u32, most: u32) -> Result<u32, Diagnostic> {
    text.parse().ok().filter(|number| (least..=most).contains(number)).ok_or_else(|| {
        Diagnostic::error("opp-number", format!("{what} is not a whole number from {least} to {most}"))
            .with_label(span(), "")
            .with_remedy("write it in decimal digits, within those limits")
    })
}

fn optional<'a>(parent: &'a Element, name: &str) -> Result<Option<&'a Element>, Diagnostic> {
    let mut children = parent.children_named(name);
    match (children.next(), children.next()) {
        (Some(first), Some(second)) => Err(twice(format!("<{name}> is given twice"), second, first)),
        (first, _) => Ok(first),
    }
}

fn required<'a>(parent: &'a Element, name: &str) -> Result<&'a Element, Diagnostic> {
    optional(parent, name)?.ok_or_else(|| missing(parent, format!("<{name}>")))
}

fn attribute<'a>(element: &'a Element, name: &str) -> Result<&'a Attribute, Diagnostic> {
    element.attribute(name).ok_or_else(|| missing(element, format!("attribute `{name}`")))
}

fn missing(element: &Element, what: String) -> Diagnostic {
    Diagnostic::error("opp-missing", format!("<{}> has no {what}", element.name()))
        .with_label(element.span(), "")
        .with_remedy(format!("add {what}"))
}

fn twice(message: String, second: &Element, first: &Element) -> Diagnostic {
    let problem = Diagnostic::error("opp-twice", message);
    problem.with_label(second.span(), "again here").with_label(first.span(), "first here").with_remedy("remove one")
}

/// A trimmed text without the indentation that its later lines share, and with no blanks on empty lines.
pub(super) fn dedent(text: &str) -> String {
    if !text.contains('\n') {
        return text.to_owned();
    }
    let indent = |line: &str| line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let later_lines = text.split('\n').skip(1).filter(|line| indent(line) < line.len());
    let shared = later_lines.map(indent).min().unwrap_or(0);
    let lines =
        text.split('\n').map(|line| if indent(line) == line.len() { "" } else { &line[shared.min(indent(line))..] });
    lines.collect::<Vec<_>>().join("\n")
}

/// The offset in `written` of what stands at `offset` in its [`dedent`]ed form.
pub(super) fn offset_before_dedent(written: &str, dedented: &str, offset: usize) -> usize {
    let mut line_start = 0;
    let mut removed = 0;
    for (long, short) in written.split('\n').zip(dedented.split('\n')) {
        if line_start > offset {
            break;
        }
        removed += long.len() - short.len();
        line_start += short.len() + 1;
    }
    offset + removed
}
