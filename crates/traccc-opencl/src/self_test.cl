// Computes RESULTS numbers from each three operands. `self_test.rs` has the same list for the host.
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

kernel void self_test(global const REAL *operands, global REAL *results) {
    size_t i = get_global_id(0);
    REAL a = operands[3 * i], b = operands[3 * i + 1], c = operands[3 * i + 2];
    results += RESULTS * i;
    results[0] = a + c;
    results[1] = a * b;
    results[2] = a / b;
    results[3] = 1 / b;
    results[4] = sqrt(fabs(a));
    results[5] = fma(a, b, c);
    results[6] = b * c + a;
    results[7] = (REAL)(a == a ? convert_int_sat(a) : 0);
    results[8] = a < b ? 1 : a >= b ? 2 : 3;
}
