//! Writes [`Metadata`] as the MessagePack note. The keys are those that `metadata.rs` reads.

use crate::writer::NOTE_ALIGN;
use crate::{Argument, KernelMetadata, Metadata, NOTE_OWNER, NT_AMDGPU_METADATA};

// The first bytes of MessagePack values. Those of maps, arrays and strings for 16-bit sizes are followed by those for
// 32-bit sizes.
const SHORT_MAP: u8 = 0x80;
const SHORT_ARRAY: u8 = 0x90;
const SHORT_STRING: u8 = 0xa0;
const FALSE: u8 = 0xc2;
const UINT_8: u8 = 0xcc;
const STRING_8: u8 = 0xd9;
const ARRAY_16: u8 = 0xdc;
const MAP_16: u8 = 0xde;

/// A marker and a 16-bit number, or the next marker and a 32-bit one.
#[inline(never)]
fn wide(out: &mut Vec<u8>, marker: u8, number: u32) {
    let is_long = number > u16::MAX.into();
    out.push(marker + u8::from(is_long));
    out.extend_from_slice(&number.to_be_bytes()[if is_long { 0 } else { 2 }..]);
}

/// A number in the `short` marker if it is below `limit`, and else after one of the three from `marker` on.
#[inline(never)]
fn sized(out: &mut Vec<u8>, short: u8, limit: u32, marker: u8, number: u32) {
    match u8::try_from(number) {
        Ok(byte) if number < limit => out.push(short | byte),
        Ok(byte) => out.extend_from_slice(&[marker, byte]),
        Err(_) => wide(out, marker + 1, number),
    }
}

fn number(out: &mut Vec<u8>, number: u32) {
    sized(out, 0, 128, UINT_8, number);
}

#[inline(never)]
fn string(out: &mut Vec<u8>, text: &str) {
    sized(out, SHORT_STRING, 32, STRING_8, text.len() as u32);
    out.extend_from_slice(text.as_bytes());
}

/// A map that is being written.
struct Map<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
    entries: u16,
}

impl<'a> Map<'a> {
    fn new(out: &'a mut Vec<u8>) -> Self {
        out.push(SHORT_MAP);
        Map { start: out.len() - 1, out, entries: 0 }
    }

    fn key(&mut self, key: &str) -> &mut Vec<u8> {
        self.entries += 1;
        string(self.out, key);
        self.out
    }

    #[inline(never)]
    fn number(&mut self, key: &str, value: u32) {
        number(self.key(key), value);
    }

    #[inline(never)]
    fn string(&mut self, key: &str, value: &str) {
        string(self.key(key), value);
    }

    #[inline(never)]
    fn flag(&mut self, key: &str, value: bool) {
        self.key(key).push(FALSE + u8::from(value));
    }

    /// The items have to follow.
    #[inline(never)]
    fn array(&mut self, key: &str, length: usize) {
        let out = self.key(key);
        if length < 16 { out.push(SHORT_ARRAY | length as u8) } else { wide(out, ARRAY_16, length as u32) }
    }

    #[inline(never)]
    fn numbers(&mut self, key: &str, values: &[u32]) {
        self.array(key, values.len());
        values.iter().for_each(|&value| number(self.out, value));
    }

    fn end(self) {
        if self.entries < 16 {
            return self.out[self.start] |= self.entries as u8;
        }
        let ([high, low], end) = (self.entries.to_be_bytes(), self.out.len());
        self.out.extend_from_slice(&[0; 2]);
        self.out.copy_within(self.start..end, self.start + 2);
        self.out[self.start..][..3].copy_from_slice(&[MAP_16, high, low]);
    }
}

/// Writes an entry for each of `key: method(value)`; with a question mark, only if there is a value.
macro_rules! entries {
    ($map:ident) => {};
    ($map:ident $key:literal: $method:ident($value:expr)? , $($rest:tt)*) => {
        if let Some(value) = $value {
            $map.$method($key, value);
        }
        entries!($map $($rest)*);
    };
    ($map:ident $key:literal: $method:ident($value:expr), $($rest:tt)*) => {
        $map.$method($key, $value);
        entries!($map $($rest)*);
    };
}

impl Argument {
    fn write(&self, out: &mut Vec<u8>) {
        let mut map = Map::new(out);
        entries! { map
            ".access": string(&self.access)?,
            ".actual_access": string(&self.actual_access)?,
            ".address_space": string(&self.address_space)?,
            ".is_const": flag(self.is_const)?,
            ".is_restrict": flag(self.is_restrict)?,
            ".is_volatile": flag(self.is_volatile)?,
            ".name": string(&self.name)?,
            ".offset": number(self.offset),
            ".pointee_align": number(self.pointee_align)?,
            ".size": number(self.size),
            ".type_name": string(&self.type_name)?,
            ".value_kind": string(&self.value_kind),
        }
        map.end();
    }
}

