//! From a document that fits the grammar to the model: names become ids.
//!
//! References may point forward, so all names are gathered first. A reference that leads nowhere is reported and left
//! out. What the model can hold, right or wrong, is left to validation.

use std::collections::HashMap;

use tram_support::xml::Element;
use tram_support::{Diagnostic, Diagnostics, Span};

use super::directions;
use super::grammar::whole_number;
use crate::model::*;
use crate::validate::Place;

/// Suggesting a spelling looks at every name, so only the first few problems get one.
const MOST_SUGGESTIONS: usize = 20;

pub(super) fn build(root: &Element, problems: &mut Diagnostics) -> (Machine, HashMap<Place, Span>) {
    let all = |tags: &[&'static str]| tags.iter().flat_map(|tag| root.children_named(tag)).collect::<Vec<_>>();
    let (buses, units) = (all(&["bus"]), all(&["function-unit", "global-control-unit"]));
    let names = MachineNames {
        buses: Names::of("bus", buses.iter().copied()),
        segments: buses.iter().map(|bus| Names::new("segment", segment_chain(bus, problems))).collect(),
        fields: Names::of("bus or immediate slot", all(&["bus", "immediate-slot"])),
        sockets: Names::of("socket", all(&["socket"])),
        units: Names::of("unit", units.iter().copied()),
        ports: units.iter().map(|unit| Names::of("port", ports(unit))).collect(),
        files: Names::of("register file", all(&["register-file"])),
        spaces: Names::of("address space", all(&["address-space"])),
    };
    let mut reader = Reader { names: &names, problems, machine: Machine::default(), spans: HashMap::new() };
    reader.machine(root);
    (reader.machine, reader.spans)
}

/// The names of one kind of thing, in table order.
struct Names<'a> {
    kind: &'static str,
    listed: Vec<&'a str>,
    indices: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn new(kind: &'static str, listed: Vec<&'a str>) -> Self {
        let indices = listed.iter().enumerate().rev().map(|(index, &name)| (name, index)).collect();
        Self { kind, listed, indices }
    }

    fn of(kind: &'static str, elements: impl IntoIterator<Item = &'a Element>) -> Self {
        Self::new(kind, elements.into_iter().map(name).collect())
    }
}

struct MachineNames<'a> {
    buses: Names<'a>,
    segments: Vec<Names<'a>>,
    fields: Names<'a>,
    sockets: Names<'a>,
    units: Names<'a>,
    ports: Vec<Names<'a>>,
    files: Names<'a>,
    spaces: Names<'a>,
}

struct Reader<'a> {
    names: &'a MachineNames<'a>,
    problems: &'a mut Diagnostics,
    machine: Machine,
    spans: HashMap<Place, Span>,
}

