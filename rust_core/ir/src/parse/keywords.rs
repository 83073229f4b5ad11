//! The words that most of a text consists of, in a hash table that is made at compile time.

use super::cursor::Cursor;
use super::scan;
use crate::{Flags, FloatPredicate, IntPredicate, Op, Type};

#[derive(Clone, Copy)]
pub(super) enum Keyword {
    /// An instruction with two operands of one type.
    Binary(Op),
    Cast(Op),
    /// Any other instruction. `Br` stands for both kinds of branch, and `PtrAdd` for `getelementptr`.
    Instruction(Op),
    /// What may stand before `call`.
    TailMarker,
    Flag(Flags),
    Type(Type),
    Predicate(Option<IntPredicate>, Option<FloatPredicate>),
    Other,
}

/// Frequent ones come first, and get the places that are tried first.
#[rustfmt::skip]
const KEYWORDS: &[(&str, Keyword)] = {
    use {FloatPredicate as F, IntPredicate as I, Keyword::*, Op::*};
    use crate::Type as T;
    &[
        ("", Other), ("i32", Type(T::I32)), ("i64", Type(T::I64)), ("float", Type(T::F32)), ("i1", Type(T::I1)),
        ("i8", Type(T::I8)), ("i16", Type(T::I16)), ("half", Type(T::F16)), ("void", Type(T::VOID)),
        ("double", Type(T::F64)), ("bfloat", Type(T::BF16)),
        ("nuw", Flag(Flags::NUW)), ("nsw", Flag(Flags::NSW)), ("inbounds", Flag(Flags::IN_BOUNDS.union(Flags::NSW))),
        ("disjoint", Flag(Flags::DISJOINT)), ("contract", Flag(Flags::CONTRACT)), ("nneg", Flag(Flags::NON_NEGATIVE)),
        ("getelementptr", Instruction(PtrAdd)), ("load", Instruction(Load)), ("store", Instruction(Store)),
        ("tail", TailMarker), ("call", Instruction(Call)), ("br", Instruction(Br)), ("phi", Instruction(Phi)),
        ("extractelement", Instruction(ExtractElement)), ("insertelement", Instruction(InsertElement)),
        ("shufflevector", Instruction(Shuffle)), ("select", Instruction(Select)),
        ("add", Binary(Add)), ("sub", Binary(Sub)), ("mul", Binary(Mul)), ("shl", Binary(Shl)), ("lshr", Binary(LShr)),
        ("and", Binary(And)), ("or", Binary(Or)), ("xor", Binary(Xor)), ("fadd", Binary(FAdd)), ("fmul", Binary(FMul)),
        ("icmp", Binary(ICmp)), ("fcmp", Binary(FCmp)), ("ashr", Binary(AShr)), ("fsub", Binary(FSub)),
        ("zext", Cast(ZExt)), ("sext", Cast(SExt)), ("trunc", Cast(Trunc)), ("bitcast", Cast(Bitcast)),
        ("fpext", Cast(FpExt)), ("fptrunc", Cast(FpTrunc)), ("addrspacecast", Cast(AddrSpaceCast)),
        ("nsz", Flag(Flags::NO_SIGNED_ZEROS)), ("arcp", Flag(Flags::RECIPROCAL)), ("afn", Flag(Flags::APPROXIMATE)),
        ("nnan", Flag(Flags::NO_NANS)), ("ninf", Flag(Flags::NO_INFS)), ("reassoc", Flag(Flags::REASSOCIATE)),
        ("fast", Flag(Flags::FAST)), ("exact", Flag(Flags::EXACT)), ("nusw", Flag(Flags::NSW)),
        ("samesign", Flag(Flags::empty())),
        ("eq", Predicate(Some(I::Eq), None)), ("ne", Predicate(Some(I::Ne), None)),
        ("slt", Predicate(Some(I::Slt), None)), ("sgt", Predicate(Some(I::Sgt), None)),
        ("ult", Predicate(Some(I::Ult), Some(F::Ult))), ("ugt", Predicate(Some(I::Ugt), Some(F::Ugt))),
        ("olt", Predicate(None, Some(F::Olt))), ("ogt", Predicate(None, Some(F::Ogt))),
        ("ret", Instruction(Ret)), ("fdiv", Binary(FDiv)), ("fneg", Instruction(FNeg)), ("fence", Instruction(Fence)),
        ("switch", Instruction(Switch)), ("unreachable", Instruction(Unreachable)), ("alloca", Instruction(Alloca)),
        ("atomicrmw", Instruction(AtomicRmw)), ("cmpxchg", Instruction(CmpXchg)), ("freeze", Instruction(Freeze)),
        ("extractvalue", Instruction(ExtractValue)), ("insertvalue", Instruction(InsertValue)),
        ("musttail", TailMarker), ("notail", TailMarker), ("ptrtoaddr", Cast(PtrToInt)),
    ]
};

struct Table {
    /// By hash, with open addressing: the number of a keyword, or zero.
    numbers: [u8; 256],
    spellings: [u128; KEYWORDS.len()],
    meanings: [Keyword; KEYWORDS.len()],
}

static TABLE: Table = {
    let mut table =
        Table { numbers: [0; 256], spellings: [0; KEYWORDS.len()], meanings: [Keyword::Other; KEYWORDS.len()] };
    let mut number = 1;
    while number < KEYWORDS.len() {
        let (word, mut bytes) = (KEYWORDS[number].0.as_bytes(), [0; 16]);
        bytes.split_at_mut(word.len()).0.copy_from_slice(word);
        (table.spellings[number], table.meanings[number]) = (u128::from_le_bytes(bytes), KEYWORDS[number].1);
        let mut place = scan::hash(table.spellings[number]);
        while table.numbers[place as usize] != 0 {
            place = place.wrapping_add(1);
        }
        table.numbers[place as usize] = number as u8;
        number += 1;
    }
    table
};

impl Cursor<'_> {
    /// What the word here means, and its length.
    #[inline]
    pub(super) fn peek_keyword(&self) -> (Keyword, usize) {
        let bytes = self.ahead();
        let [low, high] =
            [0, 64].map(|shift| scan::run_length(scan::are_in_word((u128::from_le_bytes(*bytes) >> shift) as u64)));
        let length = low + high * (low / 8);
        let spelling = scan::first_bytes(bytes, length);
        let mut place = scan::hash(spelling);
        loop {
            let number = usize::from(TABLE.numbers[usize::from(place)]);
            if (TABLE.spellings[number] == spelling) | (number == 0) {
                return (TABLE.meanings[number], length);
            }
            place = place.wrapping_add(1);
        }
    }
}
