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
        ("sitofp", Cast(SIToFp)), ("uitofp", Cast(UIToFp)), ("fptosi", Cast(FpToSI)), ("fptoui", Cast(FpToUI)),
        ("sdiv", Binary(SDiv)), ("udiv", Binary(UDiv)), ("srem", Binary(SRem)), ("urem", Binary(URem)),
        ("sle", Predicate(Some(I::Sle), None)), ("sge", Predicate(Some(I::Sge), None)),
        ("ule", Predicate(Some(I::Ule), Some(F::Ule))), ("uge", Predicate(Some(I::Uge), Some(F::Uge))),
        ("oeq", Predicate(None, Some(F::Oeq))), ("une", Predicate(None, Some(F::Une))),
        ("ole", Predicate(None, Some(F::Ole))), ("oge", Predicate(None, Some(F::Oge))),
        ("ord", Predicate(None, Some(F::Ord))), ("uno", Predicate(None, Some(F::Uno))),
        ("musttail", TailMarker), ("notail", TailMarker), ("ptrtoaddr", Cast(PtrToInt)),
    ]
};

#[derive(Clone, Copy)]
struct Entry {
    /// The first eight bytes and the rest, with zeros after the word's end.
    first: u64,
    rest: u64,
    rest_mask: u64,
    meaning: Keyword,
    length: u8,
}

struct Table {
    /// By the hash of the first eight bytes, with open addressing: the number of an entry, or zero.
    numbers: [u8; 256],
    entries: [Entry; KEYWORDS.len()],
}

static TABLE: Table = {
    let none = Entry { first: 0, rest: 0, rest_mask: 0, meaning: Keyword::Other, length: 0 };
    let mut table = Table { numbers: [0; 256], entries: [none; KEYWORDS.len()] };
    let mut number = 1;
    while number < KEYWORDS.len() {
        let ((word, meaning), mut bytes) = (KEYWORDS[number], [0; 16]);
        bytes.split_at_mut(word.len()).0.copy_from_slice(word.as_bytes());
        let (spelling, mask) = (u128::from_le_bytes(bytes), (1u128 << (8 * word.len())) - 1);
        let (first, rest, rest_mask) = (spelling as u64, (spelling >> 64) as u64, (mask >> 64) as u64);
        table.entries[number] = Entry { first, rest, rest_mask, meaning, length: word.len() as u8 };
        let mut place = scan::hash(first);
        while table.numbers[place as usize] != 0 {
            place = place.wrapping_add(1);
        }
        table.numbers[place as usize] = number as u8;
        number += 1;
    }
    table
};

pub(super) fn prefetch_table() {
    crate::prefetch(&TABLE);
}

/// The keyword that a word starts with, and its length. `first` is cut at the word's end, and `rest` need not be.
#[inline(always)]
pub(super) fn find(first: u64, rest: u64) -> (Keyword, usize) {
    let mut place = scan::hash(first);
    loop {
        let entry = &TABLE.entries[usize::from(TABLE.numbers[usize::from(place)])];
        if entry.first == first && entry.rest == rest & entry.rest_mask || entry.length == 0 {
            return (entry.meaning, entry.length.into());
        }
        place = place.wrapping_add(1);
    }
}

impl Cursor<'_> {
    /// What the word here means, and its length.
    pub(super) fn peek_keyword(&self) -> (Keyword, usize) {
        let found = find(scan::until_gap(self.eight_at(self.at)).0, self.eight_at(self.at + 8));
        if found.1 != 0 && self.text[self.at + found.1] <= b',' { found } else { self.peek_tightly_set_keyword() }
    }

    /// One that a bracket or the like follows.
    fn peek_tightly_set_keyword(&self) -> (Keyword, usize) {
        let length = self.peek_word().len();
        let spelling = scan::first_bytes(self.ahead(), length);
        Some(find(spelling as u64, (spelling >> 64) as u64))
            .filter(|found| found.1 == length)
            .unwrap_or((Keyword::Other, 0))
    }
}
