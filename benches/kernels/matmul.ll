; ModuleID = 'kernels.hip'
source_filename = "kernels.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@_ZZ6matmulE4left = internal unnamed_addr addrspace(3) global [8 x [64 x float]] undef, align 16
@_ZZ6matmulE5right = internal unnamed_addr addrspace(3) global [8 x [64 x float]] undef, align 16

; Function Attrs: convergent mustprogress nofree norecurse nounwind
define protected amdgpu_kernel void @matmul(ptr addrspace(1) noalias noundef readonly captures(none) %0, ptr addrspace(1) noalias noundef readonly captures(none) %1, ptr addrspace(1) noalias noundef writeonly captures(none) %2, i32 noundef %3) local_unnamed_addr #0 {
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = shl nuw nsw i32 %5, 2
  %7 = and i32 %6, 60
  %8 = lshr i32 %5, 2
  %9 = and i32 %8, 252
  %10 = tail call i32 @llvm.amdgcn.workgroup.id.y()
  %11 = shl i32 %10, 6
  %12 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %13 = shl i32 %12, 6
  %14 = icmp sgt i32 %3, 0
  br i1 %14, label %15, label %355

15:                                               ; preds = %4
  %16 = and i32 %5, 7
  %17 = getelementptr inbounds nuw [64 x float], ptr addrspace(3) @_ZZ6matmulE4left, i32 %16
  %18 = and i32 %5, 63
  %19 = or disjoint i32 %18, %13
  %20 = getelementptr inbounds nuw float, ptr addrspace(3) @_ZZ6matmulE5right, i32 %18
  %21 = getelementptr inbounds nuw float, ptr addrspace(3) @_ZZ6matmulE4left, i32 %9
  %22 = getelementptr inbounds nuw float, ptr addrspace(3) @_ZZ6matmulE5right, i32 %7
  %23 = lshr i32 %5, 3
  %24 = add nsw i32 %23, %11
  %25 = mul nsw i32 %24, %3
  %26 = getelementptr inbounds nuw float, ptr addrspace(3) %17, i32 %23
  %27 = lshr i32 %5, 6
  %28 = getelementptr inbounds nuw [64 x float], ptr addrspace(3) %20, i32 %27
  %29 = add nuw nsw i32 %5, 256
  %30 = lshr i32 %29, 3
  %31 = add nsw i32 %30, %11
  %32 = mul nsw i32 %31, %3
  %33 = getelementptr inbounds nuw float, ptr addrspace(3) %17, i32 %30
  %34 = lshr i32 %29, 6
  %35 = getelementptr inbounds nuw [64 x float], ptr addrspace(3) %20, i32 %34
  %36 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 8
  %37 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 4
  %38 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 8
  %39 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 12
  %40 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 256
  %41 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 256
  %42 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 264
  %43 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 260
  %44 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 264
  %45 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 268
  %46 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 512
  %47 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 512
  %48 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 520
  %49 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 516
  %50 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 520
  %51 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 524
  %52 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 768
  %53 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 768
  %54 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 776
  %55 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 772
  %56 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 776
  %57 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 780
  %58 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1024
  %59 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1024
  %60 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1032
  %61 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1028
  %62 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1032
  %63 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1036
  %64 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1280
  %65 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1280
  %66 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1288
  %67 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1284
  %68 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1288
  %69 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1292
  %70 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1536
  %71 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1536
  %72 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1544
  %73 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1540
  %74 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1544
  %75 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1548
  %76 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1792
  %77 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1792
  %78 = getelementptr inbounds nuw i8, ptr addrspace(3) %22, i32 1800
  %79 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1796
  %80 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1800
  %81 = getelementptr inbounds nuw i8, ptr addrspace(3) %21, i32 1804
  br label %82

