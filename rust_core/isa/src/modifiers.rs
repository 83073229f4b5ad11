//! The fields of an instruction that are not operands.

use serde::{Deserialize, Serialize};

macro_rules! modifiers {
    ($($(#[$doc:meta])* $variant:ident $name:ident: $ty:ty = $default:expr,)*) => {
        /// Masks have bit `i` for use `i`. A field that a row lacks must keep its default.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Modifiers {
            $($(#[$doc])* pub $name: $ty,)*
        }

        /// Names a member of [`Modifiers`], so that tables can set it. Spelled as the member in descriptions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Field {
            $($variant,)*
        }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Field::$variant => stringify!($name),)*
                }
            }
        }

        impl Modifiers {
            pub const NONE: Modifiers = Modifiers { $($name: $default,)* };

            pub fn get(&self, field: Field) -> i32 {
                match field {
                    $(Field::$variant => self.$name.widen(),)*
                }
            }

            /// Truncates to the member's type.
            pub fn set(&mut self, field: Field, value: i32) {
                match field {
                    $(Field::$variant => self.$name = <$ty>::narrow(value),)*
                }
            }

            /// The fields that differ from their default, as a mask of [`Field::bit`].
            pub fn used(&self) -> u64 {
                0 $(| if self.$name != Modifiers::NONE.$name { Field::$variant.bit() } else { 0 })*
            }
        }
    };
}

modifiers! {
    /// Bytes added to an address. For DS instructions with two addresses, the first offset, in elements.
    Offset offset: i32 = 0,
    Offset1 offset1: u8 = 0,
    /// Laid out as the `aux` operand of the buffer intrinsics.
    /// The bit that makes an atomic return belongs to the row, and is clear here.
    Cache cache: u8 = 0,
    Offen offen: bool = false,
    Idxen idxen: bool = false,
    /// Multiplies the offset register by the size of the access.
    ScaleOffset scale_offset: bool = false,
    Gds gds: bool = false,
    /// The data format of a typed buffer access.
    Format format: u8 = 0,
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
    Clamp clamp: bool = false,
    /// 1 doubles, 2 quadruples, 3 halves.
    Omod omod: u8 = 0,
    /// The control of DPP16, or the eight 3-bit lane selectors of DPP8.
    DppCtrl dpp_ctrl: u32 = 0,
    RowMask row_mask: u8 = 15,
    BankMask bank_mask: u8 = 15,
    BoundCtrl bound_ctrl: bool = false,
    FetchInactive fetch_inactive: bool = false,
    /// SDWA selectors: bytes 0 to 3, words 4 and 5, the dword 6.
    DstSel dst_sel: u8 = 6,
    Src0Sel src0_sel: u8 = 6,
    Src1Sel src1_sel: u8 = 6,
    /// SDWA: 0 pads with zeros, 1 extends the sign, 2 preserves.
    DstUnused dst_unused: u8 = 0,
    Sext sext: u8 = 0,
    /// Also the format of matrix A in `f8f6f4` MFMA and WMMA.
    Cbsz cbsz: u8 = 0,
    /// Also the index key of sparse WMMA.
    Abid abid: u8 = 0,
    /// Also the format of matrix B in `f8f6f4` MFMA and WMMA.
    Blgp blgp: u8 = 0,
    /// The truth table of `v_bitop3`.
    Bitop3 bitop3: u8 = 0,
    /// The byte that an 8-bit float conversion reads or writes.
    ByteSel byte_sel: u8 = 0,
    /// Which scale a scaled conversion or matrix instruction takes. Matrices: A in bits 0-1, B in bits 2-3.
    ScaleSel scale_sel: u8 = 0,
    /// The formats of a scaled WMMA's scales: A in bits 0-1, B in bits 2-3.
    ScaleFormat scale_format: u8 = 0,
    /// WMMA's hints that matrix A (bit 0) or B (bit 1) is used again.
    Reuse reuse: u8 = 0,
}

impl Default for Modifiers {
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
