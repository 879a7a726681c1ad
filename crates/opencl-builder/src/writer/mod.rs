//! Writes a parsed module as OpenCL C.
//!
//! A value becomes one variable for each of its scalars. The C compiler joins them up again.

mod arithmetic;
mod calls;
mod kernel;
mod memory;
mod spaces;
mod term;

use std::collections::BTreeSet;

use crate::Fault;
use crate::syntax::Module;

const PRELUDE: &str = include_str!("prelude.cl");

pub(crate) fn write(module: &Module<'_>) -> Result<String, Fault> {
    let (mut typedefs, mut kernels) = (BTreeSet::new(), String::new());
    for kernel in &module.kernels {
        kernels += &kernel::write(kernel, &module.tables, &mut typedefs)?;
    }
    let tables = module.tables.iter().enumerate().map(|(index, table)| {
        // C has no empty arrays, so every table ends in a spare 0.
        let bytes = String::from_iter(table.bytes.iter().map(|byte| format!("{byte},")));
        format!(
            "constant uchar t{index}[] __attribute__((aligned({})))={{{bytes}0}};\n",
            table.align
        )
    });
    Ok([PRELUDE.into()].into_iter().chain(typedefs).chain(tables).chain([kernels]).collect())
}
