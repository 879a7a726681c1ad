//! Checks the statement that each form of instruction becomes, and what is refused. `traccc-opencl` has a test
//! that runs such statements.

use opencl_builder::translate;

/// Returns a kernel that has one `instruction`. In its translation, the parameters are `v0` to `v7`.
fn kernel(instruction: &str) -> String {
    let parameters = "ptr %p, i32 %a, i32 %b, i8 %c, float %x, double %y, i128 %w, <2 x i32> %v";
    format!("define ptx_kernel void @k({parameters}) {{\nstart:\n  {instruction}\n  ret void\n}}\n")
}

/// Checks lines of the form `instruction => statement`, in which the statement calls its result `r`.
fn check(cases: &str) {
    for (instruction, expected) in cases.trim().lines().map(|case| case.split_once(" => ").unwrap())
    {
        let has_result =
            !instruction.trim().starts_with("store") && !instruction.contains("call void");
        let text =
            translate(&kernel(&format!("{}{instruction}", if has_result { "%r = " } else { "" })))
                .unwrap();
        let statement = text.split_once("b8:;\n").unwrap().1.rsplit_once("return;").unwrap().0;
        assert_eq!(statement.replace("v9", "r").replace('\n', ""), expected, "{instruction}");
    }
}

#[test]
fn operators() {
    check(
        "add nuw nsw i32 %a, -1 => r=v1+4294967295u;
        sub i32 %a, %b => r=v1-v2;
        mul i8 %c, %c => r=(uint)v3*v3;
        udiv exact i32 %a, %b => r=v1/v2;
        urem i32 %a, %b => r=v1%v2;
        sdiv i32 %a, %b => r=(int)v1/(int)v2;
        srem i8 %c, 3 => r=(char)v3%(char)(uchar)3;
        shl i24 %a, 4 => r=(v1<<4u)&0xffffff;
        lshr i32 %a, %b => r=v1>>v2;
        ashr i32 %a, 2 => r=(int)v1>>2u;
        and i32 %a, %b => r=v1&v2;
        or disjoint <2 x i32> %v, <i32 1, i32 poison> => r=v7|1u;r_1=v7_1|0u;
        xor i1 %c, true => r=v3^(bool)1;
        lshr i128 %w, 96 => r=v6_1>>32;r_1=0;
        shl i128 %w, 8 => r=(ulong)v6<<8;r_1=v6>>56|(ulong)v6_1<<8;
        fadd float %x, 1.000000e+00 => r=v4+as_float(0x3f800000u);
        fsub float %x, 0x7FF8000020000000 => r=v4-as_float(0x7fc00001u);
        fmul double %y, 0x3FB999999999999A => r=v5*as_double(0x3fb999999999999aul);
        fdiv float %x, -0.000000e+00 => r=v4/as_float(0x80000000u);
        fneg float %x => r=-v4;",
    );
}

#[test]
fn comparisons_and_choices() {
    check(
        "icmp eq i32 %a, %b => r=v1==v2;
        icmp samesign uge i32 %a, %b => r=v1>=v2;
        icmp slt i3 %c, %c => r=((long)((ulong)v3<<61)>>61)<((long)((ulong)v3<<61)>>61);
        icmp ule i128 %w, 3 => r=v6_1<0ul||v6_1==0ul&&v6<=3ul;
        icmp ne i128 %w, 1 => r=v6!=1ul||v6_1!=0ul;
        icmp eq ptr %p, null => r=v0==0;
        fcmp ole float %x, %x => r=v4<=v4;
        fcmp ule float %x, %x => r=!(v4>v4);
        fcmp une float %x, %x => r=!(v4==v4);
        fcmp one float %x, %x => r=v4<v4||v4>v4;
        fcmp ueq float %x, %x => r=!(v4<v4||v4>v4);
        fcmp ord float %x, %x => r=v4==v4&&v4==v4;
        fcmp uno float %x, %x => r=v4!=v4||v4!=v4;
        select i1 %c, i128 %w, i128 undef => r=v3?v6:0ul;r_1=v3?v6_1:0ul;
        freeze i32 %a => r=v1;",
    );
}

