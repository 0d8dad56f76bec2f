//! A [`Host`] behind the C interface.

use std::ffi::{CStr, c_char, c_int};

use super::{Host, PluginOp, Site, abi, may_jump};
use crate::{Access, ByteOrder, EvalError, Flags, Primitive, limb_count};

/// The trigger that a plugin is serving.
#[derive(Clone, Copy)]
pub(super) struct Trigger<'a> {
    pub operation: &'a PluginOp,
    pub name: &'a CStr,
    pub site: Site,
}

/// `raw` comes first, so the pointer that a plugin hands back leads to the rest.
#[repr(C)]
pub(super) struct Bridge<'a> {
    raw: abi::RawHost,
    host: &'a mut dyn Host,
    /// None in a clock hook.
    trigger: Option<Trigger<'a>>,
    target: Option<u64>,
    /// The first failure. After it, the plugin's requests are ignored.
    outcome: Result<(), String>,
}

impl Bridge<'_> {
    /// Makes one call of a plugin, and gives where that jumps to.
    pub fn run(
        host: &mut dyn Host,
        order: ByteOrder,
        trigger: Option<Trigger>,
        call: impl FnOnce(*mut abi::RawHost),
    ) -> Result<Option<u64>, String> {
        let (operands, input_count, site) = match trigger {
            Some(Trigger { operation, site, .. }) => (&operation.operands[..], operation.input_count, site),
            None => Default::default(),
        };
        let raw = abi::RawHost {
            cycle: host.cycle(),
            mau_bits: host.mau_bits(),
            load,
            store,
            print,
            fail,
            big_endian: (order == ByteOrder::Big).into(),
            input_count: input_count as u32,
            output_count: (operands.len() - input_count) as u32,
            operands: operands.as_ptr(),
            program_counter: site.address,
            return_address: site.return_address,
            jump,
            execute,
        };
        let mut bridge = Bridge { raw, host, trigger, target: None, outcome: Ok(()) };
        call((&raw mut bridge).cast());
        bridge.outcome.map(|()| bridge.target)
    }

    /// # Safety
    ///
    /// `raw` is the pointer that [`run`](Self::run) passed to the call in progress.
    unsafe fn serve(raw: *mut abi::RawHost, request: impl FnOnce(&mut Bridge) -> Result<(), String>) {
        // SAFETY: `raw` is the first field of a live bridge.
        let bridge = unsafe { &mut *raw.cast::<Bridge>() };
        if bridge.outcome.is_ok() {
            bridge.outcome = request(bridge);
        }
    }

    /// Refuses what an operation's flags do not declare. A compiler will have moved other work past it, so the results
    /// could be wrong.
    fn require(&self, is_declared: fn(Flags) -> bool, action: &str, flag: &str) -> Result<(), String> {
        let Some(trigger) = self.trigger.filter(|trigger| !is_declared(trigger.operation.flags)) else { return Ok(()) };
        let name = trigger.name.to_string_lossy().to_ascii_uppercase();
        Err(format!("the plugin of {name} {action}, but {name} is not marked <{flag}/>; mark it, and compile again"))
    }

    fn load(&mut self, address: u64, access: Access) -> Result<u64, String> {
        // A store keeps its order with every other access, which covers a load too.
        self.require(|flags| flags.reads_memory || flags.writes_memory, "loads", "reads-memory")?;
        self.host.load(address, access)
    }

    fn store(&mut self, address: u64, access: Access, value: u64) -> Result<(), String> {
        self.require(|flags| flags.writes_memory, "stores", "writes-memory")?;
        self.host.store(address, access, value)
    }

    fn trigger(&self, action: &str) -> Result<Trigger<'_>, String> {
        self.trigger.ok_or_else(|| format!("a plugin's clock hook cannot {action}"))
    }

    fn jump(&mut self, target: u64) -> Result<(), String> {
        self.trigger("jump")?;
        self.require(may_jump, "jumps", "is-branch")?;
        self.target = Some(target);
        Ok(())
    }

    fn execute(&mut self, name: &str, values: &mut [abi::Value]) -> Result<(), String> {
        let opset = self.trigger("run an operation")?.operation.opset.clone();
        let refusal = |cause: &dyn std::fmt::Display| format!("a plugin cannot run {name}: {cause}");
        let id = opset.find(name).ok_or_else(|| refusal(&"no operation set defines it"))?;
        let (operation, flat) = (opset.operation(id), opset.flatten(id).map_err(|error| refusal(&error))?);
        let count = operation.operands().count();
        if values.len() != count {
            return Err(refusal(&format_args!("it has {count} operands, not {}", values.len())));
        }
        let (given, made) = values.split_at_mut(operation.inputs.len());
        let limbs = given.iter().zip(&operation.inputs).flat_map(|(value, it)| &value.limbs[..limb_count(it.width())]);
        // The flat form is the one for memories of bytes.
        let has_bytes = self.host.mau_bits() == 8;
        let results = flat.evaluate_in(&Vec::from_iter(limbs.copied()), |node, operands| {
            let outcome = match (node.primitive, operands) {
                (Primitive::Load(access), &[address]) if has_bytes => self.load(address, access),
                (Primitive::Store(access), &[address, value]) if has_bytes => {
                    self.store(address, access, value).map(|()| 0)
                }
                (Primitive::Cycle, _) => Ok(self.host.cycle()),
                (Primitive::Print, &[byte]) => {
                    self.host.print(&[byte as u8]);
                    Ok(0)
                }
                _ => Err("it needs a function unit of its own".into()),
            };
            outcome.map_err(EvalError::Failed)
        });
        let mut results = results.map_err(|error| refusal(&error))?.into_iter();
        for (value, output) in made.iter_mut().zip(&operation.outputs) {
            *value = abi::Value { limbs: [0; 16], bits: output.width().next_multiple_of(32) };
            value.limbs[..limb_count(value.bits)].iter_mut().zip(&mut results).for_each(|(to, limb)| *to = limb);
        }
        Ok(())
    }
}

