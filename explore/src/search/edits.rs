//! The small steps. Each changes a machine where the last run on it says that this may pay, and says what it did.
//!
//! An edit may leave a machine that cannot run C. The caller checks that.

use fastrand::Rng;
use tram_adf::{
    BusId, Direction, Extension, Field, FileId, Machine, Part, PortId, SocketId, TemplateSlot, Unit, UnitId,
};
use tram_osal::{Operation, Opset};

use super::grow::{
    self, MAX_BUSES, MAX_REGISTERS, add_connected_bus, is_stateless, port_count, scalar_buses, word_files,
};
use super::{lanes, timing};
use crate::Limits;
use crate::evaluate::{Usage, count};
use crate::install::{CUSTOM_UNIT, Installer};

const SHORT_IMMEDIATES: [u32; 6] = [0, 4, 6, 8, 12, 16];

/// What the edits know, and the machine that they change.
pub(super) struct Editor<'a> {
    pub machine: Machine,
    pub opset: &'a Opset,
    pub usage: &'a Usage,
    pub cycles: u64,
    pub standard: &'a [Operation],
    pub custom: &'a [Operation],
    pub limits: Limits,
    pub random: &'a mut Rng,
}

/// Gives none, and changes nothing, where it does not apply.
pub(super) type Edit<'a> = fn(&mut Editor<'a>) -> Option<String>;

impl<'a> Editor<'a> {
    /// The edits that spend area for time, each with its chance. The busier a resource, the likelier it grows.
    pub fn growing(&self) -> Vec<(f64, Edit<'a>)> {
        let Self { machine, usage, .. } = self;
        let pressure =
            |uses: u64, parts: usize| 0.2 + 8.0 * (uses as f64 / parts.max(1) as f64 / self.cycles as f64).powi(4);
        let ports = |direction| {
            let ports = self.ports(direction);
            pressure(ports.iter().map(|port| port.0).sum(), ports.len())
        };
        vec![
            (pressure(usage.buses.values().sum(), machine.buses.len()), Self::add_bus),
            (pressure(usage.units.values().copied().max().unwrap_or(0), 1), Self::copy_unit),
            (ports(Direction::Output), |editor| editor.add_port(Direction::Output)),
            (ports(Direction::Input), |editor| editor.add_port(Direction::Input)),
            (1.0, Self::add_registers),
            (0.5, Self::copy_file),
            (0.7, Self::add_standard),
            (1.5, Self::add_custom),
            (0.7, Self::widen_immediate),
            (1.0, Self::reconnect),
            (2.5, |editor| timing::lengthen(&mut editor.machine, editor.opset)),
            (1.0, |editor| timing::change_delay_slots(&mut editor.machine, 1)),
            (self.chance_of_lanes(), |editor| lanes::double(&mut editor.machine, editor.opset)),
        ]
    }

    /// The edits that save area or instruction bits.
    pub fn shrinking(&self) -> Vec<(f64, Edit<'a>)> {
        vec![
            (1.0, Self::remove_bus),
            (1.0, Self::remove_unit),
            (0.5, |editor| editor.remove_port(Direction::Output)),
            (0.5, |editor| editor.remove_port(Direction::Input)),
            (1.5, Self::remove_registers),
            (0.3, Self::remove_file),
            (2.0, Self::remove_unused_operations),
            (1.0, Self::remove_operation),
            (1.5, Self::narrow_immediates),
            (0.7, Self::add_long_immediate),
            (3.0, Self::prune),
            (1.0, |editor| timing::shorten(&mut editor.machine, editor.opset, editor.usage, editor.random)),
            (0.5, |editor| timing::change_delay_slots(&mut editor.machine, -1)),
            (self.chance_of_lanes(), |editor| lanes::halve(&mut editor.machine, editor.opset)),
        ]
    }

    fn chance_of_lanes(&self) -> f64 {
        self.machine.vector_width().map_or(0.0, |_| 1.5)
    }

