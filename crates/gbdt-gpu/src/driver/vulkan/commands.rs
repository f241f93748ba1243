//! A stream as one command buffer, submitted whenever the host must wait.

use std::ops::Range;
use std::sync::Arc;

use ash::vk::{self, Handle};

use super::Shared;
use crate::driver::card::lock;
use crate::driver::{Memory, STAGING, Scalars, Stream};
use crate::error::Result;

pub(super) struct Commands {
    shared: Arc<Shared>,
    pool: vk::CommandPool,
    buffer: vk::CommandBuffer,
    recording: bool,
    done: vk::Fence,
    scalars: Memory,
    staging: Memory,
    mapped: *mut u8,
}

// SAFETY: `mapped` and the pool belong to this value alone.
unsafe impl Send for Commands {}

impl Commands {
    pub fn new(shared: &Arc<Shared>) -> Result<Self> {
        use vk::MemoryPropertyFlags as Kind;
        let device = &shared.device;
        let null = Memory { buffer: 0, backing: 0 };
        // Starts out null, so that a failure half way destroys just what was made.
        let mut this = Self {
            shared: Arc::clone(shared),
            pool: vk::CommandPool::null(),
            buffer: vk::CommandBuffer::null(),
            recording: false,
            done: vk::Fence::null(),
            scalars: null,
            staging: null,
            mapped: std::ptr::null_mut(),
        };
        let visible = Kind::HOST_VISIBLE | Kind::HOST_COHERENT;
        this.scalars = shared.buffer(size_of::<Scalars>(), &[Kind::DEVICE_LOCAL])?;
        this.staging = shared.buffer(STAGING, &[visible | Kind::HOST_CACHED, visible])?;
        // SAFETY: the infos outlive their calls, and the mapping is `STAGING` bytes long.
        unsafe {
            let backing = vk::DeviceMemory::from_raw(this.staging.backing);
            this.mapped = device.map_memory(backing, 0, vk::WHOLE_SIZE, <_>::default())?.cast();
            this.mapped.write_bytes(0, STAGING);
            this.done = device.create_fence(&vk::FenceCreateInfo::default(), None)?;
            let info =
                vk::CommandPoolCreateInfo::default().queue_family_index(shared.adapter.family);
            this.pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(this.pool);
            this.buffer = device.allocate_command_buffers(&info.command_buffer_count(1))?[0];
        }
        Ok(this)
    }

    /// Readies the buffer for a command, or a host read, that sees all that came before.
    fn next(&mut self) -> Result<vk::CommandBuffer> {
        let device = &self.shared.device;
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let barrier = vk::MemoryBarrier::default().src_access_mask(access).dst_access_mask(access);
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        let after = before | vk::PipelineStageFlags::HOST;
        // SAFETY: a buffer that is not recording has finished running.
        unsafe {
            if !self.recording {
                device.reset_command_pool(self.pool, <_>::default())?;
                device.begin_command_buffer(self.buffer, &<_>::default())?;
                self.recording = true;
            }
            let flags = vk::DependencyFlags::empty();
            device.cmd_pipeline_barrier(self.buffer, before, after, flags, &[barrier], &[], &[]);
        }
        Ok(self.buffer)
    }

    fn copy(&mut self, from: (Memory, usize), to: (Memory, usize), bytes: usize) -> Result<()> {
        let [src_offset, dst_offset, size] = [from.1, to.1, bytes].map(|value| value as u64);
        let commands = self.next()?;
        let region = vk::BufferCopy { src_offset, dst_offset, size };
        // SAFETY: the queue checked the ranges, and keeps both ends until the copy is done.
        unsafe { self.shared.device.cmd_copy_buffer(commands, raw(from.0), raw(to.0), &[region]) };
        Ok(())
    }
}

fn raw(memory: Memory) -> vk::Buffer {
    vk::Buffer::from_raw(memory.buffer)
}

impl Stream for Commands {
    fn staged(&mut self, range: Range<usize>) -> &mut [u8] {
        // SAFETY: the mapping has this length, and the card runs only within `wait`.
        unsafe { &mut std::slice::from_raw_parts_mut(self.mapped, STAGING)[range] }
    }

    fn turn(&mut self) -> Result<()> {
        self.wait()
    }

    fn copy_in(&mut self, from: Range<usize>, to: Memory, offset: usize) -> Result<()> {
        self.copy((self.staging, from.start), (to, offset), from.len())
    }

    fn copy_out(&mut self, from: Memory, offset: usize, to: Range<usize>) -> Result<()> {
        self.copy((from, offset), (self.staging, to.start), to.len())
    }

    fn launch(
        &mut self,
        kernel: usize,
        [x, y]: [u32; 2],
        buffers: &[Memory],
        scalars: &Scalars,
    ) -> Result<()> {
        let pipeline = lock(&self.shared.pipelines)[kernel];
        let whole = |memory: &Memory| {
            [vk::DescriptorBufferInfo::default().buffer(raw(*memory)).range(vk::WHOLE_SIZE)]
        };
        let infos: Vec<_> = buffers.iter().chain([&self.scalars]).map(whole).collect();
        let write =
            vk::WriteDescriptorSet::default().descriptor_type(vk::DescriptorType::STORAGE_BUFFER);
        let writes: Vec<_> =
            (0..).zip(&infos).map(|(at, info)| write.dst_binding(at).buffer_info(info)).collect();
        let compute = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: `launch!` declares the kernel's bindings from these same buffers, which the queue
        // keeps until the kernel is done.
        unsafe {
            let commands = self.next()?;
            let scalars = bytemuck::bytes_of(scalars);
            self.shared.device.cmd_update_buffer(commands, raw(self.scalars), 0, scalars);
            self.next()?;
            self.shared.device.cmd_bind_pipeline(commands, compute, pipeline.raw);
            self.shared.push.cmd_push_descriptor_set(
                commands,
                compute,
                pipeline.layout,
                0,
                &writes,
            );
            self.shared.device.cmd_dispatch(commands, x, y, 1);
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        if !self.recording {
            return Ok(());
        }
        let commands = [self.next()?];
        self.recording = false;
        let device = &self.shared.device;
        // SAFETY: the lock gives this thread the queue, and the fence is unsignalled between waits.
        unsafe {
            device.end_command_buffer(self.buffer)?;
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(*lock(&self.shared.queue), &[submit], self.done)?;
            device.wait_for_fences(&[self.done], true, u64::MAX)?;
            Ok(device.reset_fences(&[self.done])?)
        }
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        // SAFETY: nothing runs outside `wait`, and null handles are ignored.
        unsafe {
            self.shared.device.destroy_command_pool(self.pool, None);
            self.shared.device.destroy_fence(self.done, None);
        }
        self.shared.release(self.scalars);
        self.shared.release(self.staging);
    }
}