82:                                               ; preds = %15, %82
  %83 = phi i32 [ 0, %15 ], [ %353, %82 ]
  %84 = phi <2 x float> [ zeroinitializer, %15 ], [ %303, %82 ]
  %85 = phi <2 x float> [ zeroinitializer, %15 ], [ %247, %82 ]
  %86 = phi <2 x float> [ zeroinitializer, %15 ], [ %211, %82 ]
  %87 = phi <2 x float> [ zeroinitializer, %15 ], [ %285, %82 ]
  %88 = phi <2 x float> [ zeroinitializer, %15 ], [ %243, %82 ]
  %89 = phi <2 x float> [ zeroinitializer, %15 ], [ %301, %82 ]
  %90 = phi <2 x float> [ zeroinitializer, %15 ], [ %336, %82 ]
  %91 = phi <2 x float> [ zeroinitializer, %15 ], [ %352, %82 ]
  %92 = or disjoint i32 %83, %16
  %93 = add i32 %92, %25
  %94 = sext i32 %93 to i64
  %95 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %94
  %96 = load float, ptr addrspace(1) %95, align 4, !tbaa !8
  store float %96, ptr addrspace(3) %26, align 4, !tbaa !8
  %97 = add nuw nsw i32 %27, %83
  %98 = mul nuw nsw i32 %97, %3
  %99 = add i32 %19, %98
  %100 = sext i32 %99 to i64
  %101 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %100
  %102 = load float, ptr addrspace(1) %101, align 4, !tbaa !8
  store float %102, ptr addrspace(3) %28, align 4, !tbaa !8
  %103 = add i32 %92, %32
  %104 = sext i32 %103 to i64
  %105 = getelementptr inbounds float, ptr addrspace(1) %0, i64 %104
  %106 = load float, ptr addrspace(1) %105, align 4, !tbaa !8
  store float %106, ptr addrspace(3) %33, align 4, !tbaa !8
  %107 = add nuw nsw i32 %34, %83
  %108 = mul nuw nsw i32 %107, %3
  %109 = add i32 %19, %108
  %110 = sext i32 %109 to i64
  %111 = getelementptr inbounds float, ptr addrspace(1) %1, i64 %110
  %112 = load float, ptr addrspace(1) %111, align 4, !tbaa !8
  store float %112, ptr addrspace(3) %35, align 4, !tbaa !8
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %113 = load float, ptr addrspace(3) %21, align 16, !tbaa !8
  %114 = load float, ptr addrspace(3) %37, align 4, !tbaa !8
  %115 = load float, ptr addrspace(3) %38, align 8, !tbaa !8
  %116 = load float, ptr addrspace(3) %39, align 4, !tbaa !8
  %117 = load float, ptr addrspace(3) %40, align 16, !tbaa !8
  %118 = load float, ptr addrspace(3) %43, align 4, !tbaa !8
  %119 = load float, ptr addrspace(3) %44, align 8, !tbaa !8
  %120 = load float, ptr addrspace(3) %45, align 4, !tbaa !8
  %121 = load float, ptr addrspace(3) %46, align 16, !tbaa !8
  %122 = load float, ptr addrspace(3) %49, align 4, !tbaa !8
  %123 = load float, ptr addrspace(3) %50, align 8, !tbaa !8
  %124 = load float, ptr addrspace(3) %51, align 4, !tbaa !8
  %125 = load float, ptr addrspace(3) %52, align 16, !tbaa !8
  %126 = load float, ptr addrspace(3) %55, align 4, !tbaa !8
  %127 = load float, ptr addrspace(3) %56, align 8, !tbaa !8
  %128 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %129 = load float, ptr addrspace(3) %58, align 16, !tbaa !8
  %130 = load float, ptr addrspace(3) %61, align 4, !tbaa !8
  %131 = load float, ptr addrspace(3) %62, align 8, !tbaa !8
  %132 = load float, ptr addrspace(3) %63, align 4, !tbaa !8
  %133 = load float, ptr addrspace(3) %64, align 16, !tbaa !8
  %134 = load float, ptr addrspace(3) %67, align 4, !tbaa !8
  %135 = load float, ptr addrspace(3) %68, align 8, !tbaa !8
  %136 = load float, ptr addrspace(3) %69, align 4, !tbaa !8
  %137 = load float, ptr addrspace(3) %70, align 16, !tbaa !8
  %138 = load float, ptr addrspace(3) %73, align 4, !tbaa !8
  %139 = load float, ptr addrspace(3) %74, align 8, !tbaa !8
  %140 = load float, ptr addrspace(3) %75, align 4, !tbaa !8
  %141 = load float, ptr addrspace(3) %76, align 16, !tbaa !8
  %142 = load float, ptr addrspace(3) %79, align 4, !tbaa !8
  %143 = load float, ptr addrspace(3) %80, align 8, !tbaa !8
  %144 = load <2 x float>, ptr addrspace(3) %22, align 16, !tbaa !8
  %145 = insertelement <2 x float> poison, float %115, i64 0
  %146 = shufflevector <2 x float> %145, <2 x float> poison, <2 x i32> zeroinitializer
  %147 = fmul contract <2 x float> %146, %144
  %148 = fadd contract <2 x float> %85, %147
  %149 = load <2 x float>, ptr addrspace(3) %41, align 16, !tbaa !8
  %150 = insertelement <2 x float> poison, float %119, i64 0
  %151 = shufflevector <2 x float> %150, <2 x float> poison, <2 x i32> zeroinitializer
  %152 = fmul contract <2 x float> %151, %149
  %153 = fadd contract <2 x float> %148, %152
  %154 = load <2 x float>, ptr addrspace(3) %47, align 16, !tbaa !8
  %155 = insertelement <2 x float> poison, float %123, i64 0
  %156 = shufflevector <2 x float> %155, <2 x float> poison, <2 x i32> zeroinitializer
  %157 = fmul contract <2 x float> %156, %154
  %158 = fadd contract <2 x float> %153, %157
  %159 = load <2 x float>, ptr addrspace(3) %53, align 16, !tbaa !8
  %160 = insertelement <2 x float> poison, float %127, i64 0
  %161 = shufflevector <2 x float> %160, <2 x float> poison, <2 x i32> zeroinitializer
  %162 = fmul contract <2 x float> %161, %159
  %163 = fadd contract <2 x float> %158, %162
  %164 = load <2 x float>, ptr addrspace(3) %59, align 16, !tbaa !8
  %165 = insertelement <2 x float> poison, float %131, i64 0
  %166 = shufflevector <2 x float> %165, <2 x float> poison, <2 x i32> zeroinitializer
  %167 = fmul contract <2 x float> %166, %164
  %168 = fadd contract <2 x float> %163, %167
  %169 = load <2 x float>, ptr addrspace(3) %65, align 16, !tbaa !8
  %170 = insertelement <2 x float> poison, float %135, i64 0
  %171 = shufflevector <2 x float> %170, <2 x float> poison, <2 x i32> zeroinitializer
  %172 = fmul contract <2 x float> %171, %169
  %173 = fadd contract <2 x float> %168, %172
  %174 = load <2 x float>, ptr addrspace(3) %71, align 16, !tbaa !8
  %175 = insertelement <2 x float> poison, float %139, i64 0
  %176 = shufflevector <2 x float> %175, <2 x float> poison, <2 x i32> zeroinitializer
  %177 = fmul contract <2 x float> %176, %174
  %178 = fadd contract <2 x float> %173, %177
  %179 = load <2 x float>, ptr addrspace(3) %77, align 16, !tbaa !8
  %180 = insertelement <2 x float> poison, float %113, i64 0
  %181 = shufflevector <2 x float> %180, <2 x float> poison, <2 x i32> zeroinitializer
  %182 = fmul contract <2 x float> %181, %144
  %183 = fadd contract <2 x float> %86, %182
  %184 = insertelement <2 x float> poison, float %117, i64 0
  %185 = shufflevector <2 x float> %184, <2 x float> poison, <2 x i32> zeroinitializer
  %186 = fmul contract <2 x float> %185, %149
  %187 = fadd contract <2 x float> %183, %186
  %188 = insertelement <2 x float> poison, float %121, i64 0
  %189 = shufflevector <2 x float> %188, <2 x float> poison, <2 x i32> zeroinitializer
  %190 = fmul contract <2 x float> %189, %154
  %191 = fadd contract <2 x float> %187, %190
  %192 = insertelement <2 x float> poison, float %125, i64 0
  %193 = shufflevector <2 x float> %192, <2 x float> poison, <2 x i32> zeroinitializer
  %194 = fmul contract <2 x float> %193, %159
  %195 = fadd contract <2 x float> %191, %194
  %196 = insertelement <2 x float> poison, float %129, i64 0
  %197 = shufflevector <2 x float> %196, <2 x float> poison, <2 x i32> zeroinitializer
  %198 = fmul contract <2 x float> %197, %164
  %199 = fadd contract <2 x float> %195, %198
  %200 = insertelement <2 x float> poison, float %133, i64 0
  %201 = shufflevector <2 x float> %200, <2 x float> poison, <2 x i32> zeroinitializer
  %202 = fmul contract <2 x float> %201, %169
  %203 = fadd contract <2 x float> %199, %202
  %204 = insertelement <2 x float> poison, float %137, i64 0
  %205 = shufflevector <2 x float> %204, <2 x float> poison, <2 x i32> zeroinitializer
  %206 = fmul contract <2 x float> %205, %174
  %207 = fadd contract <2 x float> %203, %206
  %208 = insertelement <2 x float> poison, float %141, i64 0
  %209 = shufflevector <2 x float> %208, <2 x float> poison, <2 x i32> zeroinitializer
  %210 = fmul contract <2 x float> %209, %179
  %211 = fadd contract <2 x float> %207, %210
  %212 = insertelement <2 x float> poison, float %114, i64 0
  %213 = shufflevector <2 x float> %212, <2 x float> poison, <2 x i32> zeroinitializer
  %214 = fmul contract <2 x float> %213, %144
  %215 = fadd contract <2 x float> %88, %214
  %216 = insertelement <2 x float> poison, float %118, i64 0
  %217 = shufflevector <2 x float> %216, <2 x float> poison, <2 x i32> zeroinitializer
  %218 = fmul contract <2 x float> %217, %149
  %219 = fadd contract <2 x float> %215, %218
  %220 = insertelement <2 x float> poison, float %122, i64 0
  %221 = shufflevector <2 x float> %220, <2 x float> poison, <2 x i32> zeroinitializer
  %222 = fmul contract <2 x float> %221, %154
  %223 = fadd contract <2 x float> %219, %222
  %224 = insertelement <2 x float> poison, float %126, i64 0
  %225 = shufflevector <2 x float> %224, <2 x float> poison, <2 x i32> zeroinitializer
  %226 = fmul contract <2 x float> %225, %159
  %227 = fadd contract <2 x float> %223, %226
  %228 = insertelement <2 x float> poison, float %130, i64 0
  %229 = shufflevector <2 x float> %228, <2 x float> poison, <2 x i32> zeroinitializer
  %230 = fmul contract <2 x float> %229, %164
  %231 = fadd contract <2 x float> %227, %230
  %232 = insertelement <2 x float> poison, float %134, i64 0
  %233 = shufflevector <2 x float> %232, <2 x float> poison, <2 x i32> zeroinitializer
  %234 = fmul contract <2 x float> %233, %169
  %235 = fadd contract <2 x float> %231, %234
  %236 = insertelement <2 x float> poison, float %138, i64 0
  %237 = shufflevector <2 x float> %236, <2 x float> poison, <2 x i32> zeroinitializer
  %238 = fmul contract <2 x float> %237, %174
  %239 = fadd contract <2 x float> %235, %238
  %240 = insertelement <2 x float> poison, float %142, i64 0
  %241 = shufflevector <2 x float> %240, <2 x float> poison, <2 x i32> zeroinitializer
  %242 = fmul contract <2 x float> %241, %179
  %243 = fadd contract <2 x float> %239, %242
  %244 = insertelement <2 x float> poison, float %143, i64 0
  %245 = shufflevector <2 x float> %244, <2 x float> poison, <2 x i32> zeroinitializer
  %246 = fmul contract <2 x float> %245, %179
  %247 = fadd contract <2 x float> %178, %246
  %248 = load <2 x float>, ptr addrspace(3) %36, align 8, !tbaa !8
  %249 = fmul contract <2 x float> %146, %248
  %250 = fadd contract <2 x float> %84, %249
  %251 = load <2 x float>, ptr addrspace(3) %42, align 8, !tbaa !8
  %252 = fmul contract <2 x float> %151, %251
  %253 = fadd contract <2 x float> %250, %252
  %254 = load <2 x float>, ptr addrspace(3) %48, align 8, !tbaa !8
  %255 = fmul contract <2 x float> %156, %254
  %256 = fadd contract <2 x float> %253, %255
  %257 = load <2 x float>, ptr addrspace(3) %54, align 8, !tbaa !8
  %258 = fmul contract <2 x float> %161, %257
  %259 = fadd contract <2 x float> %256, %258
  %260 = load <2 x float>, ptr addrspace(3) %60, align 8, !tbaa !8
  %261 = fmul contract <2 x float> %166, %260
  %262 = fadd contract <2 x float> %259, %261
  %263 = load <2 x float>, ptr addrspace(3) %66, align 8, !tbaa !8
  %264 = fmul contract <2 x float> %171, %263
  %265 = fadd contract <2 x float> %262, %264
  %266 = load <2 x float>, ptr addrspace(3) %72, align 8, !tbaa !8
  %267 = fmul contract <2 x float> %176, %266
  %268 = fadd contract <2 x float> %265, %267
  %269 = load <2 x float>, ptr addrspace(3) %78, align 8, !tbaa !8
  %270 = fmul contract <2 x float> %181, %248
  %271 = fadd contract <2 x float> %87, %270
  %272 = fmul contract <2 x float> %185, %251
  %273 = fadd contract <2 x float> %271, %272
  %274 = fmul contract <2 x float> %189, %254
  %275 = fadd contract <2 x float> %273, %274
  %276 = fmul contract <2 x float> %193, %257
  %277 = fadd contract <2 x float> %275, %276
  %278 = fmul contract <2 x float> %197, %260
  %279 = fadd contract <2 x float> %277, %278
  %280 = fmul contract <2 x float> %201, %263
  %281 = fadd contract <2 x float> %279, %280
  %282 = fmul contract <2 x float> %205, %266
  %283 = fadd contract <2 x float> %281, %282
  %284 = fmul contract <2 x float> %209, %269
  %285 = fadd contract <2 x float> %283, %284
  %286 = fmul contract <2 x float> %213, %248
  %287 = fadd contract <2 x float> %89, %286
  %288 = fmul contract <2 x float> %217, %251
  %289 = fadd contract <2 x float> %287, %288
  %290 = fmul contract <2 x float> %221, %254
  %291 = fadd contract <2 x float> %289, %290
  %292 = fmul contract <2 x float> %225, %257
  %293 = fadd contract <2 x float> %291, %292
  %294 = fmul contract <2 x float> %229, %260
  %295 = fadd contract <2 x float> %293, %294
  %296 = fmul contract <2 x float> %233, %263
  %297 = fadd contract <2 x float> %295, %296
  %298 = fmul contract <2 x float> %237, %266
  %299 = fadd contract <2 x float> %297, %298
  %300 = fmul contract <2 x float> %241, %269
  %301 = fadd contract <2 x float> %299, %300
  %302 = fmul contract <2 x float> %245, %269
  %303 = fadd contract <2 x float> %268, %302
  %304 = load float, ptr addrspace(3) %81, align 4, !tbaa !8
  %305 = insertelement <2 x float> poison, float %116, i64 0
  %306 = shufflevector <2 x float> %305, <2 x float> poison, <2 x i32> zeroinitializer
  %307 = fmul contract <2 x float> %306, %144
  %308 = fadd contract <2 x float> %90, %307
  %309 = insertelement <2 x float> poison, float %120, i64 0
  %310 = shufflevector <2 x float> %309, <2 x float> poison, <2 x i32> zeroinitializer
  %311 = fmul contract <2 x float> %310, %149
  %312 = fadd contract <2 x float> %308, %311
  %313 = insertelement <2 x float> poison, float %124, i64 0
  %314 = shufflevector <2 x float> %313, <2 x float> poison, <2 x i32> zeroinitializer
  %315 = fmul contract <2 x float> %314, %154
  %316 = fadd contract <2 x float> %312, %315
  %317 = insertelement <2 x float> poison, float %128, i64 0
  %318 = shufflevector <2 x float> %317, <2 x float> poison, <2 x i32> zeroinitializer
  %319 = fmul contract <2 x float> %318, %159
  %320 = fadd contract <2 x float> %316, %319
  %321 = insertelement <2 x float> poison, float %132, i64 0
  %322 = shufflevector <2 x float> %321, <2 x float> poison, <2 x i32> zeroinitializer
  %323 = fmul contract <2 x float> %322, %164
  %324 = fadd contract <2 x float> %320, %323
  %325 = insertelement <2 x float> poison, float %136, i64 0
  %326 = shufflevector <2 x float> %325, <2 x float> poison, <2 x i32> zeroinitializer
  %327 = fmul contract <2 x float> %326, %169
  %328 = fadd contract <2 x float> %324, %327
  %329 = insertelement <2 x float> poison, float %140, i64 0
  %330 = shufflevector <2 x float> %329, <2 x float> poison, <2 x i32> zeroinitializer
  %331 = fmul contract <2 x float> %330, %174
  %332 = fadd contract <2 x float> %328, %331
  %333 = insertelement <2 x float> poison, float %304, i64 0
  %334 = shufflevector <2 x float> %333, <2 x float> poison, <2 x i32> zeroinitializer
  %335 = fmul contract <2 x float> %334, %179
  %336 = fadd contract <2 x float> %332, %335
  %337 = fmul contract <2 x float> %306, %248
  %338 = fadd contract <2 x float> %91, %337
  %339 = fmul contract <2 x float> %310, %251
  %340 = fadd contract <2 x float> %338, %339
  %341 = fmul contract <2 x float> %314, %254
  %342 = fadd contract <2 x float> %340, %341
  %343 = fmul contract <2 x float> %318, %257
  %344 = fadd contract <2 x float> %342, %343
  %345 = fmul contract <2 x float> %322, %260
  %346 = fadd contract <2 x float> %344, %345
  %347 = fmul contract <2 x float> %326, %263
  %348 = fadd contract <2 x float> %346, %347
  %349 = fmul contract <2 x float> %330, %266
  %350 = fadd contract <2 x float> %348, %349
  %351 = fmul contract <2 x float> %334, %269
  %352 = fadd contract <2 x float> %350, %351
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %353 = add nuw nsw i32 %83, 8
  %354 = icmp slt i32 %353, %3
  br i1 %354, label %82, label %355, !llvm.loop !10