#[test]
fn conversions() {
    check(
        "trunc nuw i32 %a to i1 => r=(v1)&0x1;
        trunc i128 %w to i56 => r=(v6)&0xffffffffffffff;
        zext nneg i8 %c to i64 => r=(ulong)v3;
        zext i32 %a to i128 => r=v1;r_1=0;
        sext i8 %c to i32 => r=(char)v3;
        uitofp i32 %a to float => r=(float)v1;
        sitofp i32 %a to double => r=(double)(int)v1;
        fptoui float %x to i32 => r=(uint)v4;
        fptoui float %x to i1 => r=((ulong)v4)&0x1;
        fptosi float %x to i32 => r=(int)v4;
        fpext float %x to double => r=(double)v4;
        fptrunc double %y to float => r=(float)v5;
        ptrtoint ptr %p to i64 => r=(ulong)v0;
        bitcast float %x to i32 => r=as_uint(v4);
        bitcast <2 x i32> %v to double => r=as_double((ulong)(v7|(ulong)v7_1<<32));
        bitcast double %y to <2 x i32> => r=as_ulong(v5);r_1=as_ulong(v5)>>32;",
    );
}

#[test]
fn parts_of_values() {
    check(
        "extractelement <2 x i32> %v, i64 1 => r=v7_1;
        insertelement <2 x i32> %v, i32 %a, i64 0 => r=v1;r_1=v7_1;
        shufflevector <2 x i32> %v, <2 x i32> splat (i32 5), <3 x i32> <i32 1, i32 2, i32 poison> => r=v7_1;r_1=5u;r_2=v7;
        extractvalue { i8, [2 x i32] } { i8 1, [2 x i32] [i32 2, i32 3] }, 1, 1 => r=3u;
        insertvalue { i32, float } zeroinitializer, float %x, 1 => r=0u;r_1=v4;",
    );
}

