//! What the runtime and the command processor prepare: arguments, the dispatch packet and each wave's first state.

use amdgpu_isa::Reg;
use amdgpu_object::{KernelDescriptor, LoadedKernel};

use crate::address_space::{PRIVATE_APERTURE, SCRATCH_BASE, SCRATCH_STRIDE, SHARED_APERTURE, flat_scratch_base};
use crate::arithmetic::Mode;
use crate::arithmetic::format::low_bits;
use crate::memory::{Memory, POISON, fill_with_poison};
use crate::processor::{BufferLayout, Machine};
use crate::scoreboard::Scoreboard;
use crate::wave::{MAX_LANES, SCALAR_FILE, SPARE_ROWS, Status, Wave};
use crate::{Argument, Launch};

/// The regions of memory, in order. The caller's buffers follow.
#[derive(Clone, Copy)]
pub enum Region {
    Image,
    Arguments,
    Packet,
    Queue,
    FirstBuffer,
}

pub const IMAGE_ALIGN: u64 = 1 << 16;
pub const BUFFER_ALIGN: u64 = 256;
const LARGEST_ARGUMENTS: u32 = 1 << 20;
const LARGEST_WORKGROUP: u64 = 1024;
const LARGEST_CLUSTER: u32 = 16;

impl Region {
    pub fn base(self) -> u64 {
        Memory::base(self as usize, if let Self::Image = self { IMAGE_ALIGN } else { BUFFER_ALIGN })
    }
}

pub struct Dispatch<'a> {
    machine: &'a Machine<'a>,
    kernel: &'a LoadedKernel<'a>,
    launch: &'a Launch<'a>,
    pub lds_bytes: u32,
    scratch_bytes: u32,
    pub arguments: Vec<u8>,
}

