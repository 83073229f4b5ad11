//! The fields of an instruction that are not operands.

use serde::{Deserialize, Serialize};

/// The last word of `Modifiers::packed` says from this bit on which field, counting from one, was given too much.
const OVERFLOW_SHIFT: u32 = 26;

macro_rules! modifiers {
    (
        members { $($(#[$doc:meta])* $variant:ident $name:ident: $ty:ty = $default:expr,)* }
        packed { $(
            $(#[$packed_doc:meta])*
            $packed:ident $getter:ident: $packed_ty:ty = $packed_default:literal @ ($word:expr, $first:expr, $width:expr),
        )* }
    ) => {
        /// Masks have bit `i` for use `i`. A field that a row lacks must keep its default.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(C)] // The bytes after the offset are compared as one word.
        pub struct Modifiers {
            $($(#[$doc])* pub $name: $ty,)*
            /// The rarer fields, each XORed with its default.
            packed: [u32; 3],
        }

        /// Names a field of [`Modifiers`], so that tables can set it. Spelled as the field in descriptions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Field {
            $($variant,)*
            $($packed,)*
        }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$variant,)* $(Field::$packed,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Field::$variant => stringify!($name),)*
                    $(Field::$packed => stringify!($getter),)*
                }
            }
        }

        impl Modifiers {
            pub const NONE: Modifiers = Modifiers { $($name: $default,)* packed: [0; 3] };

            $(
                $(#[$packed_doc])*
                #[inline]
                pub fn $getter(&self) -> $packed_ty {
                    <$packed_ty>::narrow((self.packed[$word] >> $first & ((1 << $width) - 1) ^ $packed_default) as i32)
                }
            )*

            /// -1 once a packed field has been given more than it holds, so that no encoding takes it.
            pub fn get(&self, field: Field) -> i32 {
                match field {
                    $(Field::$variant => self.$name.widen(),)*
                    _ if self.packed[2] >> OVERFLOW_SHIFT == field as u32 + 1 => -1,
                    $(Field::$packed => self.$getter().widen(),)*
                }
            }

            /// Truncates to the field's type.
            pub fn set(&mut self, field: Field, value: i32) {
                let (word, first, width, bits) = match field {
                    $(Field::$variant => return self.$name = <$ty>::narrow(value),)*
                    $(Field::$packed => ($word, $first, $width, <$packed_ty>::narrow(value).widen() ^ $packed_default),)*
                };
                let (bits, mask) = (bits as u32, (1 << width) - 1);
                self.packed[word] = self.packed[word] & !(mask << first) | (bits & mask) << first;
                if bits > mask && self.packed[2] >> OVERFLOW_SHIFT == 0 {
                    self.packed[2] |= (field as u32 + 1) << OVERFLOW_SHIFT;
                }
            }

            /// The fields that differ from their default, as a mask of [`Field::bit`].
            pub fn used(&self) -> u64 {
                let members = 0 $(| u64::from(self.$name != Modifiers::NONE.$name) << Field::$variant as u8)*;
                if self.packed == [0; 3] {
                    return members;
                }
                members | 1 << (self.packed[2] >> OVERFLOW_SHIFT) >> 1
                    $(| u64::from(self.packed[$word] >> $first & ((1 << $width) - 1) != 0) << Field::$packed as u8)*
            }
        }
    };
}

modifiers! {
    members {
        /// Bytes added to an address. For DS instructions with two addresses, the first offset, in elements.
        Offset offset: i32 = 0,
        Offset1 offset1: u8 = 0,
        /// Laid out as the `aux` operand of the buffer intrinsics.
        /// The bit that makes an atomic return belongs to the row, and is clear here.
        Cache cache: u8 = 0,
        /// Multiplies the offset register by the size of the access.
        ScaleOffset scale_offset: bool = false,
        /// `neg_lo` in packed instructions; "signed" for integer dot products and WMMA.
        Neg neg: u8 = 0,
        /// Applied before `neg`. The mix instructions have it too.
        Abs abs: u8 = 0,
        NegHi neg_hi: u8 = 0,
        /// High halves. Bit 3 is the destination. The `.h` of a true16 register is here too, in every form.
        /// `v_permlane16` keeps `fi` in bit 0 and `bound_ctrl` in bit 1.
        OpSel op_sel: u8 = 0,
        /// The default suits packed instructions. A mix instruction must set it: 1 for a half source.
        OpSelHi op_sel_hi: u8 = 7,
    }
    // Each with its word, first bit and width.
    packed {
        Offen offen: bool = 0 @ (1, 0, 1),
        Idxen idxen: bool = 0 @ (1, 1, 1),
        Gds gds: bool = 0 @ (1, 2, 1),
        /// The data format of a typed buffer access.
        Format format: u8 = 0 @ (1, 3, 7),
        Clamp clamp: bool = 0 @ (1, 10, 1),
        /// 1 doubles, 2 quadruples, 3 halves.
        Omod omod: u8 = 0 @ (1, 11, 2),
        /// The control of DPP16, or the eight 3-bit lane selectors of DPP8.
        DppCtrl dpp_ctrl: u32 = 0 @ (0, 0, 24),
        RowMask row_mask: u8 = 15 @ (0, 24, 4),
        BankMask bank_mask: u8 = 15 @ (0, 28, 4),
        BoundCtrl bound_ctrl: bool = 0 @ (1, 13, 1),
        FetchInactive fetch_inactive: bool = 0 @ (1, 14, 1),
        /// SDWA selectors: bytes 0 to 3, words 4 and 5, the dword 6.
        DstSel dst_sel: u8 = 6 @ (1, 15, 3),
        Src0Sel src0_sel: u8 = 6 @ (1, 18, 3),
        Src1Sel src1_sel: u8 = 6 @ (1, 21, 3),
        /// SDWA: 0 pads with zeros, 1 extends the sign, 2 preserves.
        DstUnused dst_unused: u8 = 0 @ (1, 24, 2),
        Sext sext: u8 = 0 @ (1, 26, 2),
        /// Also the format of matrix A in `f8f6f4` MFMA and WMMA.
        Cbsz cbsz: u8 = 0 @ (2, 0, 3),
        /// Also the index key of sparse WMMA.
        Abid abid: u8 = 0 @ (2, 3, 4),
        /// Also the format of matrix B in `f8f6f4` MFMA and WMMA.
        Blgp blgp: u8 = 0 @ (2, 7, 3),
        /// The truth table of `v_bitop3`.
        Bitop3 bitop3: u8 = 0 @ (2, 10, 8),
        /// The byte that an 8-bit float conversion reads or writes.
        ByteSel byte_sel: u8 = 0 @ (1, 28, 2),
        /// Which scale a scaled conversion or matrix instruction takes. Matrices: A in bits 0-1, B in bits 2-3.
        ScaleSel scale_sel: u8 = 0 @ (2, 18, 4),
        /// The formats of a scaled WMMA's scales: A in bits 0-1, B in bits 2-3.
        ScaleFormat scale_format: u8 = 0 @ (2, 22, 4),
        /// WMMA's hints that matrix A (bit 0) or B (bit 1) is used again.
        Reuse reuse: u8 = 0 @ (1, 30, 2),
    }
}

const _: () = assert!(size_of::<Modifiers>() == 24);

impl Modifiers {
    /// Whether all fields but `offset` have their defaults.
    #[inline]
    pub fn is_only_offset(&self) -> bool {
        let bytes = |mods: &Modifiers| {
            let Modifiers { offset: _, offset1, cache, scale_offset, neg, abs, neg_hi, op_sel, op_sel_hi, packed: _ } =
                *mods;
            u64::from_le_bytes([offset1, cache, scale_offset.into(), neg, abs, neg_hi, op_sel, op_sel_hi])
        };
        bytes(self) ^ bytes(&Modifiers::NONE) | u64::from(self.packed[0] | self.packed[1] | self.packed[2]) == 0
    }
}

impl Default for Modifiers {
    #[inline]
    fn default() -> Modifiers {
        Modifiers::NONE
    }
}

impl Field {
    pub const fn bit(self) -> u64 {
        1 << self as u8
    }

    pub fn from_name(name: &str) -> Option<Field> {
        Field::ALL.iter().copied().find(|field| field.name() == name)
    }
}

trait Member: Copy {
    fn widen(self) -> i32;
    fn narrow(value: i32) -> Self;
}

impl Member for bool {
    fn widen(self) -> i32 {
        self.into()
    }

    fn narrow(value: i32) -> bool {
        value != 0
    }
}

macro_rules! integer_members {
    ($($ty:ty)*) => {$(
        impl Member for $ty {
            fn widen(self) -> i32 {
                self as i32
            }

            fn narrow(value: i32) -> $ty {
                value as $ty
            }
        }
    )*};
}

integer_members!(u8 u32 i32);
