//! How processors differ, beyond their instruction tables.

use amdgpu_isa::{CounterBits, Isa};
use amdgpu_object::KernelDescriptor;

/// The layouts of a buffer descriptor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BufferLayout {
    /// The instruction decides how the range is checked.
    Gcn,
    /// The descriptor does.
    Rdna,
    /// A 57-bit base and a 45-bit size.
    Wide,
}

#[derive(Debug, Clone, Copy)]
pub struct Traits {
    pub ieee_mode: bool,
    /// Older 16-bit instructions clear the high half of their result.
    pub zeroes_high_half: bool,
    /// A load into half of a register leaves the other half alone.
    pub d16_keeps_other_half: bool,
    /// A packed instruction on 32 or 64 bits gives one scalar element to both halves.
    pub splats_packed_scalars: bool,
    /// The 8-bit floats have no negative zero and no infinity.
    pub fnuz: bool,
    pub vgpr_banks: bool,
    pub clusters: bool,
    pub store_counter: bool,
    pub split_counters: bool,
    /// Flat instructions finish in order with the others on their counters.
    pub flat_in_order: bool,
    pub architected_flat_scratch: bool,
    pub signed_scratch_offsets: bool,
    pub global_scratch_addressing: bool,
    /// `ds_permute` and `ds_bpermute` reach all lanes of a wave64, not 32 of them.
    pub whole_wave_permute: bool,
    pub buffer_layout: BufferLayout,
    /// The most that the LDS counter can count.
    pub lds_counter_capacity: usize,
}

/// The most that the vector memory counters can count.
pub const COUNTER_CAPACITY: usize = 63;

pub fn counter_capacity(bits: &CounterBits) -> usize {
    (1 << bits.iter().map(|&(_, width)| width).sum::<u8>()) - 1
}

impl Traits {
    pub fn new(isa: &Isa, elf_flags: u32) -> Self {
        const SRAMECC_OFF: u32 = 2;
        let has_row = |name| isa.opcode(name).is_some();
        let (rdna, split_counters) = (isa.has("store_counter"), isa.has("split_counters"));
        Self {
            ieee_mode: isa.has("ieee_mode"),
            zeroes_high_half: !rdna,
            d16_keeps_other_half: !isa.has("sramecc") || elf_flags >> 10 & 3 == SRAMECC_OFF,
            splats_packed_scalars: split_counters,
            fnuz: !rdna && !has_row("v_cvt_scalef32_f32_fp8"),
            vgpr_banks: isa.has("vgpr_banks"),
            clusters: has_row("cluster_load_b32"),
            store_counter: rdna,
            split_counters,
            flat_in_order: rdna,
            architected_flat_scratch: isa.has("architected_flat_scratch"),
            signed_scratch_offsets: split_counters,
            global_scratch_addressing: isa.has("global_scratch_addressing"),
            whole_wave_permute: !rdna || split_counters,
            buffer_layout: match rdna {
                _ if isa.has("wide_buffer_descriptor") => BufferLayout::Wide,
                true => BufferLayout::Rdna,
                false => BufferLayout::Gcn,
            },
            lds_counter_capacity: counter_capacity(&isa.limits.lgkmcnt),
        }
    }
}

/// The registers that a descriptor gives each wave.
#[derive(Debug, Clone, Copy)]
pub struct RegisterCounts {
    pub sgprs: u16,
    pub vgprs: u16,
    pub agprs: u16,
}

impl RegisterCounts {
    pub fn new(isa: &Isa, descriptor: &KernelDescriptor) -> Self {
        let limits = &isa.limits;
        let vectors = (descriptor.vgpr_blocks as u16 + 1) * limits.vgpr_encoding_granule;
        let sgprs = if limits.sgpr_file == 0 { limits.sgprs } else { (descriptor.sgpr_blocks as u16 + 1) * 8 };
        if limits.unified_vgprs {
            let vgprs = vectors.min(descriptor.accum_offset() as u16);
            return Self { sgprs, vgprs, agprs: vectors - vgprs };
        }
        Self { sgprs, vgprs: vectors, agprs: vectors.min(limits.agprs) }
    }
}

/// A processor as one kernel sees it.
pub struct Machine<'a> {
    pub isa: &'a Isa,
    pub traits: Traits,
    pub registers: RegisterCounts,
}