impl Reader<'_> {
    fn machine(&mut self, root: &Element) {
        let machine = &mut self.machine;
        machine.required_version = root.attribute("required-version").map(|version| version.value().to_owned());
        machine.trigger_invalidates_results = has(root, "trigger-invalidates-old-results");
        machine.always_write_back_results = has(root, "always-write-back-results");
        machine.fu_ordered = has(root, "fu-ordered");
        machine.little_endian = has(root, "little-endian");
        machine.bitness64 = has(root, "bitness64");
        let comments = root.comments().iter().chain(root.closing_comments());
        machine.comments.extend(comments.map(|text| Comment { part: None, text: text.clone() }));

        let mut templates = Templates::default();
        for element in root.children() {
            let part = match element.name() {
                "bus" => Some(Part::Bus(self.bus(element))),
                "socket" => Some(Part::Socket(self.socket(element))),
                "bridge" => self.bridge(element).map(Part::Bridge),
                "function-unit" | "global-control-unit" => Some(Part::Unit(self.unit(element))),
                "register-file" | "immediate-unit" => Some(Part::File(self.file(element, &mut templates))),
                "address-space" => Some(Part::Space(self.machine.spaces.push(space(element)))),
                "immediate-slot" => {
                    Some(Part::Slot(self.machine.immediate_slots.push(ImmediateSlot { name: name(element).into() })))
                }
                "ota-format" => Some(Part::Format(self.machine.formats.push(format(element)))),
                "template" => {
                    self.template(element, None, &mut templates);
                    None
                }
                _ => None,
            };
            self.spans.extend(part.map(|part| (Place::Part(part), element.span())));
            self.keep_comments(element, part);
        }
        self.machine.comments.sort_by_key(|comment| comment.part);

        let stated = |socket: &Element| !socket.children().is_empty() || noted_direction(socket).is_some();
        directions::guess(&mut self.machine, &mut root.children_named("socket").map(stated).collect::<Vec<_>>());
    }

    fn keep_comments(&mut self, element: &Element, part: Option<Part>) {
        let texts = element.comments().iter().filter(|text| directions::from_note(text).is_none());
        self.machine.comments.extend(texts.map(|text| Comment { part, text: text.clone() }));
        element.children().iter().for_each(|child| self.keep_comments(child, part));
        self.machine
            .comments
            .extend(element.closing_comments().iter().map(|text| Comment { part, text: text.clone() }));
    }

    /// What the element's text names.
    fn resolve<I: From<usize>>(&mut self, names: &Names, reference: &Element) -> Option<I> {
        let found = names.indices.get(reference.text());
        if found.is_none() {
            let message = format!("there is no {} called {:?}", names.kind, reference.text());
            let problem = Diagnostic::error("adf-unknown-name", message)
                .with_label(reference.text_span(), "")
                .with_remedy(format!("define that {}, or name one that exists", names.kind));
            let candidates = names.listed.iter().filter(|_| self.problems.len() < MOST_SUGGESTIONS);
            let problem = problem.with_suggestion(reference.text(), candidates);
            self.problems.push(problem);
        }
        found.map(|&index| I::from(index))
    }

    fn resolve_if_given<I: From<usize>>(&mut self, names: &Names, reference: &Element) -> Option<I> {
        if reference.text().is_empty() { None } else { self.resolve(names, reference) }
    }

    fn refuse(&mut self, code: &'static str, element: &Element, message: String, remedy: &str) {
        self.problems.push(Diagnostic::error(code, message).with_label(element.span(), "").with_remedy(remedy));
    }

    fn bus(&mut self, element: &Element) -> BusId {
        let immediate = child(element, "short-immediate");
        let segments = &self.names.segments[self.machine.buses.len()].listed;
        let bus = Bus {
            name: name(element).into(),
            width: number(element, "width"),
            guards: element.children_named("guard").filter_map(|guard| self.guard(&guard.children()[0])).collect(),
            segments: segments.iter().map(|&segment| segment.into()).collect(),
            immediate_width: number(immediate, "width"),
            immediate_extension: extension(child(immediate, "extension")),
        };
        self.machine.buses.push(bus)
    }

    fn guard(&mut self, form: &Element) -> Option<Guard> {
        Some(match (form.name(), form.children()) {
            ("always-true", _) => Guard::Always,
            ("always-false", _) => Guard::Never,
            ("and-expr", [a, b]) => Guard::And(self.condition(a)?, self.condition(b)?),
            ("or-expr", [a, b]) => Guard::Or(self.condition(a)?, self.condition(b)?),
            _ => Guard::Test(self.condition(form)?),
        })
    }

    fn condition(&mut self, expression: &Element) -> Option<Condition> {
        let term = &expression.children()[0];
        let source = if term.name() == "bool" {
            Endpoint::Register(self.resolve(&self.names.files, child(term, "name"))?, number(term, "index"))
        } else {
            let unit: UnitId = self.resolve(&self.names.units, child(term, "name"))?;
            Endpoint::Port(unit, self.resolve(&self.names.ports[unit.index()], child(term, "port"))?)
        };
        Some(Condition { source, inverted: expression.name() == "inverted-expr" })
    }

    fn socket(&mut self, element: &Element) -> SocketId {
        let direction = match (has(element, "reads-from"), has(element, "writes-to")) {
            (true, true) => {
                let message = format!("socket {} both reads from and writes to buses", name(element));
                self.refuse("adf-socket-direction", element, message, "split it into two sockets");
                Direction::Input
            }
            (true, false) => Direction::Input,
            (false, true) => Direction::Output,
            (false, false) => noted_direction(element).unwrap_or(Direction::Input),
        };
        let connection = |connection| {
            let bus: BusId = self.resolve(&self.names.buses, child(connection, "bus"))?;
            let segment = self.resolve(&self.names.segments[bus.index()], child(connection, "segment"))?;
            Some(Connection { bus, segment })
        };
        let connections = element.children().iter().filter_map(connection).collect();
        self.machine.sockets.push(Socket { name: name(element).into(), direction, connections })
    }

    fn bridge(&mut self, element: &Element) -> Option<BridgeId> {
        let [from, to] = ["reads-from", "writes-to"].map(|end| self.resolve(&self.names.buses, child(element, end)));
        Some(self.machine.bridges.push(Bridge { name: name(element).into(), from: from?, to: to? }))
    }

    fn port_sockets(&mut self, port: &Element, owner: Part, id: PortId) -> Vec<SocketId> {
        self.spans.insert(Place::Port(owner, id), port.span());
        port.children_named("connects-to").filter_map(|socket| self.resolve(&self.names.sockets, socket)).collect()
    }

    fn unit(&mut self, element: &Element) -> UnitId {
        let id = self.machine.units.next_idx();
        let port_names = &self.names.ports[id.index()];
        let space = self.resolve_if_given(&self.names.spaces, child(element, "address-space"));
        let mut unit = Unit { name: name(element).into(), space, ..Unit::default() };
        for port in ports(element) {
            if has(port, "sets-opcode") && !has(port, "triggers") {
                let message = format!("port {}.{} sets the opcode but does not trigger", unit.name, name(port));
                self.refuse("adf-trigger", port, message, "add <triggers/> before it, or remove <sets-opcode/>");
            }
            unit.ports.push(Port {
                name: name(port).into(),
                sockets: self.port_sockets(port, Part::Unit(id), unit.ports.next_idx()),
                width: number(port, "width"),
                triggers: has(port, "triggers"),
                no_register: has(port, "no-register"),
                special: port.name() == "special-port",
            });
        }
        for operation in element.children_named("operation").chain(element.children_named("ctrl-operation")) {
            let binding = |bind| Some(Binding { operand: parse(name(bind)), port: self.resolve(port_names, bind)? });
            let pipeline = child(operation, "pipeline");
            let added = unit.operations.push(Operation {
                name: child(operation, "name").text().into(),
                bindings: operation.children_named("bind").filter_map(binding).collect(),
                resources: usages(pipeline, "resource", str::to_owned),
                reads: usages(pipeline, "reads", parse),
                writes: usages(pipeline, "writes", parse),
            });
            self.spans.insert(Place::Operation(id, added), child(operation, "name").text_span());
        }
        unit.control = element.child("return-address").map(|return_address| Control {
            delay_slots: number(element, "delay-slots"),
            guard_latency: number(element, "guard-latency"),
            return_address: self.resolve_if_given(port_names, return_address),
        });
        self.machine.units.push(unit)
    }

    fn file(&mut self, element: &Element, templates: &mut Templates) -> FileId {
        let id = self.machine.files.next_idx();
        let port = |(index, port)| FilePort {
            name: name(port).into(),
            sockets: self.port_sockets(port, Part::File(id), PortId::new(index)),
        };
        let file = RegisterFile {
            name: name(element).into(),
            kind: match child(element, "type").text() {
                "volatile" => FileKind::Volatile,
                "reserved" => FileKind::Reserved,
                _ => FileKind::Normal,
            },
            size: number(element, "size"),
            width: number(element, "width"),
            guard_latency: element.child("guard-latency").map_or(0, |latency| parse(latency.text())),
            ports: element.children_named("port").enumerate().map(port).collect(),
            zero_register: element.child("zero-register").is_some_and(is_true),
            immediate: element.child("extension").map(extension),
        };
        if file.is_immediate() {
            let has_empty = element.children_named("template").any(|template| template.children().is_empty());
            if templates.empty_declared && !has_empty {
                let message = format!("immediate unit {} lacks the empty template that an earlier one has", file.name);
                self.refuse("adf-template", element, message, "list the template without slots here too");
            }
            templates.empty_declared |= has_empty;
            element.children_named("template").for_each(|template| self.template(template, Some(id), templates));
        }
        self.machine.files.push(file)
    }

    fn template(&mut self, element: &Element, destination: Option<FileId>, templates: &mut Templates) {
        let buses = self.names.buses.listed.len();
        let slot = |slot| {
            let index: usize = self.resolve(&self.names.fields, child(slot, "name"))?;
            let field = index.checked_sub(buses).map_or(Field::Bus(index.into()), |index| Field::Slot(index.into()));
            Some(TemplateSlot { field, width: number(slot, "width"), destination })
        };
        let slots: Vec<TemplateSlot> = element.children().iter().filter_map(slot).collect();
        let is_empty = element.children().is_empty();
        let &mut (id, was_empty) = templates.known.entry(name(element).into()).or_insert_with(|| {
            (self.machine.templates.push(Template { name: name(element).into(), slots: Vec::new() }), is_empty)
        });
        if was_empty != is_empty {
            let message = format!("template {} has slots in one place and none in another", name(element));
            self.refuse("adf-template", element, message, "give the template without slots a name of its own");
        }
        self.spans.entry(Place::Part(Part::Template(id))).or_insert_with(|| element.span());
        self.machine.templates[id].slots.extend(slots);
    }
}

