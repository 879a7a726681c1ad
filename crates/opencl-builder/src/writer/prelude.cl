// Generated from Rust by opencl-builder. Do not edit.
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#ifdef SIMT_PTX
static inline uint simt_subgroup(void) {
    uint lanes;
    __asm__ volatile("activemask.b32 %0;" : "=r"(lanes));
    return lanes;
}
static inline void simt_subgroup_join(uint lanes) {
    __asm__ volatile("bar.warp.sync %0;" : : "r"(lanes));
}
static inline bool simt_subgroup_any(uint lanes, uint condition) {
    uint any;
    __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.any.pred p, p, %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(any) : "r"(condition), "r"(lanes));
    return any;
}
#else
#define simt_subgroup() 1u
#define simt_subgroup_join(lanes)
#define simt_subgroup_any(lanes, condition) (condition)
#endif

