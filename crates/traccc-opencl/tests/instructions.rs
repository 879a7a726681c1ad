//! Runs translated instructions on a device, and compares them with Rust's. The tracker's kernels use only some
//! of these forms, but a user's may use any.
#![allow(unsafe_code)]

use opencl3::command_queue::CommandQueue;
use opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};
use opencl3::kernel::Kernel;
use opencl3::program::Program;
use vecmem::opencl::{Context, Device};
use vecmem::{Host, Vector};

/// The type of the operands `%a` and `%b`, instructions that end in `%r`, the type of that, and its value.
type Case = (&'static str, &'static str, &'static str, fn(u64, u64) -> u64);

fn real(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Returns the bits of `x`, with every NaN as 0. The cases that use it do the same.
fn bits(x: f32) -> u64 {
    if x.is_nan() { 0 } else { x.to_bits().into() }
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("i16", "%r = mul i16 %a, %b", "i16", |a, b| (a as u16).wrapping_mul(b as u16).into()),
    ("i24", "%r = sub i24 %a, %b", "i24", |a, b| a.wrapping_sub(b) & 0xff_ffff),
    ("i24", "%r = ashr i24 %a, 5", "i24", |a, _| ((a << 40) as i64 >> 45) as u64 & 0xff_ffff),
    ("i24", "%r = icmp sle i24 %a, %b", "i1", |a, b| ((a << 40) as i64 <= (b << 40) as i64).into()),
    ("i8", "%r = sdiv i8 %a, -3", "i8", |a, _| ((a as i8 / -3) as u8).into()),
    ("i32", "%r = srem i32 %a, 7", "i32", |a, _| ((a as i32 % 7) as u32).into()),
    ("i8", "%c = trunc i8 %a to i1\n%r = sext i1 %c to i56", "i56", |a, _| (a & 1) * ((1 << 56) - 1)),
    ("i32", "%r = call i32 @llvm.abs.i32(i32 %a, i1 false)", "i32", |a, _| (a as i32).unsigned_abs().into()),
    ("i8", "%r = call i8 @llvm.smax.i8(i8 %a, i8 %b)", "i8", |a, b| ((a as i8).max(b as i8) as u8).into()),
    ("i8", "%r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)", "i8", |a, b| ((a as i8).saturating_add(b as i8) as u8).into()),
    ("i64", "%r = call i64 @llvm.uadd.sat.i64(i64 %a, i64 %b)", "i64", u64::saturating_add),
    ("i32", "%r = call i8 @llvm.scmp.i8.i32(i32 %a, i32 %b)", "i8", |a, b| ((a as i32).cmp(&(b as i32)) as u8).into()),
    ("i16", "%r = call i16 @llvm.ctlz.i16(i16 %a, i1 false)", "i16", |a, _| (a as u16).leading_zeros().into()),
    ("i8", "%r = call i8 @llvm.cttz.i8(i8 %a, i1 false)", "i8", |a, _| (a as u8).trailing_zeros().into()),
    ("i64", "%r = call i64 @llvm.fshl.i64(i64 %a, i64 %a, i64 %b)", "i64", |a, b| a.rotate_left(b as u32)),
    ("i16", "%r = call i16 @llvm.fshr.i16(i16 %a, i16 %b, i16 %b)", "i16", |a, b| (a << 16 | b & 0xffff) >> (b % 16) & 0xffff),
    ("i8", "%p = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %a, i8 %b)\n%r = extractvalue { i8, i1 } %p, 1", "i1",
        |a, b| (a as u8).overflowing_add(b as u8).1.into()),
    ("i64", "%p = call { i64, i1 } @llvm.umul.with.overflow.i64(i64 %a, i64 %b)\n%r = extractvalue { i64, i1 } %p, 1", "i1",
        |a, b| a.overflowing_mul(b).1.into()),
    ("i128", "%c = lshr i128 %a, 20\n%r = trunc i128 %c to i64", "i64", |a, b| a >> 20 | b << 44),
    ("<4 x i16>", "%c = icmp ult <4 x i16> %a, %b\n%r = bitcast <4 x i1> %c to i4", "i4",
        |a, b| (0..4).map(|i| u64::from(((a >> (16 * i)) as u16) < (b >> (16 * i)) as u16) << i).sum()),
    ("float", "%r = fcmp ueq float %a, %b", "i1", |a, b| real(a).partial_cmp(&real(b)).is_none_or(|order| order.is_eq()).into()),
    ("float", "%r = fcmp ugt float %a, %b", "i1", |a, b| real(a).partial_cmp(&real(b)).is_none_or(|order| order.is_gt()).into()),
    ("float", "%r = call i1 @llvm.is.fpclass.f32(float %a, i32 160)", "i1",
        |a, _| (a as u32 == 1 << 31 || (real(a).is_subnormal() && real(a) > 0.0)).into()),
    ("float", "%r = call i32 @llvm.fptoui.sat.i32.f32(float %a)", "i32", |a, _| (real(a) as u32).into()),
    ("float", "%r = call i64 @llvm.fptosi.sat.i64.f32(float %a)", "i64", |a, _| real(a) as i64 as u64),
    ("i64", "%r = sitofp i64 %a to float", "float", |a, _| bits(a as i64 as f32)),
    ("float", "%c = call float @llvm.round.f32(float %a)\n%d = fcmp ord float %a, %a\n%r = select i1 %d, float %c, float 0.0", "float",
        |a, _| bits(real(a).round())),
    ("i8", "%c = and i8 %a, 3\n%p = getelementptr i16, ptr @table, i8 %c\n%r = load i16, ptr %p, align 2", "i16",
        |a, _| [5, 600, 0xffff, 0][a as usize % 4]),
    ("i64", "%m = alloca [16 x i8], align 8\ncall void @llvm.memset.p0.i64(ptr align 8 %m, i8 3, i64 16, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr align 8 %m, ptr align 8 %at, i64 6, i1 false)\n%r = load i64, ptr %m, align 8", "i64",
        |a, _| a << 16 >> 16 | 0x0303 << 48),
];

/// Returns a kernel that reads two words for each thread, and writes one for each thread and case.
fn module() -> String {
    let mut ir = String::from(
        "@table = constant [4 x i16] [i16 5, i16 600, i16 -1, i16 0]
        define ptx_kernel void @cases(ptr %operands, ptr %results) {
        start:
        %thread = call i32 @simt_block_index()
        %first = getelementptr [2 x i64], ptr %operands, i32 %thread\n",
    );
    for (i, (from, instructions, to, _)) in CASES.iter().enumerate() {
        let case = format!(
            "%at = freeze ptr %first\n%second = getelementptr i64, ptr %at, i32 1
            %a = load {from}, ptr %at, align 8\n%b = load {}, ptr %second, align 8\n{instructions}
            %out = getelementptr [{} x i64], ptr %results, i32 %thread, i32 {i}\nstore {to} %r, ptr %out, align 8\n",
            if *from == "i128" { "i64" } else { from },
            CASES.len()
        );
        let numbered = case.replace('%', &format!("%{i}."));
        ir += &["first", "results", "thread"].iter().fold(numbered, |text, name| {
            text.replace(&format!("%{i}.{name}"), &format!("%{name}"))
        });
    }
    ir + "ret void\n}"
}

#[test]
#[ignore = "needs an OpenCL device"]
fn translated_instructions_give_the_results_of_rust() {
    let edges =
        [0, 1, 0x80, 0x8000, 0x4020_0000, 0x7f80_0000, 0x7fc0_0000, 1 << 31, 1 << 63, u64::MAX];
    let mut random = fastrand::Rng::with_seed(1);
    let mut operands = Vec::from_iter(edges.iter().flat_map(|&a| edges.map(|b| [a, b])));
    operands.extend((0..900).map(|_| [(); 2].map(|()| random.u64(..) >> random.u32(..40))));

    let context = Context::new(get_all_devices(CL_DEVICE_TYPE_ALL).unwrap()[0].into()).unwrap();
    let source = opencl_builder::translate(&module()).unwrap();
    let program = Program::create_and_build_from_source(context.get(), &source, "-w").unwrap();
    let (kernel, memory) = (Kernel::create(&program, "cases").unwrap(), Device(context.clone()));
    let input = Vector::from_slice(Host, &operands).unwrap().to(memory.clone()).unwrap();
    let [output, fault] = [operands.len() * CASES.len(), 1]
        .map(|len| Vector::<u64, _>::zeroed(memory.clone(), len).unwrap());
    let queue = CommandQueue::create_default(context.get(), 0).unwrap();
    // SAFETY: these are the kernel's parameters, and the arrays have room for a block for each pair.
    unsafe {
        for (index, buffer) in [(0, input.buffer()), (1, output.buffer()), (3, fault.buffer())] {
            kernel.set_arg(index, &buffer.handle()).unwrap();
        }
        kernel.set_arg_local_buffer(2, 4).and(kernel.set_arg(4, &1u32)).unwrap();
        let launch = queue.enqueue_nd_range_kernel(
            kernel.get(),
            1,
            std::ptr::null(),
            &operands.len(),
            &1,
            &[],
        );
        launch.unwrap().wait().unwrap();
    }
    for (&[a, b], found) in operands.iter().zip(output.to(Host).unwrap().chunks(CASES.len())) {
        for (&(_, instructions, _, expected), &found) in CASES.iter().zip(found) {
            assert_eq!(found, expected(a, b), "{instructions} of {a:#x} and {b:#x}");
        }
    }
}