/// A template is spread over the immediate units that it loads.
#[derive(Default)]
struct Templates {
    /// By name: the id, and whether its first mention had no slots.
    known: HashMap<String, (TemplateId, bool)>,
    empty_declared: bool,
}

/// The names of a bus's segments from the first to the last.
fn segment_chain<'a>(bus: &'a Element, problems: &mut Diagnostics) -> Vec<&'a str> {
    let links = bus.children_named("segment").map(|segment| (child(segment, "writes-to").text(), name(segment)));
    let mut before: HashMap<&str, &str> = links.collect();
    let mut chain = Vec::new();
    while let Some(segment) = before.remove(chain.last().unwrap_or(&"")) {
        chain.push(segment);
    }
    if chain.len() == bus.children_named("segment").count() {
        chain.reverse();
        return chain;
    }
    let problem = Diagnostic::error("adf-segments", format!("the segments of bus {} are not one chain", name(bus)));
    let remedy = "let each segment write to the next, and leave <writes-to/> empty in the last";
    problems.push(problem.with_label(bus.span(), "").with_remedy(remedy));
    bus.children_named("segment").map(name).collect()
}

fn space(element: &Element) -> AddressSpace {
    AddressSpace {
        name: name(element).into(),
        width: number(element, "width"),
        min_address: number(element, "min-address"),
        max_address: number(element, "max-address"),
        shared: element.child("shared-memory").is_none_or(is_true),
        numerical_ids: element.children_named("numerical-id").map(|id| parse(id.text())).collect(),
    }
}