fn access(maus: u32, big_endian: c_int) -> Result<Access, String> {
    let order = if big_endian != 0 && maus > 1 { ByteOrder::Big } else { ByteOrder::Little };
    match maus {
        1 | 2 | 4 | 8 => Ok(Access { maus, alignment: maus, order }),
        _ => Err(format!("the plugin accessed {maus} MAUs at once, not 1, 2, 4 or 8")),
    }
}

// SAFETY, in these six: the interface requires a plugin to hand back the host that it was given, and valid buffers.

unsafe extern "C" fn load(raw: *mut abi::RawHost, address: u64, maus: u32, big_endian: c_int) -> u64 {
    let mut value = 0;
    unsafe {
        Bridge::serve(raw, |bridge| bridge.load(address, access(maus, big_endian)?).map(|loaded| value = loaded))
    };
    value
}

unsafe extern "C" fn store(raw: *mut abi::RawHost, address: u64, maus: u32, big_endian: c_int, value: u64) {
    unsafe { Bridge::serve(raw, |bridge| bridge.store(address, access(maus, big_endian)?, value)) }
}

unsafe extern "C" fn print(raw: *mut abi::RawHost, bytes: *const u8, length: usize) {
    let request = |bridge: &mut Bridge| {
        if !bytes.is_null() {
            bridge.host.print(unsafe { std::slice::from_raw_parts(bytes, length) });
        }
        Ok(())
    };
    unsafe { Bridge::serve(raw, request) }
}

unsafe extern "C" fn fail(raw: *mut abi::RawHost, message: *const c_char) {
    let message = if message.is_null() { c"the plugin failed" } else { unsafe { CStr::from_ptr(message) } };
    unsafe { Bridge::serve(raw, |_| Err(message.to_string_lossy().into_owned())) }
}

unsafe extern "C" fn jump(raw: *mut abi::RawHost, target: u64) {
    unsafe { Bridge::serve(raw, |bridge| bridge.jump(target)) }
}

unsafe extern "C" fn execute(raw: *mut abi::RawHost, name: *const c_char, values: *mut abi::Value, count: u32) {
    let name = if name.is_null() { c"" } else { unsafe { CStr::from_ptr(name) } };
    let values =
        if values.is_null() { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(values, count as usize) } };
    unsafe { Bridge::serve(raw, |bridge| bridge.execute(&name.to_string_lossy(), values)) }
}