#[test]
fn memory() {
    check(
        "alloca [6 x i8], align 16 => r=m1;
        getelementptr inbounds [3 x float], ptr %p, i32 %a, i64 2 => r=v0+(long)(int)v1*12+(long)(long)2ul*4;
        getelementptr { i8, double }, ptr %p, i8 %c, i32 1 => r=v0+(long)(char)v3*16+8;
        load double, ptr %p, align 4 => r=*(global double_4*)v0;
        load atomic i32, ptr %p monotonic, align 16 => r=*(volatile global uint_4*)v0;
        load <2 x float>, ptr %p, align 8 => m1=*(global float2_8*)v0;r=m1.s0;r_1=m1.s1;
        load <3 x i8>, ptr %p, align 4 => r=*(global uchar_1*)v0;r_1=*(global uchar_1*)(v0+1);r_2=*(global uchar_1*)(v0+2);
        load i9, ptr %p, align 2 => r=((uint)*(global uchar_1*)v0|(ulong)(uint)*(global uchar_1*)(v0+1)<<8)&0x1ff;
        store i128 %w, ptr %p, align 16 => *(global ulong2_16*)v0=(ulong2)(v6,v6_1);
        store volatile float %x, ptr %p, align 4 => *(volatile global float_4*)v0=v4;
        store i12 %a, ptr %p, align 1 => *(global uchar_1*)v0=(uint)v1;*(global uchar_1*)(v0+1)=(uint)v1>>8;
        atomicrmw add ptr %p, i32 %a monotonic, align 4 => r=atomic_add((volatile global uint*)v0,(uint)v1);
        atomicrmw umax ptr %p, i64 1 monotonic, align 8 => r=atom_max((volatile global ulong*)v0,(ulong)1ul);
        atomicrmw min ptr %p, i32 %a monotonic, align 4 => r=atomic_min((volatile global int*)v0,(int)v1);
        call void @llvm.memcpy.p0.p0.i64(ptr align 8 %p, ptr align 2 %p, i64 8, i1 false) => #pragma unrollfor(ulong i=0;i<8ul/2;i++)(&*(global ushort_2*)v0)[i]=(&*(global ushort_2*)v0)[i];
        call void @llvm.memmove.p0.p0.i64(ptr align 4 %p, ptr align 4 %p, i64 8, i1 false) => {uint copy[2];#pragma unrollfor(ulong i=0;i<8ul/4;i++)copy[i]=(&*(global uint_4*)v0)[i];#pragma unrollfor(ulong i=0;i<8ul/4;i++)(&*(global uint_4*)v0)[i]=copy[i];}
        call void @llvm.memset.p0.i32(ptr align 4 %p, i8 %c, i32 %a, i1 false) => for(ulong i=0;i<v1/1;i++)(&*(global uchar_1*)v0)[i]=0x01010101u*v3;",
    );
}

#[test]
fn calls() {
    check(
        "tail call noundef i32 @simt_thread_index() #3 => r=get_local_id(0);
        call void @simt_barrier() => barrier(CLK_LOCAL_MEM_FENCE|CLK_GLOBAL_MEM_FENCE);
        call void @llvm.trap() => *fault=launch;
        call float @llvm.fma.f32(float %x, float %x, float %x) => r=fma(v4,v4,v4);
        call double @llvm.sqrt.f64(double %y) => r=sqrt(v5);
        call range(i32 0, 9) i32 @llvm.smin.i32(i32 %a, i32 %b) => r=(int)v1<(int)v2?v1:v2;
        call i32 @llvm.usub.sat.i32(i32 %a, i32 %b) => r=sub_sat(v1,v2);
        call i32 @llvm.fptosi.sat.i32.f64(double %y) => r=v5==v5?convert_int_sat(v5):0;
        call i1 @llvm.is.fpclass.f32(float %x, i32 519) => r=0||(isnan(v4))||(signbit(v4)&&isinf(v4))||(!signbit(v4)&&isinf(v4));
        call { i32, i1 } @llvm.usub.with.overflow.i32(i32 %a, i32 %b) => r=v1-v2;r_1=v1<v2;",
    );
}

#[test]
fn a_whole_module() {
    let text = translate(include_str!("every_form.ll")).unwrap();
    for part in [
        "#pragma OPENCL FP_CONTRACT OFF\n",
        "constant uchar t0[] __attribute__((aligned(4)))={97,92,255,0,1,0,255,255,0};",
        "// entry every_form 16\nkernel void every_form(global char*p0,uint_x2 p1,ulong_x2 p2,local uint*shared,",
        "char m1[24] __attribute__((aligned(8)));",
        // The named types are a byte, a packed struct of five, padding, and two doubles.
        "*24+8+(long)(long)1ul*8;",
        "*(constant uchar_1*)((constant char*)t0+2);",
        "*(local uchar_1*)v6=",
        // Two `phi`s that exchange their values must both read the former ones.
        "{n7=v8;n8=v7;goto b9;}",
        "switch(v7){case 1u:{goto b",
        "*fault=launch;\nreturn;",
    ] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}

#[test]
fn what_is_not_known_is_refused_with_its_line() {
    for (instruction, cause) in [
        ("%r = frem float %x, %x", "`frem` is not supported"),
        ("%r = add i128 %w, %w", "over 64 bits"),
        ("%r = icmp slt i128 %w, 3", "over 64 bits"),
        ("%r = add half %x, %x", "`half` is not supported"),
        ("%r = inttoptr i32 %a to ptr", "`inttoptr` is not supported"),
        ("%r = load ptr, ptr %p, align 8", "a pointer is stored in memory"),
        ("%r = load atomic i32, ptr %p acquire, align 4", "`acquire` is not supported"),
        ("%r = atomicrmw fadd ptr %p, float %x monotonic, align 4", "must be an integer"),
        ("%r = extractelement <2 x i32> %v, i32 %a", "index is not constant"),
        (
            "%r = call float @llvm.minnum.f32(float %x, float %x)",
            "`llvm.minnum.f32` is not supported",
        ),
        ("%r = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()", "is not supported"),
        ("%r = call i1 @llvm.is.fpclass.f32(float %x, i32 1)", "is not supported"),
        ("call void asm sideeffect \"bar.sync 0;\", \"\"()", "`asm` is not supported"),
        ("%r = select i1 %c, ptr %p, ptr @table", "refers to constant or to global memory"),
        ("%r = add i32 %a, %b extra", "`extra` is not supported"),
    ] {
        let error = translate(&kernel(instruction)).unwrap_err().to_string();
        assert!(
            error.starts_with("line 3 ") && error.contains(cause) && error.ends_with(instruction),
            "{error}"
        );
    }
    for (ir, cause) in [
        ("define internal fastcc void @f() {\n}", "not inlined"),
        ("@counter = internal global i32 0", "must be constant"),
        ("%a = type { %a }\n@t = constant %a undef", "nests too deeply"),
        ("@t = constant [99999999 x i8] undef", "too many parts"),
    ] {
        let error = translate(ir).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