fn format(element: &Element) -> Format {
    let operand = |operand: &Element| {
        let [kind, direction] = ["type", "direction"].map(|tag| operand.child(tag).map(|value| value.text().into()));
        FormatOperand { name: name(operand).into(), kind, direction }
    };
    Format {
        name: name(element).into(),
        operands: element.children_named("ota-operand").map(operand).collect(),
        operations: element.children_named("ota-operation").map(|operation| operation.text().into()).collect(),
    }
}

fn usages<T>(pipeline: &Element, tag: &str, read: fn(&str) -> T) -> Vec<Usage<T>> {
    let usage =
        |each| Usage { of: read(name(each)), start: number(each, "start-cycle"), cycles: number(each, "cycles") };
    pipeline.children_named(tag).map(usage).collect()
}

fn ports(unit: &Element) -> impl Iterator<Item = &Element> {
    unit.children_named("port").chain(unit.children_named("special-port"))
}

fn noted_direction(socket: &Element) -> Option<Direction> {
    socket.comments().iter().find_map(|comment| directions::from_note(comment))
}

fn extension(element: &Element) -> Extension {
    if element.text() == "sign" { Extension::Sign } else { Extension::Zero }
}

fn is_true(element: &Element) -> bool {
    matches!(element.text(), "true" | "1")
}

fn has(element: &Element, tag: &str) -> bool {
    element.child(tag).is_some()
}

fn child<'a>(element: &'a Element, tag: &str) -> &'a Element {
    element.child(tag).expect("the grammar requires the child")
}

fn name(element: &Element) -> &str {
    element.attribute("name").expect("the grammar requires the name").value()
}

fn parse<T: TryFrom<u64>>(text: &str) -> T {
    whole_number(text).and_then(|number| number.try_into().ok()).expect("the grammar has checked the number")
}

fn number<T: TryFrom<u64>>(element: &Element, tag: &str) -> T {
    parse(child(element, tag).text())
}
