//! The 64-byte kernel descriptor, from which the command processor sets up a wave.

/// The values that arrive in user SGPRs, in register order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct UserSgprs {
    pub private_segment_buffer: bool,
    pub dispatch_ptr: bool,
    pub queue_ptr: bool,
    pub kernarg_segment_ptr: bool,
    pub dispatch_id: bool,
    pub flat_scratch_init: bool,
    pub private_segment_size: bool,
}

impl UserSgprs {
    /// Each value's name, whether it is enabled, and its size in registers.
    pub fn fields(&self) -> [(&'static str, bool, u32); 7] {
        [
            ("private_segment_buffer", self.private_segment_buffer, 4),
            ("dispatch_ptr", self.dispatch_ptr, 2),
            ("queue_ptr", self.queue_ptr, 2),
            ("kernarg_segment_ptr", self.kernarg_segment_ptr, 2),
            ("dispatch_id", self.dispatch_id, 2),
            ("flat_scratch_init", self.flat_scratch_init, 2),
            ("private_segment_size", self.private_segment_size, 1),
        ]
    }

    /// How many registers the enabled values take. Preloaded arguments follow them.
    pub fn count(&self) -> u32 {
        self.fields().iter().filter(|field| field.1).map(|field| field.2).sum()
    }
}

/// The MODE register at the start of a wave.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FloatMode {
    /// 0 to nearest even, 1 up, 2 down, 3 towards zero.
    pub round_32: u8,
    pub round_16_64: u8,
    /// Bit 0 keeps denormal inputs, bit 1 keeps denormal results.
    pub denorm_32: u8,
    pub denorm_16_64: u8,
    pub dx10_clamp: bool,
    pub ieee: bool,
    pub fp16_overflow: bool,
}

impl Default for FloatMode {
    fn default() -> Self {
        Self {
            round_32: 0,
            round_16_64: 0,
            denorm_32: 3,
            denorm_16_64: 3,
            dx10_clamp: true,
            ieee: true,
            fp16_overflow: false,
        }
    }
}

/// A descriptor's fields. Those whose unit depends on the processor are kept as they are encoded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct KernelDescriptor {
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub kernarg_size: u32,
    /// From the descriptor's address to the first instruction.
    pub entry_offset: i64,
    /// Laid out differently on each family; see [`Self::accum_offset`].
    pub rsrc3: u32,
    /// VGPRs in the processor's encoding granules, less one.
    pub vgpr_blocks: u32,
    /// SGPRs in eights, less one; zero where every wave gets all of them.
    pub sgpr_blocks: u32,
    pub float_mode: FloatMode,
    pub wgp_mode: bool,
    pub mem_ordered: bool,
    pub forward_progress: bool,
    pub private_segment: bool,
    /// The first system SGPR. It may be more than the enabled and preloaded values take.
    pub user_sgpr_count: u32,
    pub workgroup_id: [bool; 3],
    pub workgroup_info: bool,
    /// The last dimension whose work-item ID is set up: 0, 1 or 2.
    pub workitem_id: u8,
    pub user_sgprs: UserSgprs,
    pub wave32: bool,
    pub uses_dynamic_stack: bool,
    /// Dwords of the kernel arguments that arrive in SGPRs, and the first such dword.
    pub preload_length: u32,
    pub preload_offset: u32,
}

impl KernelDescriptor {
    pub const SIZE: usize = 64;
    /// Where `entry_offset` lies in the encoded descriptor.
    pub const ENTRY_FIELD: usize = 16;
    /// Firmware that preloads arguments starts this many bytes after the entry.
    pub const PRELOAD_ENTRY: u64 = 256;

