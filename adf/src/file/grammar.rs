//! The shape of an ADF as a table, and the check of a document against it.
//!
//! After [`check`] has passed, every required element and attribute exists and every number parses. Nothing that the
//! model cannot hold gets through, so saving drops nothing.

use tram_support::xml::Element;
use tram_support::{Diagnostic, Diagnostics, Span};

#[derive(Clone, Copy)]
struct Rule {
    name: &'static str,
    count: Count,
    /// The first attribute is required.
    attributes: &'static [(&'static str, Value)],
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    One,
    Optional,
    Many,
}

#[derive(Clone, Copy)]
enum Content {
    Text(Value),
    InOrder(&'static [Rule]),
    AnyOrder(&'static [Rule]),
    /// So many children, each of any of these kinds.
    Choice(usize, &'static [Rule]),
}

#[derive(Clone, Copy)]
enum Value {
    Any,
    Decimal,
    /// A whole number from the first to the second, inclusive.
    Number(u64, u64),
    /// The number 1, which an empty element means too.
    One,
    Word(&'static [&'static str]),
}

const NATURAL: Value = Value::Number(0, u32::MAX as u64);
const POSITIVE: Value = Value::Number(1, u32::MAX as u64);
/// An empty element means false.
const BOOLEAN: Value = Value::Word(&["true", "false", "1", "0", ""]);

const fn group(name: &'static str, children: &'static [Rule]) -> Rule {
    Rule { name, count: Count::One, attributes: &[], content: Content::InOrder(children) }
}

/// The order of children that each stand once carries no meaning.
const fn unordered(name: &'static str, children: &'static [Rule]) -> Rule {
    Rule { content: Content::AnyOrder(children), ..group(name, &[]) }
}

const fn leaf(name: &'static str, value: Value) -> Rule {
    Rule { content: Content::Text(value), ..group(name, &[]) }
}

const fn choice(name: &'static str, count: usize, kinds: &'static [Rule]) -> Rule {
    Rule { content: Content::Choice(count, kinds), ..group(name, &[]) }
}

const fn optional(rule: Rule) -> Rule {
    Rule { count: Count::Optional, ..rule }
}

const fn many(rule: Rule) -> Rule {
    Rule { count: Count::Many, ..rule }
}

const fn flag(name: &'static str) -> Rule {
    optional(group(name, &[]))
}

const fn named(name: &'static str, children: &'static [Rule]) -> Rule {
    with_name(group(name, children))
}

const fn with_name(rule: Rule) -> Rule {
    Rule { attributes: &[("name", Value::Any)], ..many(rule) }
}

const fn of_operand(rule: Rule) -> Rule {
    Rule { attributes: &[("name", POSITIVE)], ..many(rule) }
}

const NAME: Rule = leaf("name", Value::Any);
const WIDTH: Rule = leaf("width", POSITIVE);
const EXTENSION: Rule = leaf("extension", Value::Word(&["sign", "zero"]));
const SOCKETS: Rule = many(leaf("connects-to", Value::Any));
const SPACE: Rule = leaf("address-space", Value::Any);

const TERMS: &[Rule] =
    &[unordered("bool", &[NAME, leaf("index", NATURAL)]), unordered("unit", &[NAME, leaf("port", Value::Any)])];
const CONDITIONS: &[Rule] = &[choice("simple-expr", 1, TERMS), choice("inverted-expr", 1, TERMS)];
const GUARDS: &[Rule] = &[
    flag("always-true"),
    flag("always-false"),
    CONDITIONS[0],
    CONDITIONS[1],
    choice("and-expr", 2, CONDITIONS),
    choice("or-expr", 2, CONDITIONS),
];
const BUS: &[Rule] = &[
    WIDTH,
    many(choice("guard", 1, GUARDS)),
    named("segment", &[leaf("writes-to", Value::Any)]),
    unordered("short-immediate", &[EXTENSION, leaf("width", NATURAL)]),
];
const CONNECTION: &[Rule] = &[leaf("bus", Value::Any), leaf("segment", Value::Any)];

const PORT: Rule = named("port", &[SOCKETS, WIDTH, flag("triggers"), flag("sets-opcode"), flag("no-register")]);
const USAGE: &[Rule] = &[leaf("start-cycle", NATURAL), leaf("cycles", POSITIVE)];
const PIPELINE: &[Rule] = &[
    with_name(unordered("resource", USAGE)),
    of_operand(unordered("reads", USAGE)),
    of_operand(unordered("writes", USAGE)),
];
const OPERATION: &[Rule] = &[NAME, of_operand(leaf("bind", Value::Any)), group("pipeline", PIPELINE)];
const CONTROL_UNIT: &[Rule] = &[
    PORT,
    named("special-port", &[SOCKETS, WIDTH]),
    leaf("return-address", Value::Any),
    many(group("ctrl-operation", OPERATION)),
    SPACE,
    leaf("delay-slots", NATURAL),
    leaf("guard-latency", NATURAL),
];

const FILE_KIND: Rule = leaf("type", Value::Word(&["normal", "volatile", "reserved"]));
const FILE_PORT: Rule = named("port", &[SOCKETS]);
const REGISTER_FILE: &[Rule] = &[
    FILE_KIND,
    leaf("size", POSITIVE),
    WIDTH,
    leaf("max-reads", NATURAL),
    leaf("max-writes", NATURAL),
    optional(leaf("guard-latency", POSITIVE)),
    FILE_PORT,
    optional(leaf("zero-register", BOOLEAN)),
];
const TEMPLATE: Rule = named("template", &[many(unordered("slot", &[NAME, WIDTH]))]);
const IMMEDIATE_UNIT: &[Rule] = &[
    FILE_KIND,
    leaf("size", POSITIVE),
    WIDTH,
    leaf("max-reads", NATURAL),
    leaf("max-writes", Value::One),
    optional(leaf("guard-latency", POSITIVE)),
    optional(leaf("latency", Value::One)),
    EXTENSION,
    FILE_PORT,
    TEMPLATE,
];
const ADDRESS_SPACE: &[Rule] = &[
    WIDTH,
    leaf("min-address", Value::Number(0, u64::MAX)),
    leaf("max-address", Value::Number(1, u64::MAX)),
    optional(leaf("shared-memory", BOOLEAN)),
    many(leaf("numerical-id", NATURAL)),
];
const FORMAT: &[Rule] = &[
    with_name(unordered("ota-operand", &[optional(leaf("type", Value::Any)), optional(leaf("direction", Value::Any))])),
    many(leaf("ota-operation", Value::Any)),
];

const MACHINE: &[Rule] = &[
    flag("trigger-invalidates-old-results"),
    flag("always-write-back-results"),
    flag("fu-ordered"),
    flag("little-endian"),
    flag("bitness64"),
    named("bus", BUS),
    named("socket", &[many(unordered("reads-from", CONNECTION)), many(unordered("writes-to", CONNECTION))]),
    with_name(unordered("bridge", &[leaf("reads-from", Value::Any), leaf("writes-to", Value::Any)])),
    named("function-unit", &[PORT, many(group("operation", OPERATION)), SPACE]),
    named("register-file", REGISTER_FILE),
    named("address-space", ADDRESS_SPACE),
    optional(named("global-control-unit", CONTROL_UNIT)),
    named("immediate-unit", IMMEDIATE_UNIT),
    TEMPLATE,
    named("immediate-slot", &[]),
    named("ota-format", FORMAT),
];
const ROOT: Rule =
    Rule { attributes: &[("version", Value::Decimal), ("required-version", Value::Decimal)], ..group("adf", MACHINE) };

pub(super) fn check(root: &Element) -> Diagnostics {
    let mut problems = Diagnostics::new();
    if root.name() == ROOT.name {
        check_element(root, &ROOT, &mut problems);
    } else {
        let problem = Diagnostic::error("adf-root", format!("the root element is <{}>, not <adf>", root.name()));
        problems.push(problem.with_label(root.span(), "").with_remedy("check that this is a machine description"));
    }
    problems
}

fn check_element(element: &Element, rule: &Rule, problems: &mut Diagnostics) {
    check_attributes(element, rule, problems);
    let rules = match rule.content {
        Content::Text(value) => {
            problems.extend(check_value(&format!("<{}>", rule.name), element.text(), element.text_span(), value));
            &[]
        }
        Content::InOrder(rules) | Content::AnyOrder(rules) | Content::Choice(_, rules) => {
            if !element.text().is_empty() {
                let remedy =
                    if rules.is_empty() { "a flag is set by being there: empty it, or remove it" } else { "remove it" };
                let problem = Diagnostic::error("adf-stray-text", format!("<{}> cannot hold text", rule.name));
                problems.push(problem.with_label(element.text_span(), "").with_remedy(remedy));
            }
            rules
        }
    };

    let mut first: Vec<Option<&Element>> = vec![None; rules.len()];
    let mut latest = 0;
    for child in element.children() {
        let Some(index) = rules.iter().position(|rule| rule.name == child.name()) else {
            let message = format!("<{}> is unknown inside <{}>", child.name(), rule.name);
            let problem = Diagnostic::error("adf-unknown-element", message)
                .with_label(child.span(), "")
                .with_remedy("it may come from another version of the format; remove it, since tram cannot honour it");
            problems.push(problem.with_suggestion(child.name(), rules.iter().map(|rule| rule.name)));
            continue;
        };
        let is_choice = matches!(rule.content, Content::Choice(..));
        if let Some(earlier) = first[index].filter(|_| rules[index].count != Count::Many && !is_choice) {
            let problem = Diagnostic::error("adf-repeated", format!("<{}> has a second <{}>", rule.name, child.name()));
            let problem = problem.with_label(child.span(), "").with_label(earlier.span(), "the first");
            problems.push(problem.with_remedy("keep one of them"));
        } else if index < latest && matches!(rule.content, Content::InOrder(_)) {
            let message = format!("<{}> must come before <{}>", child.name(), rules[latest].name);
            let problem = Diagnostic::error("adf-order", message).with_label(child.span(), "");
            problems.push(problem.with_label(first[latest].map(Element::span), "").with_remedy("move it up"));
        }
        first[index].get_or_insert(child);
        latest = latest.max(index);
        check_element(child, &rules[index], problems);
    }

    let missing = |message: String, remedy: String| {
        Diagnostic::error("adf-missing", message).with_label(element.span(), "").with_remedy(remedy)
    };
    if let Content::Choice(count, _) = rule.content {
        if element.children().len() != count {
            let message = format!("<{}> holds {} elements, not {count}", rule.name, element.children().len());
            let kinds: Vec<String> = rules.iter().map(|rule| format!("<{}>", rule.name)).collect();
            problems.push(missing(message, format!("give it exactly {count} of {}", kinds.join(", "))));
        }
        return;
    }
    for (absent, _) in rules.iter().zip(first).filter(|(rule, found)| rule.count == Count::One && found.is_none()) {
        problems.push(missing(format!("<{}> has no <{}>", rule.name, absent.name), "add it".to_owned()));
    }
}

fn check_attributes(element: &Element, rule: &Rule, problems: &mut Diagnostics) {
    for attribute in element.attributes() {
        let name = attribute.name();
        if let Some(&(_, value)) = rule.attributes.iter().find(|(known, _)| *known == name) {
            let subject = format!("the {name} of <{}>", rule.name);
            problems.extend(check_value(&subject, attribute.value(), attribute.span(), value));
        } else if name.starts_with("xmlns") || name.starts_with("xsi:") {
            let message = format!("the attribute {name} is ignored, and saving leaves it out");
            problems.push(Diagnostic::warning("adf-namespace", message).with_label(attribute.span(), ""));
        } else {
            let message = format!("<{}> has no attribute called {name}", rule.name);
            let problem = Diagnostic::error("adf-unknown-attribute", message).with_label(attribute.span(), "");
            let known = rule.attributes.iter().map(|(known, _)| known);
            problems.push(problem.with_remedy("remove it, since tram cannot honour it").with_suggestion(name, known));
        }
    }
    if let Some((required, _)) = rule.attributes.first().filter(|(name, _)| element.attribute(name).is_none()) {
        let problem = Diagnostic::error("adf-missing", format!("<{}> has no {required}", rule.name));
        problems.push(problem.with_label(element.span(), "").with_remedy(format!("add {required}=\"…\"")));
    }
}

/// XML Schema allows leading zeros, a plus, and a minus before zero.
pub(super) fn whole_number(text: &str) -> Option<u64> {
    text.parse::<i128>().ok()?.try_into().ok()
}

fn check_value(subject: &str, text: &str, span: Span, value: Value) -> Option<Diagnostic> {
    let number = whole_number(text);
    let expected = match value {
        Value::Any => return None,
        Value::Decimal if text.parse::<f64>().is_ok() && !text.contains(char::is_alphabetic) => return None,
        Value::Number(least, most) if number.is_some_and(|number| (least..=most).contains(&number)) => return None,
        Value::One if text.is_empty() || number == Some(1) => return None,
        Value::Word(words) if words.contains(&text) => return None,
        Value::Decimal => "a decimal number, such as 1.20".to_owned(),
        Value::One => "1".to_owned(),
        Value::Number(least, most) => format!("a whole decimal number from {least} to {most}"),
        Value::Word(words) => format!("{} or {}", words[0], words[1..].join(" or ").trim_end_matches(" or ")),
    };
    let shown: String = text.chars().take(40).collect();
    let problem = Diagnostic::error("adf-value", format!("{subject} cannot be {shown:?}"));
    Some(problem.with_label(span, "").with_remedy(format!("write {expected}")))
}
