//! Compares a device's arithmetic with the host's.
//!
//! A driver's description does not tell whether its results will have the CPU's bits: some promise less than
//! they give, and settings outside the program can make them give less.
#![allow(unsafe_code)]

use algebra::Real;
use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use traccc_model::Error;
use vecmem::opencl::Device;
use vecmem::{Host, Vector};

use crate::Describe;
use crate::compiler::Compiler;

const SOURCE: &str = include_str!("self_test.cl");
/// The number of triples of operands.
const CASES: usize = 4096;
/// The name of each result that the kernel computes from a triple.
const OPERATIONS: [&str; 9] = [
    "addition",
    "multiplication",
    "division",
    "reciprocal",
    "square root",
    "fused multiply-add",
    "unfused multiply and add",
    "conversion to an integer",
    "comparison",
];

fn expected<S: Real>([a, b, c]: [S; 3]) -> [S; OPERATIONS.len()] {
    let order = if a < b {
        1.0
    } else if a >= b {
        2.0
    } else {
        3.0
    };
    let integer = S::of_i32(a.to_f64() as i32);
    [
        a + c,
        a * b,
        a / b,
        S::ONE / b,
        a.abs().sqrt(),
        a.mul_add(b, c),
        b * c + a,
        integer,
        S::of(order),
    ]
}

/// Returns triples of operands. `tiny` is the least positive normal number of the type. The first three
/// quarters are ordinary numbers, and the rest include subnormal numbers, zeros, infinities and NaN.
fn operands<S: Real>(tiny: f64) -> Vec<[S; 3]> {
    let mut random = fastrand::Rng::with_seed(1);
    let scales = [
        1.0,
        1e3,
        1e-3,
        1e10,
        tiny,
        tiny * 1e-3,
        tiny.sqrt(),
        0.1 / tiny,
        0.0,
        f64::INFINITY,
        f64::NAN,
    ];
    let triple = |case| {
        let scales = if 4 * case < 3 * CASES { &scales[..4] } else { &scales };
        [(); 3].map(|()| S::of((4.0 * random.f64() - 2.0) * scales[random.usize(..scales.len())]))
    };
    (0..CASES).map(triple).collect()
}

/// Returns what is wrong with the first of the `results` that differs from the host's.
fn first_difference<S: Real>(
    operands: &[[S; 3]],
    results: &[[S; OPERATIONS.len()]],
) -> Option<String> {
    operands.iter().zip(results).find_map(|(&triple, found)| {
        let mut each = found.iter().zip(expected(triple)).zip(OPERATIONS);
        each.find_map(|((found, expected), name)| {
            // The sign and the payload of a NaN differ between processors, and no kernel depends on them.
            let [found, expected] = [found.to_f64(), expected.to_f64()];
            let is_same =
                found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan());
            (!is_same)
                .then(|| format!("its {name} gives {found:e} where the CPU gives {expected:e}"))
        })
    })
}

/// Runs the test in the precision `S`, which OpenCL calls `name`, and whose least positive normal number is
/// `tiny`. Returns what differs, if anything does.
pub(crate) fn run<S: Real>(
    compiler: &Compiler,
    memory: &Device,
    name: &str,
    tiny: f64,
) -> Result<Option<String>, Error> {
    let (doing, context) = ("testing its arithmetic", &memory.0);
    let program =
        compiler.compile(SOURCE, &format!(" -DREAL={name} -DRESULTS={}", OPERATIONS.len()))?;
    let kernel = Kernel::create(&program, "self_test").while_doing(doing)?;
    let queue = CommandQueue::create_default(context.get(), 0).while_doing(doing)?;
    let operands = operands::<S>(tiny);
    let input = Vector::from_slice(Host, &operands)?.to(memory)?;
    let output = Vector::<[S; OPERATIONS.len()], _>::zeroed(memory, CASES)?;
    // SAFETY: each array starts its buffer, and has an element for each thread. Both outlive the wait.
    unsafe {
        for (index, array) in (0..).zip([input.buffer().as_ptr(), output.buffer().as_ptr()]) {
            let (handle, _) = context.locate(array).expect("the array is on the device");
            kernel.set_arg(index, &handle).while_doing(doing)?;
        }
        let any = std::ptr::null();
        let launched = queue.enqueue_nd_range_kernel(kernel.get(), 1, any, &CASES, any, &[]);
        launched.and_then(|event| event.wait()).while_doing(doing)?;
    }
    Ok(first_difference(&operands, &output.to(Host)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_wrong_arithmetic_is_named() {
        let operands = operands::<f32>(f32::MIN_POSITIVE.into());
        let flushed = |x: f32| if x.is_subnormal() { 0.0 } else { x };
        type Wrong<'a> = &'a dyn Fn([f32; 3]) -> f32;
        let faults: [(usize, Wrong<'_>); 5] = [
            (1, &|[a, b, _]| flushed(a * b)),
            (2, &|[a, b, _]| a * (1.0 / b)),
            (4, &|[a, ..]| a.abs() / a.abs().sqrt()),
            (5, &|[a, b, c]| a * b + c),
            (6, &|[a, b, c]| b.mul_add(c, a)),
        ];
        let right = Vec::from_iter(operands.iter().copied().map(expected));
        assert_eq!(first_difference(&operands, &right), None);
        for (operation, wrong) in faults {
            let mut results = right.clone();
            results
                .iter_mut()
                .zip(&operands)
                .for_each(|(result, &triple)| result[operation] = wrong(triple));
            assert!(first_difference(&operands, &results).unwrap().contains(OPERATIONS[operation]));
        }
    }
}