    /// The first AGPR's place in a register file that VGPRs and AGPRs share.
    pub fn accum_offset(&self) -> u32 {
        ((self.rsrc3 & 0x3f) + 1) * 4
    }

    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let words = bytes.as_chunks::<4>().0;
        let word = |index: usize| u32::from_le_bytes(words[index]);
        let bits = |word: u32, low: u32, width: u32| (word >> low) & ((1 << width) - 1);
        let bit = |word: u32, low: u32| bits(word, low, 1) != 0;
        let (rsrc1, rsrc2, properties) = (word(12), word(13), word(14));
        Self {
            group_segment_fixed_size: word(0),
            private_segment_fixed_size: word(1),
            kernarg_size: word(2),
            entry_offset: (u64::from(word(5)) << 32 | u64::from(word(4))) as i64,
            rsrc3: word(11),
            vgpr_blocks: bits(rsrc1, 0, 6),
            sgpr_blocks: bits(rsrc1, 6, 4),
            float_mode: FloatMode {
                round_32: bits(rsrc1, 12, 2) as u8,
                round_16_64: bits(rsrc1, 14, 2) as u8,
                denorm_32: bits(rsrc1, 16, 2) as u8,
                denorm_16_64: bits(rsrc1, 18, 2) as u8,
                dx10_clamp: bit(rsrc1, 21),
                ieee: bit(rsrc1, 23),
                fp16_overflow: bit(rsrc1, 26),
            },
            wgp_mode: bit(rsrc1, 29),
            mem_ordered: bit(rsrc1, 30),
            forward_progress: bit(rsrc1, 31),
            private_segment: bit(rsrc2, 0),
            user_sgpr_count: bits(rsrc2, 1, 6),
            workgroup_id: [bit(rsrc2, 7), bit(rsrc2, 8), bit(rsrc2, 9)],
            workgroup_info: bit(rsrc2, 10),
            workitem_id: bits(rsrc2, 11, 2) as u8,
            user_sgprs: UserSgprs {
                private_segment_buffer: bit(properties, 0),
                dispatch_ptr: bit(properties, 1),
                queue_ptr: bit(properties, 2),
                kernarg_segment_ptr: bit(properties, 3),
                dispatch_id: bit(properties, 4),
                flat_scratch_init: bit(properties, 5),
                private_segment_size: bit(properties, 6),
            },
            wave32: bit(properties, 10),
            uses_dynamic_stack: bit(properties, 11),
            preload_length: bits(properties, 16, 7),
            preload_offset: bits(properties, 23, 9),
        }
    }

    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let mode = &self.float_mode;
        let mut words = [0u32; 16];
        words[0] = self.group_segment_fixed_size;
        words[1] = self.private_segment_fixed_size;
        words[2] = self.kernarg_size;
        words[4] = self.entry_offset as u32;
        words[5] = (self.entry_offset >> 32) as u32;
        words[11] = self.rsrc3;
        words[12] = self.vgpr_blocks
            | self.sgpr_blocks << 6
            | u32::from(mode.round_32) << 12
            | u32::from(mode.round_16_64) << 14
            | u32::from(mode.denorm_32) << 16
            | u32::from(mode.denorm_16_64) << 18
            | u32::from(mode.dx10_clamp) << 21
            | u32::from(mode.ieee) << 23
            | u32::from(mode.fp16_overflow) << 26
            | u32::from(self.wgp_mode) << 29
            | u32::from(self.mem_ordered) << 30
            | u32::from(self.forward_progress) << 31;
        words[13] = u32::from(self.private_segment)
            | self.user_sgpr_count << 1
            | u32::from(self.workgroup_id[0]) << 7
            | u32::from(self.workgroup_id[1]) << 8
            | u32::from(self.workgroup_id[2]) << 9
            | u32::from(self.workgroup_info) << 10
            | u32::from(self.workitem_id) << 11;
        words[14] = u32::from(self.wave32) << 10
            | u32::from(self.uses_dynamic_stack) << 11
            | self.preload_length << 16
            | self.preload_offset << 23;
        for (index, (_, enabled, _)) in self.user_sgprs.fields().into_iter().enumerate() {
            words[14] |= u32::from(enabled) << index;
        }
        let mut bytes = [0; Self::SIZE];
        for (chunk, word) in bytes.as_chunks_mut::<4>().0.iter_mut().zip(words) {
            *chunk = word.to_le_bytes();
        }
        bytes
    }
}