    /// Mostly the item with the least use, and now and then one of the next.
    fn idlest<T>(&mut self, items: impl IntoIterator<Item = (u64, T)>) -> Option<T> {
        let blurred = items.into_iter().map(|(uses, item)| ((uses + 1) as f64 * (1.0 + self.random.f64()), item));
        blurred.min_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
    }

    fn busiest<T>(&mut self, items: impl IntoIterator<Item = (u64, T)>) -> Option<T> {
        let blurred = items.into_iter().map(|(uses, item)| (uses as f64 * (1.0 + self.random.f64()), item));
        blurred.max_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
    }

    fn buses(&self) -> Vec<(u64, BusId)> {
        self.machine.buses.iter_enumerated().map(|(id, bus)| (count(&self.usage.buses, &bus.name), id)).collect()
    }

    /// Those of the vector half, or of the other.
    fn buses_of_half(&self, is_wide: bool) -> Vec<(u64, BusId)> {
        self.buses().into_iter().filter(|&(_, bus)| self.is_wide(bus) == is_wide).collect()
    }

    fn is_wide(&self, bus: BusId) -> bool {
        self.machine.is_wide(self.machine.buses[bus].width)
    }

    fn stateless_units(&self) -> Vec<(u64, UnitId)> {
        let units = self.machine.units.indices().filter(|&unit| is_stateless(&self.machine, self.opset, unit));
        units.map(|unit| (count(&self.usage.units, &self.machine.units[unit].name), unit)).collect()
    }

    fn ports(&self, direction: Direction) -> Vec<(u64, (FileId, PortId))> {
        let mut found = Vec::new();
        for file in word_files(&self.machine) {
            for (id, port) in self.machine.files[file].ports.iter_enumerated() {
                let sockets = port.sockets.iter().map(|&socket| &self.machine.sockets[socket]);
                let own = sockets.filter(|socket| socket.direction == direction);
                found.extend(own.map(|socket| (self.usage.of_socket(&socket.name), (file, id))));
            }
        }
        found
    }

    fn remove(&mut self, part: Part) -> Option<String> {
        let change = format!("remove {}", self.machine.name(part));
        self.machine.remove(part);
        Some(change)
    }

    fn copy(&mut self, part: Part) -> Option<String> {
        let change = format!("copy {}", self.machine.name(part));
        self.machine.duplicate(part).ok().map(|_| change)
    }

    fn add_bus(&mut self) -> Option<String> {
        (self.machine.buses.len() < MAX_BUSES).then_some(())?;
        let busiest = self.machine.vector_width().and_then(|_| self.busiest(self.buses()));
        match busiest.filter(|&bus| self.is_wide(bus)) {
            Some(bus) => self.copy(Part::Bus(bus)),
            None => Some(format!("add bus {}", add_connected_bus(&mut self.machine))),
        }
    }

    fn remove_bus(&mut self) -> Option<String> {
        let bus = self.idlest(self.buses()).filter(|_| self.machine.buses.len() > 1)?;
        let stranded = |socket: &SocketId| self.machine.sockets[*socket].connections.iter().all(|it| it.bus == bus);
        let stranded: Vec<_> = self.machine.sockets.indices().filter(stranded).collect();
        let heir = self.busiest(self.buses_of_half(self.is_wide(bus)).into_iter().filter(|it| it.1 != bus))?;
        stranded.into_iter().for_each(|socket| self.machine.connect(socket, heir));
        self.remove(Part::Bus(bus))
    }

    fn copy_unit(&mut self) -> Option<String> {
        let has_room = |&(_, unit): &(u64, UnitId)| grow::has_room_beside(&self.machine, unit);
        let open: Vec<_> = self.stateless_units().into_iter().filter(has_room).collect();
        let unit = self.busiest(open)?;
        self.copy(Part::Unit(unit))
    }

    fn remove_unit(&mut self) -> Option<String> {
        let unit = self.idlest(self.stateless_units())?;
        self.remove(Part::Unit(unit))
    }