355:                                              ; preds = %82, %4
  %356 = phi <2 x float> [ zeroinitializer, %4 ], [ %303, %82 ]
  %357 = phi <2 x float> [ zeroinitializer, %4 ], [ %247, %82 ]
  %358 = phi <2 x float> [ zeroinitializer, %4 ], [ %211, %82 ]
  %359 = phi <2 x float> [ zeroinitializer, %4 ], [ %285, %82 ]
  %360 = phi <2 x float> [ zeroinitializer, %4 ], [ %243, %82 ]
  %361 = phi <2 x float> [ zeroinitializer, %4 ], [ %301, %82 ]
  %362 = phi <2 x float> [ zeroinitializer, %4 ], [ %336, %82 ]
  %363 = phi <2 x float> [ zeroinitializer, %4 ], [ %352, %82 ]
  %364 = add nsw i32 %9, %11
  %365 = or disjoint i32 %7, %13
  %366 = mul nsw i32 %364, %3
  %367 = add i32 %365, %366
  %368 = sext i32 %367 to i64
  %369 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %368
  %370 = or disjoint i32 %365, 1
  store <2 x float> %358, ptr addrspace(1) %369, align 4, !tbaa !8
  %371 = or disjoint i32 %365, 2
  %372 = add i32 %371, %366
  %373 = sext i32 %372 to i64
  %374 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %373
  %375 = or disjoint i32 %365, 3
  store <2 x float> %359, ptr addrspace(1) %374, align 4, !tbaa !8
  %376 = or disjoint i32 %364, 1
  %377 = mul nsw i32 %376, %3
  %378 = add i32 %365, %377
  %379 = sext i32 %378 to i64
  %380 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %379
  %381 = extractelement <2 x float> %360, i64 0
  store float %381, ptr addrspace(1) %380, align 4, !tbaa !8
  %382 = add i32 %370, %377
  %383 = sext i32 %382 to i64
  %384 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %383
  %385 = extractelement <2 x float> %360, i64 1
  store float %385, ptr addrspace(1) %384, align 4, !tbaa !8
  %386 = add i32 %371, %377
  %387 = sext i32 %386 to i64
  %388 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %387
  %389 = extractelement <2 x float> %361, i64 0
  store float %389, ptr addrspace(1) %388, align 4, !tbaa !8
  %390 = add i32 %375, %377
  %391 = sext i32 %390 to i64
  %392 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %391
  %393 = extractelement <2 x float> %361, i64 1
  store float %393, ptr addrspace(1) %392, align 4, !tbaa !8
  %394 = or disjoint i32 %364, 2
  %395 = mul nsw i32 %394, %3
  %396 = add i32 %365, %395
  %397 = sext i32 %396 to i64
  %398 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %397
  store <2 x float> %357, ptr addrspace(1) %398, align 4, !tbaa !8
  %399 = add i32 %371, %395
  %400 = sext i32 %399 to i64
  %401 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %400
  store <2 x float> %356, ptr addrspace(1) %401, align 4, !tbaa !8
  %402 = or disjoint i32 %364, 3
  %403 = mul nsw i32 %402, %3
  %404 = add i32 %365, %403
  %405 = sext i32 %404 to i64
  %406 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %405
  %407 = extractelement <2 x float> %362, i64 0
  store float %407, ptr addrspace(1) %406, align 4, !tbaa !8
  %408 = add i32 %370, %403
  %409 = sext i32 %408 to i64
  %410 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %409
  %411 = extractelement <2 x float> %362, i64 1
  store float %411, ptr addrspace(1) %410, align 4, !tbaa !8
  %412 = add i32 %371, %403
  %413 = sext i32 %412 to i64
  %414 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %413
  %415 = extractelement <2 x float> %363, i64 0
  store float %415, ptr addrspace(1) %414, align 4, !tbaa !8
  %416 = add i32 %375, %403
  %417 = sext i32 %416 to i64
  %418 = getelementptr inbounds float, ptr addrspace(1) %2, i64 %417
  %419 = extractelement <2 x float> %363, i64 1
  store float %419, ptr addrspace(1) %418, align 4, !tbaa !8
  ret void
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.y() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent mustprogress nocallback nofree nounwind willreturn }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"amdhsa_code_object_version", i32 600}
!1 = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
!2 = !{i32 1, !"wchar_size", i32 4}
!3 = !{i32 8, !"PIC Level", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C++ TBAA"}
!8 = !{!9, !9, i64 0}
!9 = !{!"float", !6, i64 0}
!10 = distinct !{!10, !11}
!11 = !{!"llvm.loop.mustprogress"}
