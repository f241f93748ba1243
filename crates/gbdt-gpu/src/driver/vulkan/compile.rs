//! From a kernel's definition to SPIR-V.

use cubecl::prelude::{AddressType, ExecutionMode, KernelDefinition};
use cubecl::{Compiler, WgpuCompilationOptions};
use cubecl_spirv::{GLCompute, SpirvCompiler};

use crate::error::{GpuError, Result};

// From the SPIR-V specification.
const HEADER_WORDS: usize = 5;
const OP_DECORATE: u32 = 71;
const NO_CONTRACTION: u32 = 42;
/// `OpFConvert`, `OpFAdd`, `OpFSub`, `OpFMul` and `OpFDiv`. Mesa would otherwise skip the rounding
/// of an `f64` that is narrowed and widened again.
const FLOAT_ARITHMETIC: [u32; 5] = [115, 129, 131, 133, 136];

pub(super) fn spirv(kernel: KernelDefinition) -> Result<Vec<u32>> {
    let name = kernel.options.kernel_name.clone();
    let mut options = WgpuCompilationOptions::default();
    (options.supports_u64, options.supports_vulkan) = (true, true);
    options.vulkan.max_spirv_version = (1, 6);
    let compiled = SpirvCompiler::<GLCompute>::default()
        .compile(kernel, &options, ExecutionMode::Unchecked, AddressType::U32.unsigned_type())
        .map_err(|error| GpuError::Compile { kernel: name, log: error.to_string() })?;
    Ok(forbid_fusing(compiled.assembled_module))
}

/// Marks all float arithmetic as precise, so that every operation rounds as it does on the CPU.
fn forbid_fusing(mut module: Vec<u32>) -> Vec<u32> {
    let mut at = HEADER_WORDS;
    let mut first_decoration = None;
    let mut marks = Vec::new();
    while let Some(&word) = module.get(at) {
        let length = word >> 16;
        let operation = word & 0xffff;
        if operation == OP_DECORATE {
            first_decoration.get_or_insert(at);
        } else if FLOAT_ARITHMETIC.contains(&operation) {
            marks.extend([3 << 16 | OP_DECORATE, module[at + 2], NO_CONTRACTION]);
        }
        at += length as usize;
    }
    let at = first_decoration.expect("every buffer is decorated with its binding");
    module.splice(at..at, marks);
    module
}
