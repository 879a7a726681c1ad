//! The parsed form of LLVM IR. The instructions have the meanings of LLVM's language reference.

use crate::types::Type;

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Local(&'a str),
    /// The address of a constant table, plus an offset in bytes.
    Table(&'a str, i64),
    /// The bits of each scalar of a constant. Those of `undef` and `poison` are 0.
    Bits(Vec<u64>),
}

#[derive(Clone, Debug)]
pub(crate) struct Operand<'a> {
    pub ty: Type,
    pub value: Value<'a>,
}

impl Operand<'_> {
    /// Returns the lowest 64 bits of a constant.
    pub fn as_constant(&self) -> Option<u64> {
        if let Value::Bits(bits) = &self.value { bits.first().copied() } else { None }
    }
}

/// The place that an instruction reads or writes.
#[derive(Clone, Debug)]
pub(crate) struct Access<'a> {
    pub pointer: Operand<'a>,
    /// The pointer's alignment in bytes, a power of two.
    pub align: u64,
    /// Whether the access is volatile, or atomic with relaxed ordering.
    pub is_volatile: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Operation<'a> {
    /// An operator such as `add` or `fmul`, and its operands.
    Binary(&'a str, [Operand<'a>; 2]),
    Negate(Operand<'a>),
    /// An `icmp` with its predicate, such as `ult`.
    CompareIntegers(&'a str, [Operand<'a>; 2]),
    /// An `fcmp` with its predicate, such as `olt`.
    CompareReals(&'a str, [Operand<'a>; 2]),
    /// A conversion such as `zext`, its operand and the type of its result.
    Cast(&'a str, Operand<'a>, Type),
    /// A condition, and the values for true and for false.
    Select([Operand<'a>; 3]),
    Freeze(Operand<'a>),
    /// The value for each block from which this one can be entered.
    Phi(Type, Vec<(Operand<'a>, &'a str)>),
    /// An `extractvalue` or `extractelement`: the whole, and the indices of the part.
    Extract(Operand<'a>, Vec<u64>),
    /// An `insertvalue` or `insertelement`: the whole, the new part, and its indices.
    Insert([Operand<'a>; 2], Vec<u64>),
    /// Two vectors, and the indices of the result's elements among theirs.
    Shuffle([Operand<'a>; 3]),
    /// A type, and the alignment of its place in the thread's own memory.
    Allocate(Type, u64),
    /// A `getelementptr`: the type of the elements, the pointer, and the indices.
    ElementPointer(Type, Operand<'a>, Vec<Operand<'a>>),
    Load(Type, Access<'a>),
    Store(Operand<'a>, Access<'a>),
    /// An `atomicrmw` with its operator, such as `umin`.
    Atomic(&'a str, Operand<'a>, Access<'a>),
    /// The function, the type of its result, and its arguments, each with its alignment if it is a pointer.
    Call(&'a str, Type, Vec<(Operand<'a>, u64)>),
    Jump(&'a str),
    /// A condition, and the blocks for true and for false.
    Branch(Operand<'a>, [&'a str; 2]),
    /// A value, the default block, and the block of each case.
    Switch(Operand<'a>, &'a str, Vec<(Operand<'a>, &'a str)>),
    /// A `ret void` or an `unreachable`.
    Return,
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction<'a> {
    /// Its offset in the IR, in bytes.
    pub offset: usize,
    pub result: Option<&'a str>,
    pub operation: Operation<'a>,
}

/// A basic block: instructions that run in sequence, the last of which leaves the block.
#[derive(Clone, Debug)]
pub(crate) struct Block<'a> {
    pub label: &'a str,
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Kernel<'a> {
    /// Its offset in the IR, in bytes.
    pub offset: usize,
    pub name: &'a str,
    pub parameters: Vec<(Type, &'a str)>,
    pub blocks: Vec<Block<'a>>,
}

/// A global constant, such as an array that a kernel indexes.
#[derive(Clone, Debug)]
pub(crate) struct Table<'a> {
    pub name: &'a str,
    pub align: u64,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Module<'a> {
    pub tables: Vec<Table<'a>>,
    pub kernels: Vec<Kernel<'a>>,
}
