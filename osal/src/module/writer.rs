//! From operations to the XML of an `.opp` file, in the element order that OpenASIP demands.

use tram_support::xml::{Element, Writer};

use super::Module;
use super::vocabulary::Kind;
use crate::{Operand, Operation};

pub(super) fn write(module: &Module) -> String {
    let mut xml = Writer::new();
    let root = Original { kind: Kind::Root, element: module.root() };
    let mut attributes = vec![("version", "0.1")];
    for name in Kind::Root.attributes() {
        if let Some(attribute) = root.element.and_then(|root| root.attribute(name)) {
            attributes.retain(|(other, _)| other != name);
            attributes.push((name, attribute.value()));
        }
    }
    root.write(&mut xml, "osal", &attributes, |xml| {
        for (index, operation) in module.operations.iter().enumerate() {
            if index > 0 {
                xml.blank_line();
            }
            write_operation(xml, operation, Original { kind: Kind::Operation, element: module.element(index) });
        }
    });
    xml.finish()
}

fn write_operation(xml: &mut Writer, operation: &Operation, original: Original) {
    original.write(xml, "operation", &[], |xml| {
        original.leaf(xml, "name", 0, &operation.name);
        original.leaf(xml, "description", 0, &operation.description);
        original.leaf(xml, "inputs", 0, &operation.inputs.len().to_string());
        original.leaf(xml, "outputs", 0, &operation.outputs.len().to_string());
        for flag in operation.flags.names() {
            original.flag(xml, flag);
        }
        for (tag, names) in [("affected-by", &operation.affected_by), ("affects", &operation.affects)] {
            original.list(xml, tag, ("operation", "name"), names);
        }
        for (index, operand) in operation.operands().enumerate() {
            let (tag, id) = (if index < operation.inputs.len() { "in" } else { "out" }, (index + 1).to_string());
            write_operand(xml, tag, &id, operand, original.child_with(tag, "id", &id));
        }
        for (index, dag) in operation.dags.iter().enumerate() {
            original.leaf(xml, "trigger-semantics", index, &indented(dag));
        }
    });
}

fn write_operand(xml: &mut Writer, tag: &str, id: &str, operand: &Operand, original: Original) {
    let (width, count) = (operand.element_width.to_string(), operand.element_count.to_string());
    let attributes = [("id", id), ("type", operand.ty.name()), ("element-width", &width), ("element-count", &count)];
    let is_input = tag == "in";
    original.write(xml, tag, &attributes, |xml| {
        if is_input && operand.is_address {
            original.flag(xml, "mem-address");
        }
        if operand.is_memory_data {
            original.flag(xml, "mem-data");
        }
        if is_input && operand.memory_units != 0 {
            original.leaf(xml, "mem-units", 0, &operand.memory_units.to_string());
        }
        if is_input {
            let ids: Vec<_> = operand.can_swap.iter().map(|input| (input + 1).to_string()).collect();
            original.list(xml, "can-swap", ("in", "id"), &ids);
        }
    });
}

/// A DAG's text on lines of its own, at the depth of `<trigger-semantics>`.
fn indented(dag: &str) -> String {
    if !dag.contains('\n') {
        return dag.to_owned();
    }
    let lines = dag.split('\n').map(|line| if line.is_empty() { "\n".to_owned() } else { format!("\n      {line}") });
    lines.collect::<String>() + "\n    "
}

/// The element, if any, that what is being written was read from: the source of comments and unknown parts.
#[derive(Clone, Copy)]
struct Original<'a> {
    kind: Kind,
    element: Option<&'a Element>,
}

impl<'a> Original<'a> {
    fn write(self, xml: &mut Writer, name: &str, attributes: &[(&str, &str)], children: impl FnOnce(&mut Writer)) {
        let attributes = self.begin(xml, attributes);
        xml.element(name, &attributes, |xml| {
            children(xml);
            self.end(xml);
        });
    }

    /// Writes the child `name`, which is the one with this `index` among its namesakes.
    fn leaf(self, xml: &mut Writer, name: &str, index: usize, text: &str) {
        let child = self.child(name, |element| element.children_named(name).nth(index));
        let attributes = child.begin(xml, &[]);
        xml.leaf_with(name, &attributes, text);
        // Comments that stood in the text now follow it.
        child.end(xml);
    }

    fn flag(self, xml: &mut Writer, name: &str) {
        self.child(name, |element| element.child(name)).write(xml, name, &[], |_| {});
    }

    /// Writes the child `name`, holding one `entry` element for each value of its attribute `key`.
    fn list(self, xml: &mut Writer, name: &str, (entry, key): (&str, &str), values: &[String]) {
        let list = self.child(name, |element| element.child(name));
        if !values.is_empty() || list.element.is_some() {
            list.write(xml, name, &[], |xml| {
                for value in values {
                    list.child_with(entry, key, value).write(xml, entry, &[(key, value)], |_| {});
                }
            });
        }
    }

    /// Writes the comments, and adds the unknown attributes to the given ones.
    fn begin<'b>(self, xml: &mut Writer, attributes: &[(&'b str, &'b str)]) -> Vec<(&'b str, &'b str)>
    where
        'a: 'b,
    {
        let mut attributes = attributes.to_vec();
        if let Some(element) = self.element {
            element.comments().iter().for_each(|comment| xml.comment(comment));
            attributes.extend(self.kind.unknown_attributes(element).map(|it| (it.name(), it.value())));
        }
        attributes
    }

    /// Writes the unknown children and the closing comments.
    fn end(self, xml: &mut Writer) {
        if let Some(element) = self.element {
            let unknown = element.children().iter().filter(|child| self.kind.child(child.name()).is_none());
            unknown.for_each(|child| xml.copy(child));
            element.closing_comments().iter().for_each(|comment| xml.comment(comment));
        }
    }

    fn child_with(self, name: &str, key: &str, value: &str) -> Self {
        let matches = |child: &&Element| child.attribute(key).is_some_and(|it| it.value().eq_ignore_ascii_case(value));
        self.child(name, |element| element.children_named(name).find(matches))
    }

    fn child(self, name: &str, find: impl FnOnce(&'a Element) -> Option<&'a Element>) -> Self {
        Self { kind: self.kind.child(name).unwrap_or(Kind::Leaf), element: self.element.and_then(find) }
    }
}
