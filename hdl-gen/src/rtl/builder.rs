//! Builds a module. A signal is declared first and driven later, which is how logic feeds back through registers.

use std::cell::RefCell;
use std::ops::Deref;

use rustc_hash::FxHashMap;
use tram_adf::Part;

use super::{Connection, Driver, Instance, Memory, Module, Pin, Register, Section, Signal, SignalId, Type, Write};
use crate::Language;
use crate::netlist::{Bits, Builder, Gate};

/// A module under construction. It is also the [`Builder`] of its logic.
pub(crate) struct ModuleBuilder {
    logic: Builder,
    module: RefCell<Module>,
    /// The ports, and the wires between instances.
    shared: RefCell<FxHashMap<String, SignalId>>,
}

impl Deref for ModuleBuilder {
    type Target = Builder;
    fn deref(&self) -> &Builder {
        &self.logic
    }
}

impl ModuleBuilder {
    /// It starts with the port `clk`.
    pub fn new(name: impl Into<String>, summary: impl Into<String>, part: Option<Part>) -> Self {
        let module = Module { name: name.into(), summary: summary.into(), ..Module::default() };
        let builder = Self { logic: Builder::default(), module: module.into(), shared: RefCell::default() };
        builder.section_for("", part);
        builder.port(&Pin::input("clk", Type::Bit));
        builder
    }

    pub fn finish(self) -> Module {
        Module { netlist: self.logic.finish(), ..self.module.into_inner() }
    }

    /// Starts a section that belongs to the same part as the last.
    pub fn section(&self, title: impl Into<String>) {
        let part = self.module.borrow().sections.last().and_then(|section| section.part);
        self.section_for(title, part);
    }

    pub fn section_for(&self, title: impl Into<String>, part: Option<Part>) {
        self.module.borrow_mut().sections.push(Section { title: title.into(), part, start: self.next_net() });
    }

    fn current_section(&self) -> usize {
        self.module.borrow().sections.len() - 1
    }

    pub fn name_opcodes(&self, names: Vec<String>) {
        self.module.borrow_mut().opcodes = names;
    }

    /// A signal that is still to be driven.
    pub fn signal(&self, name: impl Into<String>, width: u32) -> Bits<'_> {
        self.value_of(self.declare(name.into(), Type::of_width(width), false))
    }

    /// The signal of a port, which the first call declares. Ports are in the order of those calls.
    pub fn port(&self, pin: &Pin) -> Bits<'_> {
        let id = *self.shared.borrow_mut().entry(pin.formal.clone()).or_insert_with(|| {
            let id = self.declare(pin.formal.clone(), pin.ty, true);
            self.module.borrow_mut().ports.push((pin.clone(), id));
            id
        });
        self.value_of(id)
    }

    /// The port, or else the wire, that an instance's pin is joined to.
    pub fn actual(&self, pin: &Pin) -> Bits<'_> {
        let mut shared = self.shared.borrow_mut();
        self.value_of(
            *shared.entry(pin.actual.clone()).or_insert_with(|| self.declare(pin.actual.clone(), pin.ty, false)),
        )
    }

    pub fn clock_megahertz(&self) -> Bits<'_> {
        let signal = self.signal("megahertz", 16);
        self.drive(signal, Driver::ClockMegahertz);
        signal
    }

    pub fn assign(&self, signal: Bits, value: Bits) {
        debug_assert_eq!(signal.width, value.width);
        self.drive(signal, Driver::Logic(value.net));
    }

    /// Makes the signal a [`Register`].
    pub fn load(&self, signal: Bits, next: Bits, enable: Bits, clear: Bits) {
        debug_assert_eq!(signal.width, next.width);
        self.drive(signal, Driver::Register(Register { next: next.net, enable: enable.net, clear: clear.net }));
    }

    /// A new register whose next value does not depend on its own.
    pub fn register<'a>(&'a self, name: impl Into<String>, next: Bits, enable: Bits, clear: Bits) -> Bits<'a> {
        let signal = self.signal(name, next.width);
        self.load(signal, next, enable, clear);
        signal
    }

    /// Returns its place, for [`write`](Self::write) and [`word`](Self::word).
    pub fn memory(&self, name: impl Into<String>, width: u32, address_bits: u32, is_block: bool) -> usize {
        let (name, section) = (name.into(), self.current_section());
        let memories = &mut self.module.borrow_mut().memories;
        memories.push(Memory { name, width, address_bits, is_block, writes: Vec::new(), contents: [].into(), section });
        memories.len() - 1
    }

    pub fn write(&self, memory: usize, enable: Bits, address: Bits, low: u32, data: Bits) {
        let section = self.current_section();
        let memory = &mut self.module.borrow_mut().memories[memory];
        memory.writes.push(Write { enable: enable.net, address: address.net, low, data: data.net });
        memory.section = section;
    }

    pub fn word<'a>(&'a self, memory: usize, address: Bits<'a>) -> Bits<'a> {
        let width = self.module.borrow().memories[memory].width;
        self.read(memory, address, width)
    }

    /// An instance whose pins are all joined to their [actuals](Self::actual).
    pub fn instance(&self, label: impl Into<String>, module: &Module) {
        let joined = module.pins().map(|pin| (pin.clone(), Some(self.actual(pin)))).collect();
        self.instance_of(label, &module.name, None, Vec::new(), joined);
    }

    /// An instance with a value for each input, and a signal or nothing for each output.
    pub fn instance_of(
        &self,
        label: impl Into<String>,
        module: &str,
        foreign: Option<Language>,
        parameters: Vec<(String, u32)>,
        joined: Vec<(Pin, Option<Bits>)>,
    ) {
        let connect = |(pin, value): (Pin, Option<Bits>)| {
            let connection = match value {
                Some(signal) if pin.output => Connection::Out(id_of(signal)),
                Some(value) => Connection::In(value.net),
                None => Connection::Open,
            };
            (pin, connection)
        };
        let (connections, section) = (joined.into_iter().map(connect).collect(), self.current_section());
        let instance =
            Instance { label: label.into(), module: module.into(), foreign, parameters, connections, section };
        self.module.borrow_mut().instances.push(instance);
    }

    fn declare(&self, name: String, ty: Type, is_port: bool) -> SignalId {
        let section = self.current_section();
        self.module.borrow_mut().signals.push(Signal { name, ty, is_port, driver: Driver::Elsewhere, section })
    }

    fn value_of(&self, id: SignalId) -> Bits<'_> {
        let width = self.module.borrow().signals[id].ty.width();
        self.input(id.index(), width)
    }

    fn drive(&self, signal: Bits, driver: Driver) {
        let section = self.current_section();
        let signal = &mut self.module.borrow_mut().signals[id_of(signal)];
        assert!(matches!(signal.driver, Driver::Elsewhere), "{} is driven twice", signal.name);
        (signal.driver, signal.section) = (driver, section);
    }
}

fn id_of(signal: Bits) -> SignalId {
    let (Gate::Input(index), _) = signal.driver() else { unreachable!("only a signal can be driven") };
    SignalId::new(index)
}
