//! Any card with Vulkan 1.3, and the software driver that tests run on.
#![allow(unsafe_code)]

mod adapters;
mod commands;
mod compile;

use std::ffi::CString;
use std::sync::{Arc, Mutex};

use ash::vk::{self, Handle};
use cubecl::prelude::KernelDefinition;

use super::card::lock;
use super::{Driver, Memory, Specs, Stream};
use crate::error::{GpuError, Result};
pub(crate) use adapters::{Adapter, adapters};

impl From<vk::Result> for GpuError {
    fn from(error: vk::Result) -> Self {
        Self::Driver(error.to_string())
    }
}

pub(crate) fn open(adapter: Adapter) -> Result<Box<dyn Driver>> {
    let core = vk::PhysicalDeviceFeatures::default().shader_float64(true).shader_int64(true);
    let mut features_12 = vk::PhysicalDeviceVulkan12Features::default()
        .shader_buffer_int64_atomics(true)
        .shader_subgroup_extended_types(true)
        .vulkan_memory_model(true)
        .vulkan_memory_model_device_scope(true);
    let mut features_13 = vk::PhysicalDeviceVulkan13Features::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);
    let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(adapter.family);
    let queues = [queue.queue_priorities(&[1.0])];
    let extensions = [ash::khr::push_descriptor::NAME.as_ptr()];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&core)
        .push_next(&mut features_12)
        .push_next(&mut features_13);
    let instance = &adapter.instance.raw;
    // SAFETY: `examine` found these features on the card, or Vulkan 1.3 requires them.
    let shared = unsafe {
        let device = instance.create_device(adapter.card, &info, None)?;
        Shared {
            queue: Mutex::new(device.get_device_queue(adapter.family, 0)),
            push: ash::khr::push_descriptor::Device::new(instance, &device),
            heaps: instance.get_physical_device_memory_properties(adapter.card),
            pipelines: Mutex::default(),
            device,
            adapter,
        }
    };
    Ok(Box::new(Vulkan(Arc::new(shared))))
}

struct Vulkan(Arc<Shared>);

struct Shared {
    device: ash::Device,
    push: ash::khr::push_descriptor::Device,
    queue: Mutex<vk::Queue>,
    heaps: vk::PhysicalDeviceMemoryProperties,
    pipelines: Mutex<Vec<Pipeline>>,
    adapter: Adapter,
}

#[derive(Clone, Copy, Default)]
struct Pipeline {
    bindings: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    raw: vk::Pipeline,
}

impl Shared {
    /// A buffer in the first kind of memory that has one of `choices`.
    fn buffer(
        &self,
        bytes: usize,
        choices: &[vk::MemoryPropertyFlags],
    ) -> Result<Memory, vk::Result> {
        use vk::BufferUsageFlags as Use;
        let usage = Use::STORAGE_BUFFER | Use::TRANSFER_SRC | Use::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(bytes as u64).usage(usage);
        // SAFETY: the memory is of a type and size that the buffer asked for, and is bound once.
        unsafe {
            let buffer = self.device.create_buffer(&info, None)?;
            let mut memory = Memory { buffer: buffer.as_raw(), backing: 0 };
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let kinds = || (0u32..).zip(self.heaps.memory_types_as_slice());
            let allowed = || kinds().filter(|(index, _)| needs.memory_type_bits >> index & 1 == 1);
            let kind = choices
                .iter()
                .find_map(|&flags| allowed().find(|(_, kind)| kind.property_flags.contains(flags)));
            let bound = kind.ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT).and_then(|(index, _)| {
                let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
                let backing = self.device.allocate_memory(&info.memory_type_index(index), None)?;
                memory.backing = backing.as_raw();
                self.device.bind_buffer_memory(buffer, backing, 0)
            });
            bound.map(|()| memory).inspect_err(|_| self.release(memory))
        }
    }

    fn release(&self, memory: Memory) {
        // SAFETY: `buffer` made them, or they are null; their one owner releases them once.
        unsafe {
            self.device.destroy_buffer(vk::Buffer::from_raw(memory.buffer), None);
            self.device.free_memory(vk::DeviceMemory::from_raw(memory.backing), None);
        }
    }
}

impl Driver for Vulkan {
    fn specs(&self) -> &Specs {
        &self.0.adapter.specs
    }

    fn free_bytes(&self, held: usize) -> Result<usize> {
        let heaps = self.0.heaps.memory_heaps_as_slice().iter();
        let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        // Part of the heap is the driver's and other programs'.
        let ours = local.map(|heap| heap.size as usize).max().unwrap_or(0) / 8 * 7;
        Ok(ours.saturating_sub(held))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Memory>> {
        match self.0.buffer(bytes, &[vk::MemoryPropertyFlags::DEVICE_LOCAL]) {
            Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY) => Ok(None),
            other => Ok(Some(other?)),
        }
    }

    fn release(&self, memory: Memory) {
        self.0.release(memory);
    }

    fn load(&self, kernel: KernelDefinition) -> Result<usize> {
        let name = CString::new(&*kernel.options.kernel_name).expect("an identifier has no NUL");
        let storage = vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE);
        // The scalars come in one more buffer.
        let slots: Vec<_> =
            (0..=kernel.buffers.len() as u32).map(|at| storage.binding(at)).collect();
        let code = compile::spirv(kernel)?;

        let device = &self.0.device;
        let mut pipelines = lock(&self.0.pipelines);
        let number = pipelines.len();
        pipelines.push(Pipeline::default());
        let pipeline = &mut pipelines[number];
        // SAFETY: the code is CubeCL's, the infos outlive their calls, and `Shared` destroys the
        // parts of the pipeline that were made.
        unsafe {
            let flags = vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR;
            let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&slots);
            pipeline.bindings = device.create_descriptor_set_layout(&info, None)?;
            let sets = [pipeline.bindings];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
            pipeline.layout = device.create_pipeline_layout(&info, None)?;

            let info = vk::ShaderModuleCreateInfo::default().code(&code);
            let module = device.create_shader_module(&info, None)?;
            let mut plane = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                .required_subgroup_size(self.specs().plane as u32);
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(&name)
                .push_next(&mut plane);
            let info =
                vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout);
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            device.destroy_shader_module(module, None);
            pipeline.raw = made.map_err(|(_, error)| error)?[0];
        }
        Ok(number)
    }

    fn stream(&self) -> Result<Box<dyn Stream>> {
        Ok(Box::new(commands::Commands::new(&self.0)?))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: every stream holds `self`, and so has finished and gone.
        unsafe {
            for pipeline in lock(&self.pipelines).drain(..) {
                self.device.destroy_pipeline(pipeline.raw, None);
                self.device.destroy_pipeline_layout(pipeline.layout, None);
                self.device.destroy_descriptor_set_layout(pipeline.bindings, None);
            }
            self.device.destroy_device(None);
        }
    }
}