impl KernelMetadata {
    fn write(&self, out: &mut Vec<u8>) {
        let mut map = Map::new(out);
        entries! { map ".agpr_count": number(self.agpr_count)?, }
        if !self.args.is_empty() {
            map.array(".args", self.args.len());
            self.args.iter().for_each(|argument| argument.write(map.out));
        }
        entries! { map
            ".cluster_dims": numbers(&self.cluster_dims)?,
            ".group_segment_fixed_size": number(self.group_segment_fixed_size),
            ".kernarg_segment_align": number(self.kernarg_segment_align),
            ".kernarg_segment_size": number(self.kernarg_segment_size),
            ".kind": string(&self.kind)?,
            ".language": string(&self.language)?,
            ".language_version": numbers(&self.language_version)?,
            ".max_flat_workgroup_size": number(self.max_flat_workgroup_size),
            ".name": string(&self.name),
            ".private_segment_fixed_size": number(self.private_segment_fixed_size),
            ".reqd_workgroup_size": numbers(&self.reqd_workgroup_size)?,
            ".sgpr_count": number(self.sgpr_count),
            ".sgpr_spill_count": number(self.sgpr_spill_count),
            ".symbol": string(&self.symbol),
            ".uniform_work_group_size": number(self.uniform_work_group_size)?,
            ".uses_dynamic_stack": flag(self.uses_dynamic_stack),
            ".vgpr_count": number(self.vgpr_count),
            ".vgpr_spill_count": number(self.vgpr_spill_count),
            ".wavefront_size": number(self.wavefront_size),
            ".workgroup_processor_mode": number(self.workgroup_processor_mode)?,
        }
        map.end();
    }
}

impl Metadata {
    /// Appends the contents of the `.note` section, which must start aligned.
    pub(crate) fn write_note(&self, out: &mut Vec<u8>) {
        const OWNER_SIZE: usize = NOTE_OWNER.len() + 1;
        let mut header = [0; 12 + OWNER_SIZE.next_multiple_of(NOTE_ALIGN as usize)];
        header[..4].copy_from_slice(&(OWNER_SIZE as u32).to_le_bytes());
        header[8..12].copy_from_slice(&NT_AMDGPU_METADATA.to_le_bytes());
        header[12..][..NOTE_OWNER.len()].copy_from_slice(NOTE_OWNER);
        let start = out.len();
        out.extend_from_slice(&header);

        let mut map = Map::new(out);
        map.array("amdhsa.kernels", self.kernels.len());
        self.kernels.iter().for_each(|kernel| kernel.write(map.out));
        if !self.printf.is_empty() {
            map.array("amdhsa.printf", self.printf.len());
            self.printf.iter().for_each(|format| string(map.out, format));
        }
        map.string("amdhsa.target", &self.target);
        map.numbers("amdhsa.version", &self.version);
        map.end();

        let end = out.len();
        out[start + 4..start + 8].copy_from_slice(&((end - start - header.len()) as u32).to_le_bytes());
        out.extend_from_slice(&[0; NOTE_ALIGN as usize]);
        out.truncate(end.next_multiple_of(NOTE_ALIGN as usize));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every field is set, with no defaults, so that a new one has to be added here.
    fn metadata(length: usize, number: u32) -> Metadata {
        let text = "x".repeat(length);
        let argument = Argument {
            access: Some("read_only".into()),
            actual_access: Some("write_only".into()),
            address_space: Some("global".into()),
            is_const: Some(true),
            is_restrict: Some(false),
            is_volatile: Some(true),
            name: Some("name".into()),
            offset: number,
            pointee_align: Some(2),
            size: 3,
            type_name: Some("type".into()),
            value_kind: "by_value".into(),
        };
        let kernel = KernelMetadata {
            agpr_count: Some(1),
            args: vec![argument; length.min(300)],
            cluster_dims: Some([2, 3, 4]),
            group_segment_fixed_size: number,
            kernarg_segment_align: 5,
            kernarg_segment_size: 6,
            kind: Some("init".into()),
            language: Some("OpenCL C".into()),
            language_version: Some([7, 8]),
            max_flat_workgroup_size: 9,
            name: text.clone(),
            private_segment_fixed_size: 10,
            reqd_workgroup_size: Some([11, 12, number]),
            sgpr_count: 13,
            sgpr_spill_count: 14,
            symbol: "symbol".into(),
            uniform_work_group_size: Some(15),
            uses_dynamic_stack: true,
            vgpr_count: 16,
            vgpr_spill_count: 17,
            wavefront_size: 18,
            workgroup_processor_mode: Some(19),
        };
        let (kernels, printf) = (vec![kernel, KernelMetadata::default()], vec!["%d".into(); length]);
        Metadata { kernels, printf, target: text, version: [1, 2] }
    }

    #[test]
    fn the_note_holds_what_serde_would_write() {
        for size in [0, 15, 16, 31, 32, 127, 128, 255, 256, 65_535, 65_536] {
            let (metadata, mut note) = (metadata(size, size as u32), Vec::new());
            metadata.write_note(&mut note);
            let expected = rmp_serde::to_vec_named(&metadata).unwrap();
            assert_eq!(note[4..8], (expected.len() as u32).to_le_bytes());
            assert!(note[20..].starts_with(&expected) && note.len() == 20 + expected.len().next_multiple_of(4));
        }
    }
}
