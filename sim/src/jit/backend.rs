//! Cranelift, and the memory that holds its code.

use std::mem::ManuallyDrop;

use cranelift_codegen::Context;
use cranelift_codegen::ir::{AbiParam, types};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};

/// A region's code. It takes the slots and the index of one of its blocks, and gives the index of an exit.
pub(super) type Compiled = unsafe extern "C" fn(*mut u64, u32) -> u32;

pub(super) struct Backend {
    module: ManuallyDrop<JITModule>,
    context: Context,
    builder_context: FunctionBuilderContext,
    /// The code is verified, and a mistake in it is a panic. Otherwise the interpreter would hide it.
    is_strict: bool,
}

impl Backend {
    /// None unless the host is a little-endian, 64-bit one that Cranelift supports.
    pub fn new(is_strict: bool) -> Option<Self> {
        if !cfg!(all(target_endian = "little", target_pointer_width = "64")) {
            return None;
        }
        let mut flags = settings::builder();
        flags.set("opt_level", "none").ok()?;
        flags.set("unwind_info", "false").ok()?;
        flags.set("enable_probestack", "true").ok()?;
        flags.set("probestack_strategy", "inline").ok()?;
        flags.set("enable_verifier", if is_strict { "true" } else { "false" }).ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let context = module.make_context();
        Some(Self {
            module: ManuallyDrop::new(module),
            context,
            builder_context: FunctionBuilderContext::new(),
            is_strict,
        })
    }

    /// Compiles the function that `build` writes. None if the host will not make memory executable.
    pub fn compile(&mut self, build: impl FnOnce(&mut FunctionBuilder)) -> Option<Compiled> {
        self.module.clear_context(&mut self.context);
        let signature = &mut self.context.func.signature;
        signature.params.extend([types::I64, types::I32].map(AbiParam::new));
        signature.returns.push(AbiParam::new(types::I32));
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        build(&mut builder);
        builder.seal_all_blocks();
        builder.finalize(self.module.target_config());

        let id = self.module.declare_anonymous_function(&self.context.func.signature).ok()?;
        let defined = self.module.define_function(id, &mut self.context);
        assert!(!self.is_strict || !matches!(defined, Err(ModuleError::Compilation(_))), "{defined:?}");
        defined.ok()?;
        self.module.finalize_definitions().ok()?;
        // SAFETY: the function has this signature, in the host's C convention.
        Some(unsafe { std::mem::transmute::<*const u8, Compiled>(self.module.get_finalized_function(id)) })
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        // SAFETY: only the JIT that owns this backend holds its functions, and none of them is running.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}
