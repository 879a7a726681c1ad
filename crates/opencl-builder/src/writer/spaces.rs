//! Finds the address space of every pointer. LLVM's pointers can refer to any memory, but OpenCL C 1.2 needs
//! to know which.

use std::collections::HashMap;

use crate::Fault;
use crate::syntax::{Kernel, Operand, Operation, Value};

/// The address space of each pointer, by its name: `global`, `local`, `constant` or `private`.
pub(super) type Spaces<'a> = HashMap<&'a str, &'static str>;

/// Returns the address space of `pointer`, or `None` if it is null or not known.
pub(super) fn space_of(spaces: &Spaces<'_>, pointer: &Operand<'_>) -> Option<&'static str> {
    match pointer.value {
        Value::Local(name) => spaces.get(name).copied(),
        Value::Table(..) => Some("constant"),
        Value::Bits(_) => None,
    }
}

/// Gives each pointer of `kernel` the address space of those that it is made from.
pub(super) fn find<'a>(kernel: &Kernel<'a>) -> Result<Spaces<'a>, Fault> {
    let parameters = kernel.parameters.iter().filter(|(ty, _)| ty.is_pointer());
    let mut spaces = Spaces::from_iter(parameters.map(|&(_, name)| (name, "global")));
    let mut derived = Vec::new();
    for instruction in kernel.blocks.iter().flat_map(|block| &block.instructions) {
        let Some(result) = instruction.result else { continue };
        let mut derive = |sources: Vec<_>| derived.push((instruction.offset, result, sources));
        match &instruction.operation {
            Operation::Allocate(..) => _ = spaces.insert(result, "private"),
            Operation::Call("simt_shared", ..) => _ = spaces.insert(result, "local"),
            Operation::ElementPointer(_, from, _) | Operation::Freeze(from)
                if from.ty.is_pointer() =>
            {
                derive(vec![from]);
            }
            Operation::Select([_, a, b]) if a.ty.is_pointer() => derive(vec![a, b]),
            Operation::Phi(ty, incoming) if ty.is_pointer() => {
                derive(incoming.iter().map(|(from, _)| from).collect());
            }
            _ => {}
        }
    }
    loop {
        let known = spaces.len();
        for (offset, result, sources) in &derived {
            for source in sources {
                if let Some(space) = space_of(&spaces, source)
                    && *spaces.entry(result).or_insert(space) != space
                {
                    let cause =
                        format!("a pointer refers to {space} or to {} memory", spaces[result]);
                    return Err((*offset, cause));
                }
            }
        }
        if spaces.len() == known {
            return Ok(spaces);
        }
    }
}
