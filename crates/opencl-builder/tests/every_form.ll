; A module with every kind of definition and of control flow. The fuzzer starts from it too.
source_filename = "every_form"
target triple = "nvptx64-nvidia-cuda"

%"outer<f32>" = type { i8, %inner, [2 x double] }
%inner = type <{ i8, i32 }>

@table = private unnamed_addr constant <{ [3 x i8], [1 x i8], [2 x i16] }> <{ [3 x i8] c"a\\\FF", [1 x i8] undef, [2 x i16] [i16 1, i16 -1] }>, align 4

define ptx_kernel void @every_form(ptr noundef captures(none) %data, [2 x i32] %0, i128 %wide) unnamed_addr #0 {
start:
  %own = alloca [24 x i8], align 8
  %n = extractvalue [2 x i32] %0, 1
  %shared = tail call noundef ptr @simt_shared() #1
  call void @llvm.lifetime.start.p0(ptr nonnull %own)
  call void @llvm.memset.p0.i64(ptr align 8 dereferenceable(24) %own, i8 0, i64 24, i1 false)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !1)
  br label %"the loop"

"the loop":                                       ; preds = %start, %"the loop"
  %a = phi i32 [ 0, %start ], [ %b, %"the loop" ]
  %b = phi i32 [ %n, %start ], [ %a, %"the loop" ]
  %at = getelementptr inbounds nuw %"outer<f32>", ptr %data, i32 %a, i32 2, i64 1
  %pair = load <2 x float>, ptr %at, align 8, !alias.scope !1
  %both = shufflevector <2 x float> %pair, <2 x float> splat (float 1.000000e+00), <2 x i32> <i32 3, i32 0>
  %bits = bitcast <2 x float> %both to i64
  %old = atomicrmw umin ptr %data, i64 %bits monotonic, align 8
  %byte = load i8, ptr getelementptr inbounds nuw (i8, ptr @table, i64 2), align 1
  store i8 %byte, ptr %shared, align 4
  tail call void @simt_barrier() #1
  %less = icmp samesign ult i32 %a, %b
  br i1 %less, label %"the loop", label %choice, !prof !1

choice:
  switch i32 %a, label %panic [
    i32 1, label %end
    i32 2, label %end
  ]

panic:
  tail call void @llvm.trap()
  unreachable

end:
  ret void
}

declare void @simt_barrier() unnamed_addr #1

attributes #0 = { convergent nounwind memory(argmem: readwrite) "target-cpu"="sm_75" }

!1 = !{!"a name", i32 1}