    fn add_port(&mut self, direction: Direction) -> Option<String> {
        let (file, _) = self.busiest(self.ports(direction))?;
        (port_count(&self.machine, file, direction) < self.machine.buses.len()).then(|| {
            let port = self.machine.add_file_port(file, direction);
            format!("add port {}.{}", self.machine.files[file].name, self.machine.files[file].ports[port].name)
        })
    }

    fn remove_port(&mut self, direction: Direction) -> Option<String> {
        let mut ports = self.ports(direction);
        ports.retain(|&(_, (file, _))| port_count(&self.machine, file, direction) > 1);
        let (file, port) = self.idlest(ports)?;
        let change =
            format!("remove port {}.{}", self.machine.files[file].name, self.machine.files[file].ports[port].name);
        self.machine.remove_file_port(file, port);
        Some(change)
    }

    fn add_registers(&mut self) -> Option<String> {
        let is_full = |file: &FileId| {
            let file = &self.machine.files[*file];
            count(&self.usage.registers, &file.name) + 1 >= file.size.into()
        };
        let file = self.random.choice(word_files(&self.machine).into_iter().filter(is_full).collect::<Vec<_>>())?;
        let size = self.machine.files[file].size;
        self.resize(file, (size + size.div_ceil(2)).min((size + 1).next_power_of_two()).min(MAX_REGISTERS.max(size)))
    }

    fn remove_registers(&mut self) -> Option<String> {
        let file = self.random.choice(word_files(&self.machine))?;
        let (size, used) =
            (self.machine.files[file].size, count(&self.usage.registers, &self.machine.files[file].name));
        let smaller = [size * 3 / 4, size.next_power_of_two() / 2, used as u32][self.random.usize(..3)];
        self.resize(file, smaller.clamp(1, size))
    }

    fn resize(&mut self, file: FileId, size: u32) -> Option<String> {
        (std::mem::replace(&mut self.machine.files[file].size, size) != size).then(|| {
            self.machine.normalize();
            format!("{size} registers in {}", self.machine.files[file].name)
        })
    }

    /// Two small files have as many ports as a large one with twice the ports, for half the multiplexers.
    fn copy_file(&mut self) -> Option<String> {
        let file = self.random.choice(word_files(&self.machine))?;
        let size = self.machine.files[file].size;
        let halved = (size >= 8 && self.random.bool()).then(|| self.resize(file, size / 2)).flatten();
        Some(halved.into_iter().chain(self.copy(Part::File(file))).collect::<Vec<_>>().join(", "))
    }

    fn remove_file(&mut self) -> Option<String> {
        let (file, _) = self.idlest(self.ports(Direction::Output)).filter(|_| word_files(&self.machine).len() > 1)?;
        self.remove(Part::File(file))
    }

