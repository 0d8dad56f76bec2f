//! Putting devices on their ranges before a run, and finishing with them after it.

use std::collections::BTreeSet;

use tram_support::{AtomicFile, Diagnostic, Files, OutputKind, Source, is_same_file, read_bytes, write_atomic};

use super::access::LOG_HEADING;
use super::{Device, DeviceKind, DeviceSpec, Model, Plugin, Script};
use crate::interpreter::Packed;
use crate::memory::{MOST_MAUS, Memory};
use crate::{Area, Simulator};

fn error(area: Area, problem: impl std::fmt::Display) -> Diagnostic {
    let (first, last) = (area.address, area.addresses().end - 1);
    Diagnostic::error("device-range", format!("the device at {first:#x} to {last:#x} {problem}"))
}

impl Simulator {
    /// Puts devices on their ranges, before the first cycle. Their files join `files`.
    pub fn attach(&mut self, specs: &[DeviceSpec], files: &mut Files) -> Result<(), Diagnostic> {
        let mut planned = Vec::<(&DeviceSpec, Area, Option<Model>)>::new();
        for spec in specs {
            let area = Area::range(&self.machine, &spec.range)?;
            let mut others = planned.iter().map(|it| it.1).chain(self.code.windows.iter().copied());
            if let Some(other) = others.find(|it| it.space == area.space && it.meets(area.address, area.size)) {
                let error = error(area, format_args!("overlaps the one at {:#x}", other.address));
                return Err(error.with_remedy("give each a range of its own"));
            }
            self.check_unused(area)?;
            // To save a memory to its own file is the one way to change an input.
            let is_saved = spec.save.as_ref().is_some_and(|save| is_same_file(save, &spec.path));
            files.read((spec.kind != DeviceKind::Output && !is_saved).then_some(&spec.path))?;
            planned.push((spec, area, self.read_model(spec, area)?));
        }
        let outputs = specs.iter().filter(|spec| spec.kind == DeviceKind::Output).map(|spec| &spec.path);
        let (outputs, logs) = (BTreeSet::from_iter(outputs), BTreeSet::from_iter(specs.iter().flat_map(|it| &it.log)));
        let saves = specs.iter().flat_map(|spec| &spec.save);
        for path in outputs.into_iter().chain(logs.iter().copied()).chain(saves.clone()) {
            files.claim(path, OutputKind::Result)?;
        }
        // What cannot be written is better refused before a long run.
        saves.into_iter().try_for_each(|path| AtomicFile::create(path).map(drop))?;

        // Opening an output empties it, so that has waited until nothing else can fail.
        for log in logs {
            let log = self.core.host.open_output(log)?;
            self.core.host.streams_out[log].add(u64::MAX, LOG_HEADING.bytes());
        }
        for (spec, area, model) in planned {
            let (byte_shifts, host) = (self.byte_shifts(area.space), &mut self.core.host);
            let model = model.map_or_else(|| host.open_output(&spec.path).map(Model::Output), Ok)?;
            let log = spec.log.as_ref().map(|path| host.open_output(path)).transpose()?;
            host.devices.all.push(Device { spec: spec.clone(), area, model, byte_shifts, log });
            self.core.memories[area.space].windows.push(area.addresses());
            self.code.windows.push(area);
            self.keep_heap_from(area);
        }
        if !specs.is_empty() {
            self.code.packed = Packed::new(&self.code);
        }
        Ok(())
    }

    /// The ranges that have devices.
    pub fn device_areas(&self) -> impl Iterator<Item = Area> {
        self.code.windows.iter().copied()
    }

    /// Saves the memories that were asked for. If the program has ended, it must have made every store that a script
    /// expects.
    pub fn finish_devices(&self) -> Result<(), Diagnostic> {
        for Device { spec, area, .. } in &self.core.host.devices.all {
            spec.save.iter().try_for_each(|path| write_atomic(path, self.dump(*area)?))?;
        }
        self.core.host.devices.all.iter().try_for_each(|device| match &device.model {
            Model::Script(script) if self.is_finished() => script.check_finished(),
            _ => Ok(()),
        })
    }

    /// None for an output, which has nothing to read.
    fn read_model(&mut self, spec: &DeviceSpec, area: Area) -> Result<Option<Model>, Diagnostic> {
        let argument = spec.argument.as_deref().unwrap_or_default();
        Ok(Some(match spec.kind {
            DeviceKind::Output => return Ok(None),
            DeviceKind::Script => Model::Script(Script::parse(&Source::read(&spec.path)?, area.size)?),
            DeviceKind::Input => Model::Input { bytes: read_bytes(&spec.path)?, position: 0 },
            DeviceKind::Plugin => Model::Plugin(Plugin::start(&spec.path, argument, area.size)?),
            DeviceKind::File => {
                let mut space = self.machine.spaces[area.space].clone();
                (space.min_address, space.max_address) = (area.address, area.addresses().end - 1);
                let memory = Memory::new(&space, true).map_err(|cause| error(area, format_args!("fails: {cause}")))?;
                if memory.geometry.last != space.max_address {
                    let error = error(area, format_args!("is a memory of more than {MOST_MAUS} units"));
                    return Err(error.with_remedy("give it a smaller range"));
                }
                let memory = self.core.memories.push(memory);
                self.fill(Area { space: memory, ..area }, &read_bytes(&spec.path)?).map_err(|mut error| {
                    error.message =
                        format!("cannot put {} at `{}`: {}", spec.path.display(), spec.range, error.message);
                    error
                })?;
                Model::Memory(memory)
            }
        }))
    }

    /// Refuses a range that the program takes for its own memory. A variable that it makes no assumption about may
    /// stand for a device's registers.
    fn check_unused(&self, area: Area) -> Result<(), Diagnostic> {
        let program = &self.program;
        let blocks = || program.data.iter().filter(|block| block.space == area.space);
        let is_set = |block: &&tram_program::DataBlock| {
            (block.address..).zip(&block.contents).any(|(address, &mau)| mau != 0 && area.meets(address, 1))
        };
        let refuse = |what: String, remedy| Err(error(area, format_args!("would hide {what}")).with_remedy(remedy));
        if let Some((part, range)) = self.part_under(area) {
            let what = format!("part of the program's {part}, at {:#x} to {:#x}", range.start, range.end - 1);
            return refuse(what, "move the device, or change `base` under [elf] in the table's companion file");
        } else if let Some(block) = blocks().find(is_set) {
            let remedy = "move the device or the data; a device gives its own first values";
            return refuse(format!("the program's initialised data at {:#x}", block.address), remedy);
        } else if Some(area.space) != self.machine.data_space(0) {
            return Ok(());
        }
        let mut own = program.symbols.iter().filter(|it| it.space == Some(area.space) && !program.can_load(it));
        if let Some(variable) = own.find(|variable| area.meets(variable.address, variable.size)) {
            return refuse(
                format!("the variable `{}`", variable.name),
                "move the device, or compile with --data-start",
            );
        }
        let working = program.working_memory(&self.machine).map(|(_, range)| range.into_inner());
        match working.filter(|&(first, last)| area.meets(first, (last - first).saturating_add(1))) {
            Some((first, last)) => refuse(
                format!("part of the program's data, heap and stack, which take {first:#x} to {last:#x}"),
                "put the device beyond the address space, or compile with --init-sp below it",
            ),
            None => Ok(()),
        }
    }
}
