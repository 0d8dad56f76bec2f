//! A design as synthesis sees it: all modules as one netlist, with constants folded across their ports, and without
//! the logic that reaches no output.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use tram_adf::Part;

use crate::netlist::{Bits, Builder, Gate, Net, Netlist};
use crate::rtl::{Connection, Driver, Memory, Module, Register, SignalId, Write};

/// Logic without hierarchy.
#[derive(Default)]
pub(super) struct Flat {
    pub netlist: Netlist,
    /// The part that each net belongs to.
    pub owners: IndexVec<Net, Option<Part>>,
    /// Each register, with the net that reads it.
    pub registers: Vec<(Net, Register)>,
    /// Each [`Gate::Read`]'s memory, with its part.
    pub memories: Vec<(Memory, Option<Part>)>,
    /// What leaves the design, or goes to a user's entity.
    pub outputs: Vec<Net>,
}

/// One use of a module. The top is the first.
struct Place<'a> {
    module: &'a Module,
    /// For each signal that another place drives: that place, and its value there.
    drivers: FxHashMap<SignalId, (usize, Source)>,
}

#[derive(Clone, Copy)]
enum Source {
    Net(Net),
    Port(SignalId),
}

struct Flattener<'a> {
    builder: &'a Builder,
    places: Vec<Place<'a>>,
    nets: Vec<IndexVec<Net, Option<Bits<'a>>>>,
    signals: FxHashMap<(usize, SignalId), Bits<'a>>,
    memories: FxHashMap<(usize, usize), usize>,
    /// The registers and memories that are read, and whose inputs are still to be copied.
    open_registers: Vec<(usize, Net, Register)>,
    open_memories: Vec<(usize, usize)>,
    flat: Flat,
}

impl Flat {
    /// `modules` holds all that the top's instances name, at any depth, but for users' entities.
    pub fn new(top: &Module, modules: &[&Module]) -> Self {
        let by_name: FxHashMap<_, _> = modules.iter().map(|&module| (module.name.as_str(), module)).collect();
        let (mut places, mut foreign_inputs) = (vec![Place { module: top, drivers: FxHashMap::default() }], Vec::new());
        let mut parent = 0;
        while let Some(&Place { module, .. }) = places.get(parent) {
            for instance in &module.instances {
                let connections = instance.connections.iter().map(|(_, connection)| *connection);
                let Some(&inner) = by_name.get(instance.module.as_str()).filter(|_| instance.foreign.is_none()) else {
                    foreign_inputs.extend(
                        connections
                            .filter_map(|it| if let Connection::In(net) = it { Some((parent, net)) } else { None }),
                    );
                    continue;
                };
                let (child, mut drivers) = (places.len(), FxHashMap::default());
                for (connection, &(_, port)) in connections.zip(&inner.ports) {
                    match connection {
                        Connection::In(net) => _ = drivers.insert(port, (parent, Source::Net(net))),
                        Connection::Out(signal) => {
                            _ = places[parent].drivers.insert(signal, (child, Source::Port(port)))
                        }
                        Connection::Open => {}
                    }
                }
                places.push(Place { module: inner, drivers });
            }
            parent += 1;
        }

        let builder = Builder::default();
        let mut flattener = Flattener {
            builder: &builder,
            nets: places.iter().map(|place| index_vec![None; place.module.netlist.nodes.len()]).collect(),
            places,
            signals: FxHashMap::default(),
            memories: FxHashMap::default(),
            open_registers: Vec::new(),
            open_memories: Vec::new(),
            flat: Self::default(),
        };
        let mut outputs: Vec<_> =
            top.ports.iter().filter(|(pin, _)| pin.output).map(|&(_, id)| flattener.signal(0, id).net).collect();
        outputs.extend(foreign_inputs.into_iter().map(|(place, net)| flattener.net(place, net).net));
        flattener.close();
        let flat = flattener.flat;
        Self { netlist: builder.finish(), outputs, ..flat }
    }
}

impl<'a> Flattener<'a> {
    fn close(&mut self) {
        loop {
            if let Some((place, read, Register { next, enable, clear })) = self.open_registers.pop() {
                let [next, enable, clear] = [next, enable, clear].map(|net| self.net(place, net).net);
                self.flat.registers.push((read, Register { next, enable, clear }));
            } else if let Some((place, index)) = self.open_memories.pop() {
                let writes = std::mem::take(&mut self.flat.memories[index].0.writes);
                let copy = |write: Write| {
                    let [enable, address, data] =
                        [write.enable, write.address, write.data].map(|net| self.net(place, net).net);
                    Write { enable, address, data, ..write }
                };
                self.flat.memories[index].0.writes = writes.into_iter().map(copy).collect();
            } else {
                return;
            }
        }
    }

    /// Gives the nets that have been made since the last call to a section's part.
    fn own(&mut self, place: usize, section: usize) {
        self.flat.owners.resize(self.builder.next_net().index(), self.places[place].module.sections[section].part);
    }

    fn signal(&mut self, place: usize, id: SignalId) -> Bits<'a> {
        if let Some(&known) = self.signals.get(&(place, id)) {
            return known;
        }
        let signal = &self.places[place].module.signals[id];
        let value = match (signal.driver, self.places[place].drivers.get(&id).copied()) {
            (Driver::Logic(net), _) => self.net(place, net),
            (_, Some((other, Source::Net(net)))) => self.net(other, net),
            (_, Some((other, Source::Port(port)))) => self.signal(other, port),
            (driver, None) => {
                let value = self.builder.input(self.builder.next_net().index(), signal.ty.width());
                if let Driver::Register(register) = driver {
                    self.open_registers.push((place, value.net, register));
                }
                self.own(place, signal.section);
                value
            }
        };
        self.signals.insert((place, id), value);
        value
    }

    fn net(&mut self, place: usize, net: Net) -> Bits<'a> {
        if let Some(known) = self.nets[place][net] {
            return known;
        }
        let module = self.places[place].module;
        let node = &module.netlist.nodes[net];
        let operands: Vec<_> = node.operands.iter().map(|&operand| self.net(place, operand)).collect();
        let value = match node.gate {
            Gate::Input(id) => self.signal(place, id.into()),
            Gate::Read(memory) => {
                let index = *self.memories.entry((place, memory)).or_insert_with(|| {
                    let memory = &module.memories[memory];
                    self.open_memories.push((place, self.flat.memories.len()));
                    self.flat.memories.push((memory.clone(), module.sections[memory.section].part));
                    self.flat.memories.len() - 1
                });
                self.builder.read(index, operands[0], node.width)
            }
            _ => self.builder.copy(node, &operands),
        };
        self.own(place, module.section_of(net));
        self.nets[place][net] = Some(value);
        value
    }
}