    fn absent(&mut self, operations: &'a [Operation]) -> Option<&'a Operation> {
        let absent = operations.iter().filter(|operation| self.machine.units_with(&operation.name).next().is_none());
        self.random.choice(absent.collect::<Vec<_>>())
    }

    fn add_standard(&mut self) -> Option<String> {
        let operation = self.absent(self.standard)?;
        self.machine = grow::with_standard(&self.machine, self.opset, std::slice::from_ref(operation));
        self.machine.units_with(&operation.name).next().map(|_| format!("add {}", operation.name))
    }

    /// A unit that is there already has the ports, which may cost more than the logic.
    fn add_custom(&mut self) -> Option<String> {
        let operation = self.absent(self.custom)?;
        let hosts = self.stateless_units().into_iter().map(|(_, unit)| &self.machine.units[unit]);
        let is_scalar = |unit: &Unit| unit.ports.iter().all(|port| !self.machine.is_wide(port.width));
        let hosts = hosts.filter(|unit| unit.space.is_none() && is_scalar(unit)).map(|unit| unit.name.clone());
        let hosts: Vec<_> = hosts.chain([CUSTOM_UNIT.into()]).collect();
        let installer = Installer::new(&self.machine, self.opset, &self.limits);
        installer.add(&mut self.machine, operation, &self.random.choice(hosts)?).ok()?;
        Some(format!("add {}", operation.name))
    }

    /// Takes the operation from every unit, with the ports and the units that are then idle. C must do without it.
    fn drop_operation(&mut self, name: &str) -> Option<()> {
        let mut machine = self.machine.clone();
        for (unit, operation) in self.machine.units_with(name).collect::<Vec<_>>().into_iter().rev() {
            machine.units[unit].operations.remove(operation);
            for port in machine.units[unit].ports.indices().rev() {
                if machine.units[unit].operations.iter().all(|it| it.operand_at(port).is_none()) {
                    machine.remove_port(unit, port);
                }
            }
            if machine.units[unit].operations.is_empty() {
                machine.remove(Part::Unit(unit));
            }
        }
        runs_c(&machine, self.opset).then(|| self.machine = machine)
    }

    fn operations(&self) -> Vec<(u64, String)> {
        let is_kept = |name: &String| {
            let mut holders = self.machine.units_with(name);
            holders.any(|(unit, _)| !is_stateless(&self.machine, self.opset, unit))
        };
        let all = self.machine.units.iter().flat_map(|unit| &unit.operations).map(|it| it.name.to_uppercase());
        let mut names: Vec<_> =
            all.filter(|name| !is_kept(name)).map(|it| (self.usage.of_operation(&it), it)).collect();
        names.sort();
        names.dedup();
        names
    }

    fn remove_unused_operations(&mut self) -> Option<String> {
        let unused = self.operations().into_iter().filter(|(uses, _)| *uses == 0).map(|it| it.1);
        let removed: Vec<_> = unused.filter(|name| self.drop_operation(name).is_some()).collect();
        (!removed.is_empty()).then(|| format!("remove {}", removed.join(", ")))
    }

    fn remove_operation(&mut self) -> Option<String> {
        let mut used = self.operations();
        used.retain(|(uses, _)| *uses > 0);
        let index = self.random.usize(..used.len().max(1)).min(self.random.usize(..used.len().max(1)));
        let (_, name) = used.get(index)?;
        self.drop_operation(name).map(|()| format!("remove {name}"))
    }

    fn set_immediates(&mut self, buses: &[BusId], width: u32) -> Option<String> {
        for &bus in buses {
            let bus = &mut self.machine.buses[bus];
            (bus.immediate_width, bus.immediate_extension) = (width.min(bus.width), Extension::Sign);
        }
        let names: Vec<_> = buses.iter().map(|&bus| self.machine.buses[bus].name.as_str()).collect();
        (!buses.is_empty()).then(|| format!("{width}-bit immediates on {}", names.join(" ")))
    }

    /// One bus keeps the widest immediate, unless templates supply the long constants.
    fn narrow_immediates(&mut self) -> Option<String> {
        let width = self.random.choice(SHORT_IMMEDIATES)?;
        let mut buses = scalar_buses(&self.machine);
        buses.sort_by_key(|&bus| std::cmp::Reverse(self.machine.buses[bus].immediate_width));
        let spared = usize::from(!self.has_long_immediates() && buses.len() > 1);
        let spared = self.random.usize(spared..buses.len().max(1).div_ceil(2).max(spared + 1));
        buses.drain(..spared.min(buses.len()));
        buses.retain(|&bus| self.machine.buses[bus].immediate_width > width);
        self.set_immediates(&buses, width)
    }

    fn widen_immediate(&mut self) -> Option<String> {
        let narrow = |&(_, bus): &(u64, BusId)| self.machine.buses[bus].immediate_width < self.machine.buses[bus].width;
        let bus = self.busiest(self.buses_of_half(false).into_iter().filter(narrow).collect::<Vec<_>>())?;
        let tram_adf::Bus { immediate_width, width, .. } = self.machine.buses[bus];
        self.set_immediates(&[bus], (2 * immediate_width).max(8).min(width))
    }

    fn has_long_immediates(&self) -> bool {
        self.machine.templates.iter().any(|template| !template.slots.is_empty())
    }

    /// Long constants borrow the slots of the last two buses, so that every short immediate can shrink.
    fn add_long_immediate(&mut self) -> Option<String> {
        let buses = scalar_buses(&self.machine);
        let &[.., first, second] = &buses[..] else { return None };
        if self.has_long_immediates() {
            return None;
        }
        let unit = self.machine.add_immediate_unit("IMM", self.random.u32(1..=2), 32);
        self.machine.connect_alike(Part::File(unit));
        let slot = |bus| TemplateSlot { field: Field::Bus(bus), width: 16, destination: Some(unit) };
        self.machine.add_template("long", vec![slot(first), slot(second)]);
        let width = self.random.choice([8, 12])?;
        let wider: Vec<_> = buses.into_iter().filter(|&bus| self.machine.buses[bus].immediate_width > width).collect();
        self.set_immediates(&wider, width);
        Some(format!("long immediates, {width}-bit short ones"))
    }

    /// Cuts the connections that carried the fewest moves. Every socket keeps one, and the best connected bus all.
    fn prune(&mut self) -> Option<String> {
        let Self { machine, usage, random, .. } = self;
        let reach = |bus: &BusId| machine.sockets.iter().filter(|socket| socket.touches(*bus)).count();
        let backbone = machine.buses.indices().rev().max_by_key(reach).filter(|_| random.usize(..4) > 0);
        let mut connections = Vec::new();
        for (id, socket) in machine.sockets.iter_enumerated() {
            for bus in socket.connections.iter().map(|it| it.bus).filter(|&bus| Some(bus) != backbone) {
                let uses = usage.connections.get(&socket.name).map_or(0, |it| count(it, &machine.buses[bus].name));
                connections.push((uses, random.u32(..), id, bus));
            }
        }
        connections.sort_unstable();
        // The share of all moves that will have to find another way.
        let share = [0.0, 0.002, 0.01, 0.04, 0.1, 0.2][random.usize(..6)];
        let mut allowance = (share * usage.connections.keys().map(|it| usage.of_socket(it)).sum::<u64>() as f64) as u64;
        let mut cut = 0;
        for (uses, _, socket, bus) in connections {
            if uses <= allowance && machine.sockets[socket].connections.iter().any(|it| it.bus != bus) {
                machine.disconnect(socket, bus);
                (allowance, cut) = (allowance - uses, cut + 1);
            }
        }
        (cut > 0).then(|| format!("cut {}", grow::count(cut, "connection", "connections")))
    }

    /// Connects the sockets whose few connections are the busiest to every bus of their half.
    fn reconnect(&mut self) -> Option<String> {
        let mut names = Vec::new();
        for _ in 0..self.random.usize(1..=4) {
            let is_wide = self.machine.wide_sockets();
            let sparse = self.machine.sockets.iter_enumerated().filter(|it| {
                self.machine.buses.indices().any(|bus| !it.1.touches(bus) && self.is_wide(bus) == is_wide[it.0])
            });
            let load =
                |socket: &tram_adf::Socket| self.usage.of_socket(&socket.name) / socket.connections.len().max(1) as u64;
            let Some(socket) = self.busiest(sparse.map(|(id, socket)| (load(socket), id)).collect::<Vec<_>>()) else {
                break;
            };
            self.machine.connect_alike(Part::Socket(socket));
            names.push(self.machine.sockets[socket].name.clone());
        }
        (!names.is_empty()).then(|| format!("connect {}", names.join(" ")))
    }
}

pub(super) fn runs_c(machine: &Machine, opset: &Opset) -> bool {
    !machine.validate().iter().any(|problem| problem.diagnostic.is_error())
        && !tram_compiler::check_machine(machine, opset).iter().any(|finding| finding.diagnostic.is_error())
}