fn put(bytes: &mut [u8], at: usize, size: usize, value: u64) {
    bytes[at..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}

fn check_cluster(machine: &Machine, kernel: &LoadedKernel, launch: &Launch) -> Result<(), String> {
    let (grid, cluster) = (launch.grid, launch.cluster);
    let workgroups = cluster.into_iter().fold(1, u32::saturating_mul);
    if workgroups == 1 {
        Ok(())
    } else if !machine.traits.clusters {
        Err(format!("{} has no clusters", machine.isa.processor))
    } else if !(1..=LARGEST_CLUSTER).contains(&workgroups) {
        Err(format!("a cluster must have 1 to {LARGEST_CLUSTER} workgroups, not {cluster:?}"))
    } else if let Some(required) = kernel.metadata.cluster_dims.filter(|&required| required != cluster) {
        Err(format!("the kernel requires a cluster of {required:?}, not {cluster:?}"))
    } else if (0..3).any(|axis| !grid[axis].is_multiple_of(cluster[axis])) {
        Err(format!("the grid {grid:?} is not made of whole clusters of {cluster:?}"))
    } else {
        Ok(())
    }
}

impl<'a> Dispatch<'a> {
    pub fn new(machine: &'a Machine<'a>, kernel: &'a LoadedKernel<'a>, launch: &'a Launch<'a>) -> Result<Self, String> {
        let (descriptor, metadata, block) = (&kernel.descriptor, kernel.metadata, launch.block);
        let items = block.iter().fold(1u64, |items, &size| items.saturating_mul(size.into()));
        let most = u64::from(metadata.max_flat_workgroup_size).min(LARGEST_WORKGROUP);
        if items == 0 || items > most {
            return Err(format!("a block of {items} work-items is not within the kernel's limits of 1 to {most}"));
        }
        if let Some(required) = metadata.reqd_workgroup_size.filter(|&required| required != block) {
            return Err(format!("the kernel requires a block of {required:?}, not {block:?}"));
        }
        if (0..3).any(|axis| launch.grid[axis].checked_mul(block[axis]).is_none_or(|size| size == 0)) {
            return Err(format!("each axis of the grid {:?} must have 1 to 2^32 - 1 work-items", launch.grid));
        }
        check_cluster(machine, kernel, launch)?;
        let (lds_bytes, lds_limit) =
            (descriptor.group_segment_fixed_size.saturating_add(launch.dynamic_lds), machine.isa.limits.lds_bytes);
        if lds_bytes > lds_limit {
            return Err(format!(
                "the launch needs {lds_bytes} bytes of LDS, and {} has {lds_limit}",
                machine.isa.processor
            ));
        }
        let stack = if descriptor.uses_dynamic_stack { launch.dynamic_stack } else { 0 };
        let scratch_bytes =
            if descriptor.private_segment { descriptor.private_segment_fixed_size.saturating_add(stack) } else { 0 };
        let scratch_limit = SCRATCH_STRIDE / MAX_LANES as u64;
        if u64::from(scratch_bytes) > scratch_limit {
            return Err(format!(
                "the launch needs {scratch_bytes} bytes of private memory a lane; the limit is {scratch_limit}"
            ));
        }
        let mut dispatch = Self {
            machine,
            kernel,
            launch,
            lds_bytes,
            scratch_bytes: scratch_bytes.next_multiple_of(4),
            arguments: Vec::new(),
        };
        dispatch.arguments = dispatch.argument_segment()?;
        Ok(dispatch)
    }

    fn hidden_argument(&self, kind: &str) -> u64 {
        let axis = usize::from(kind.as_bytes()[kind.len() - 1].wrapping_sub(b'x')).min(2);
        match kind.trim_start_matches("hidden_") {
            name if name.starts_with("block_count_") => self.launch.grid[axis].into(),
            name if name.starts_with("group_size_") => self.launch.block[axis].into(),
            "grid_dims" => self.dimensions(),
            "dynamic_lds_size" => self.launch.dynamic_lds.into(),
            "private_base" => PRIVATE_APERTURE >> 32,
            "shared_base" => SHARED_APERTURE >> 32,
            "queue_ptr" => Region::Queue.base(),
            _ => 0,
        }
    }

    fn dimensions(&self) -> u64 {
        (1..3)
            .rfind(|&axis| self.launch.grid[axis] > 1 || self.launch.block[axis] > 1)
            .map_or(1, |axis| axis as u64 + 1)
    }

    fn argument_segment(&self) -> Result<Vec<u8>, String> {
        let (metadata, given) = (self.kernel.metadata, self.launch.arguments);
        let explicit = metadata.args.iter().filter(|argument| !argument.is_hidden()).count();
        if explicit != given.len() {
            return Err(format!("kernel '{}' takes {explicit} arguments, not {}", metadata.name, given.len()));
        }
        if metadata.kernarg_segment_size > LARGEST_ARGUMENTS {
            return Err(format!("the kernel's arguments take more than {LARGEST_ARGUMENTS} bytes"));
        }
        // Runtimes round the segment up, and wide loads rely on it.
        let mut segment = vec![0; metadata.kernarg_segment_size.next_multiple_of(64) as usize];
        fill_with_poison(&mut segment);
        let mut given = given.iter().enumerate();
        for argument in &metadata.args {
            let outside =
                || format!("an argument at offset {} lies outside the kernel's argument segment", argument.offset);
            let slot = segment
                .get_mut(argument.offset as usize..)
                .and_then(|rest| rest.get_mut(..argument.size as usize))
                .ok_or_else(outside)?;
            if argument.is_hidden() {
                put(slot, 0, slot.len().min(8), self.hidden_argument(&argument.value_kind));
                continue;
            }
            let Some((index, value)) = given.next() else { break };
            let bytes = match value {
                Argument::Bytes(bytes) => bytes.clone(),
                Argument::Null => vec![0; 8],
                &Argument::Buffer { index, offset } => {
                    (Memory::base(Region::FirstBuffer as usize + index, BUFFER_ALIGN) + offset).to_le_bytes().into()
                }
            };
            if bytes.len() != slot.len() {
                return Err(format!("argument {index} takes {} bytes, not {}", slot.len(), bytes.len()));
            }
            slot.copy_from_slice(&bytes);
        }
        Ok(segment)
    }

    /// The HSA kernel dispatch packet.
    pub fn packet(&self) -> [u8; 64] {
        const KERNEL_DISPATCH: u64 = 2;
        let mut packet = [0; 64];
        put(&mut packet, 0, 4, KERNEL_DISPATCH | self.dimensions() << 16);
        for (axis, (&groups, &size)) in self.launch.grid.iter().zip(&self.launch.block).enumerate() {
            put(&mut packet, 4 + 2 * axis, 2, size.into());
            put(&mut packet, 12 + 4 * axis, 4, (groups * size).into());
        }
        put(&mut packet, 24, 4, self.scratch_bytes.into());
        put(&mut packet, 28, 4, self.lds_bytes.into());
        put(&mut packet, 32, 8, Region::Image.base() + self.kernel.descriptor_address);
        put(&mut packet, 40, 8, Region::Arguments.base());
        packet
    }

    /// The queue, of which kernels read only the apertures.
    pub fn queue(&self) -> [u8; 256] {
        let mut queue = [0; 256];
        put(&mut queue, 0x40, 8, SHARED_APERTURE >> 32 | PRIVATE_APERTURE);
        queue
    }

    fn work_items(&self) -> usize {
        self.launch.block.iter().product::<u32>() as usize
    }

    /// The waves of one workgroup, not yet started.
    pub fn waves(&self) -> Vec<Wave> {
        let (lanes, registers) = (usize::from(self.machine.isa.limits.wave_size), self.machine.registers);
        let wave = |index: usize| Wave {
            lanes,
            pc: 0,
            status: Status::Ended,
            scalars: [0; SCALAR_FILE],
            vectors: vec![[0; MAX_LANES]; usize::from(registers.vgprs + registers.agprs)],
            mode: Mode(0),
            indexing: 0,
            flat_scratch: 0,
            scratch: vec![0; lanes * self.scratch_bytes as usize],
            scratch_address: SCRATCH_BASE + (index as u64 + 1) * SCRATCH_STRIDE,
            index_in_cluster: None,
            barrier_signals: 0,
            barrier_waits: 0,
            scoreboard: Scoreboard::default(),
            spare_rows: vec![[0; MAX_LANES]; SPARE_ROWS],
        };
        (0..self.work_items().div_ceil(lanes)).map(wave).collect()
    }

    /// Makes `wave` wave `index` of a workgroup.
    pub fn start(&self, wave: &mut Wave, workgroup: [u32; 3], index: usize) {
        let (descriptor, isa) = (&self.kernel.descriptor, self.machine.isa);
        // Where old firmware could not preload, the code opens with a second entry that loads the arguments itself.
        let preloaded = descriptor.preload_length != 0 && !self.machine.traits.split_counters;
        wave.pc = Region::Image.base().wrapping_add(self.kernel.entry).wrapping_add(if preloaded {
            KernelDescriptor::PRELOAD_ENTRY
        } else {
            0
        });
        (wave.status, wave.indexing, wave.flat_scratch) = (Status::Yielded, 0, 0);
        (wave.barrier_signals, wave.barrier_waits) = (0, 0);
        wave.scoreboard.reset(wave.vectors.len());
        fill_with_poison(&mut wave.scratch);
        wave.vectors.fill([POISON; MAX_LANES]);
        wave.scalars.fill(POISON);
        wave.set_scc(true);

        let float = descriptor.float_mode;
        let fields = [float.round_32, float.round_16_64, float.denorm_32, float.denorm_16_64];
        let flags = [
            (float.dx10_clamp, Mode::DX10_CLAMP),
            (float.ieee, Mode::IEEE),
            (float.fp16_overflow, Mode::FP16_OVERFLOW),
        ];
        wave.mode.0 = fields.iter().rev().fold(0, |mode, &field| mode << 2 | u32::from(field));
        wave.mode.0 |= flags.iter().filter(|flag| flag.0).map(|flag| flag.1).sum::<u32>();

        let first = index * wave.lanes;
        let active = (self.work_items() - first).min(wave.lanes);
        wave.set_pair(Reg::EXEC, low_bits(active as u32));
        wave.set_pair(Reg::FLAT_SCRATCH_BASE, flat_scratch_base(wave));
        let ([width, height, _], packed) = (self.launch.block, isa.has("packed_work_item_ids"));
        for lane in 0..active {
            let item = (first + lane) as u32;
            let ids = [item % width, item / width % height, item / width / height];
            let ids = &ids[..=usize::from(descriptor.workitem_id).min(2)];
            match packed {
                true => wave.vectors[0][lane] = ids.iter().rev().fold(0, |packed, id| packed << 10 | id),
                false => wave.vectors.iter_mut().zip(ids).for_each(|(row, &id)| row[lane] = id),
            }
        }
        for (index, value) in
            self.scalar_inputs(wave, workgroup, index).into_iter().take(isa.limits.sgprs.into()).enumerate()
        {
            wave.set_scalar(index as u16, value);
        }
        if isa.has("architected_sgprs") {
            let ([_, has_y, has_z], cluster) = (descriptor.workgroup_id, self.enter_cluster(wave, workgroup));
            wave.set_scalar(Reg::TTMP0 + 9, cluster[0]);
            wave.set_scalar(Reg::TTMP0 + 8, (index as u32) << 25 | u32::from(has_y || has_z) << 30);
            if has_y || has_z {
                wave.set_scalar(Reg::TTMP0 + 7, cluster[1] & 0xffff | if has_z { cluster[2] << 16 } else { 0 });
            }
        }
    }

    /// Tells a wave where its workgroup is in its cluster, and gives the cluster's ID.
    fn enter_cluster(&self, wave: &mut Wave, workgroup: [u32; 3]) -> [u32; 3] {
        let size @ [width, height, depth] = self.launch.cluster;
        if size != [1; 3] {
            let [x, y, z] = std::array::from_fn(|axis| workgroup[axis] % size[axis]);
            let fields = [x, y, z, width - 1, height - 1, depth - 1, width * height * depth - 1];
            wave.set_scalar(Reg::TTMP0 + 6, fields.iter().rev().fold(0, |packed, field| packed << 4 | field));
            wave.index_in_cluster = Some((z * height + y) * width + x);
        }
        std::array::from_fn(|axis| workgroup[axis] / size[axis])
    }

    /// A swizzled buffer that adds the lane to the index.
    fn scratch_descriptor(&self, lanes: usize) -> u128 {
        let index_stride = u128::from(lanes.trailing_zeros() - 3);
        let unchecked = if self.machine.traits.buffer_layout == BufferLayout::Rdna { 2 } else { 0 };
        u128::from(SCRATCH_BASE)
            | 1 << 63
            | u128::from(u32::MAX) << 64
            | index_stride << 117
            | 1 << 119
            | unchecked << 124
    }

    /// The user SGPRs, then the system ones.
    fn scalar_inputs(&self, wave: &Wave, workgroup: [u32; 3], index: usize) -> Vec<u32> {
        let (descriptor, mut inputs) = (&self.kernel.descriptor, Vec::new());
        let addresses = [Region::Packet, Region::Queue, Region::Arguments].map(|region| u128::from(region.base()));
        let values = [
            self.scratch_descriptor(wave.lanes),
            addresses[0],
            addresses[1],
            addresses[2],
            0,
            SCRATCH_BASE.into(),
            self.scratch_bytes.into(),
        ];
        for ((_, enabled, dwords), value) in descriptor.user_sgprs.fields().into_iter().zip(values) {
            inputs.extend((0..dwords).filter(|_| enabled).map(|dword| (value >> (32 * dword)) as u32));
        }
        let preloaded = self.arguments.as_chunks().0.iter().skip(descriptor.preload_offset as usize);
        inputs.extend(preloaded.take(descriptor.preload_length as usize).map(|&dword| u32::from_le_bytes(dword)));
        inputs.resize(descriptor.user_sgpr_count as usize, POISON);
        if !self.machine.isa.has("architected_sgprs") {
            inputs.extend(workgroup.iter().zip(descriptor.workgroup_id).filter(|id| id.1).map(|id| id.0));
        }
        if descriptor.workgroup_info {
            inputs.push(
                u32::from(index == 0) << 31 | (index as u32) << 20 | self.work_items().div_ceil(wave.lanes) as u32,
            );
        }
        if descriptor.private_segment && !self.machine.traits.architected_flat_scratch {
            inputs.push((wave.scratch_address - SCRATCH_BASE) as u32);
        }
        inputs
    }
}
