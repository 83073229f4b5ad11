; ModuleID = 'kernels.hip'
source_filename = "kernels.hip"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@_ZZ7softmaxE7partial = internal unnamed_addr addrspace(3) global [256 x float] undef, align 16

; Function Attrs: convergent mustprogress nofree norecurse nounwind
define protected amdgpu_kernel void @softmax(ptr addrspace(1) noalias noundef readonly captures(none) %0, ptr addrspace(1) noalias noundef writeonly captures(none) %1, i32 noundef %2) local_unnamed_addr #0 {
  %4 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %5 = mul i32 %2, %4
  %6 = zext i32 %5 to i64
  %7 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %6
  %8 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %6
  %9 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %10 = icmp slt i32 %9, %2
  br i1 %10, label %11, label %55

11:                                               ; preds = %3
  %12 = xor i32 %9, -1
  %13 = add i32 %2, %12
  %14 = lshr i32 %13, 8
  %15 = add nuw nsw i32 %14, 1
  %16 = icmp ult i32 %13, 768
  br i1 %16, label %52, label %17

17:                                               ; preds = %11
  %18 = and i32 %15, 33554430
  %19 = insertelement <2 x i32> poison, i32 %9, i64 0
  %20 = shufflevector <2 x i32> %19, <2 x i32> poison, <2 x i32> zeroinitializer
  %21 = add nuw nsw <2 x i32> %20, <i32 0, i32 256>
  br label %22

22:                                               ; preds = %22, %17
  %23 = phi i32 [ 0, %17 ], [ %37, %22 ]
  %24 = phi <2 x i32> [ %21, %17 ], [ %43, %22 ]
  %25 = phi <2 x float> [ splat (float 0xFFF0000000000000), %17 ], [ %36, %22 ]
  %26 = zext nneg <2 x i32> %24 to <2 x i64>
  %27 = extractelement <2 x i64> %26, i64 0
  %28 = extractelement <2 x i64> %26, i64 1
  %29 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %27
  %30 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %28
  %31 = load float, ptr addrspace(1) %29, align 4, !tbaa !8
  %32 = load float, ptr addrspace(1) %30, align 4, !tbaa !8
  %33 = insertelement <2 x float> poison, float %31, i64 0
  %34 = insertelement <2 x float> %33, float %32, i64 1
  %35 = freeze <2 x float> %34
  %36 = tail call contract <2 x float> @llvm.maxnum.v2f32(<2 x float> %25, <2 x float> %35)
  %37 = add nuw i32 %23, 2
  %38 = fcmp uno <2 x float> %35, zeroinitializer
  %39 = bitcast <2 x i1> %38 to i2
  %40 = icmp ne i2 %39, 0
  %41 = icmp eq i32 %37, %18
  %42 = or i1 %40, %41
  %43 = add nuw nsw <2 x i32> %24, splat (i32 512)
  br i1 %42, label %44, label %22, !llvm.loop !10

44:                                               ; preds = %22
  %45 = select i1 %40, <2 x float> %25, <2 x float> %36
  %46 = select i1 %40, i32 %23, i32 %18
  %47 = tail call contract float @llvm.vector.reduce.fmax.v2f32(<2 x float> %45)
  %48 = shl i32 %46, 8
  %49 = add i32 %9, %48
  %50 = icmp ne i32 %15, %18
  %51 = or i1 %50, %40
  br i1 %51, label %52, label %55

52:                                               ; preds = %11, %44
  %53 = phi i32 [ %9, %11 ], [ %49, %44 ]
  %54 = phi float [ 0xFFF0000000000000, %11 ], [ %47, %44 ]
  br label %115

55:                                               ; preds = %115, %44, %3
  %56 = phi float [ 0xFFF0000000000000, %3 ], [ %47, %44 ], [ %121, %115 ]
  %57 = getelementptr inbounds nuw float, ptr addrspace(3) @_ZZ7softmaxE7partial, i32 %9
  store float %56, ptr addrspace(3) %57, align 4, !tbaa !8
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %58 = icmp samesign ult i32 %9, 128
  br i1 %58, label %59, label %64

59:                                               ; preds = %55
  %60 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 512
  %61 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %62 = load float, ptr addrspace(3) %60, align 4, !tbaa !8
  %63 = tail call contract noundef float @llvm.maxnum.f32(float %61, float %62)
  store float %63, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %64

64:                                               ; preds = %59, %55
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %65 = icmp samesign ult i32 %9, 64
  br i1 %65, label %66, label %71

66:                                               ; preds = %64
  %67 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 256
  %68 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %69 = load float, ptr addrspace(3) %67, align 4, !tbaa !8
  %70 = tail call contract noundef float @llvm.maxnum.f32(float %68, float %69)
  store float %70, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %71

71:                                               ; preds = %66, %64
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %72 = icmp samesign ult i32 %9, 32
  br i1 %72, label %73, label %78

73:                                               ; preds = %71
  %74 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 128
  %75 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %76 = load float, ptr addrspace(3) %74, align 4, !tbaa !8
  %77 = tail call contract noundef float @llvm.maxnum.f32(float %75, float %76)
  store float %77, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %78

78:                                               ; preds = %73, %71
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %79 = icmp samesign ult i32 %9, 16
  br i1 %79, label %80, label %85

80:                                               ; preds = %78
  %81 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 64
  %82 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %83 = load float, ptr addrspace(3) %81, align 4, !tbaa !8
  %84 = tail call contract noundef float @llvm.maxnum.f32(float %82, float %83)
  store float %84, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %85

85:                                               ; preds = %80, %78
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %86 = icmp samesign ult i32 %9, 8
  br i1 %86, label %87, label %92

87:                                               ; preds = %85
  %88 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 32
  %89 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %90 = load float, ptr addrspace(3) %88, align 4, !tbaa !8
  %91 = tail call contract noundef float @llvm.maxnum.f32(float %89, float %90)
  store float %91, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %92

92:                                               ; preds = %87, %85
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %93 = icmp samesign ult i32 %9, 4
  br i1 %93, label %94, label %99

94:                                               ; preds = %92
  %95 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 16
  %96 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %97 = load float, ptr addrspace(3) %95, align 4, !tbaa !8
  %98 = tail call contract noundef float @llvm.maxnum.f32(float %96, float %97)
  store float %98, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %99

99:                                               ; preds = %94, %92
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %100 = icmp samesign ult i32 %9, 2
  br i1 %100, label %101, label %106

101:                                              ; preds = %99
  %102 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 8
  %103 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %104 = load float, ptr addrspace(3) %102, align 4, !tbaa !8
  %105 = tail call contract noundef float @llvm.maxnum.f32(float %103, float %104)
  store float %105, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %106

106:                                              ; preds = %101, %99
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %107 = icmp eq i32 %9, 0
  br i1 %107, label %108, label %113

108:                                              ; preds = %106
  %109 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 4
  %110 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %111 = load float, ptr addrspace(3) %109, align 4, !tbaa !8
  %112 = tail call contract noundef float @llvm.maxnum.f32(float %110, float %111)
  store float %112, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %113

113:                                              ; preds = %106, %108
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %114 = load float, ptr addrspace(3) @_ZZ7softmaxE7partial, align 16, !tbaa !8
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %10, label %218, label %124

115:                                              ; preds = %52, %115
  %116 = phi i32 [ %122, %115 ], [ %53, %52 ]
  %117 = phi float [ %121, %115 ], [ %54, %52 ]
  %118 = zext nneg i32 %116 to i64
  %119 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %118
  %120 = load float, ptr addrspace(1) %119, align 4, !tbaa !8
  %121 = tail call contract float @llvm.maxnum.f32(float %117, float %120)
  %122 = add nuw nsw i32 %116, 256
  %123 = icmp slt i32 %122, %2
  br i1 %123, label %115, label %55, !llvm.loop !13

124:                                              ; preds = %218, %113
  %125 = phi float [ 0.000000e+00, %113 ], [ %226, %218 ]
  store float %125, ptr addrspace(3) %57, align 4, !tbaa !8
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %58, label %126, label %131

126:                                              ; preds = %124
  %127 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 512
  %128 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %129 = load float, ptr addrspace(3) %127, align 4, !tbaa !8
  %130 = fadd contract float %128, %129
  store float %130, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %131

131:                                              ; preds = %126, %124
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %65, label %132, label %137

132:                                              ; preds = %131
  %133 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 256
  %134 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %135 = load float, ptr addrspace(3) %133, align 4, !tbaa !8
  %136 = fadd contract float %134, %135
  store float %136, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %137

137:                                              ; preds = %132, %131
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %72, label %138, label %143

138:                                              ; preds = %137
  %139 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 128
  %140 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %141 = load float, ptr addrspace(3) %139, align 4, !tbaa !8
  %142 = fadd contract float %140, %141
  store float %142, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %143

143:                                              ; preds = %138, %137
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %79, label %144, label %149

144:                                              ; preds = %143
  %145 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 64
  %146 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %147 = load float, ptr addrspace(3) %145, align 4, !tbaa !8
  %148 = fadd contract float %146, %147
  store float %148, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %149

149:                                              ; preds = %144, %143
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %86, label %150, label %155

150:                                              ; preds = %149
  %151 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 32
  %152 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %153 = load float, ptr addrspace(3) %151, align 4, !tbaa !8
  %154 = fadd contract float %152, %153
  store float %154, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %155

155:                                              ; preds = %150, %149
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %93, label %156, label %161

156:                                              ; preds = %155
  %157 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 16
  %158 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %159 = load float, ptr addrspace(3) %157, align 4, !tbaa !8
  %160 = fadd contract float %158, %159
  store float %160, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %161

161:                                              ; preds = %156, %155
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %100, label %162, label %167

162:                                              ; preds = %161
  %163 = getelementptr inbounds nuw i8, ptr addrspace(3) %57, i32 8
  %164 = load float, ptr addrspace(3) %57, align 4, !tbaa !8
  %165 = load float, ptr addrspace(3) %163, align 4, !tbaa !8
  %166 = fadd contract float %164, %165
  store float %166, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %167

167:                                              ; preds = %162, %161
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %107, label %168, label %173

168:                                              ; preds = %167
  %169 = load <2 x float>, ptr addrspace(3) %57, align 4, !tbaa !8
  %170 = shufflevector <2 x float> %169, <2 x float> poison, <2 x i32> <i32 1, i32 poison>
  %171 = fadd contract <2 x float> %169, %170
  %172 = extractelement <2 x float> %171, i64 0
  store float %172, ptr addrspace(3) %57, align 4, !tbaa !8
  br label %173

173:                                              ; preds = %167, %168
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %174 = load float, ptr addrspace(3) @_ZZ7softmaxE7partial, align 16, !tbaa !8
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  br i1 %10, label %175, label %229

175:                                              ; preds = %173
  %176 = xor i32 %9, -1
  %177 = add i32 %2, %176
  %178 = lshr i32 %177, 8
  %179 = add nuw nsw i32 %178, 1
  %180 = icmp eq i32 %178, 0
  br i1 %180, label %216, label %181

181:                                              ; preds = %175
  %182 = and i32 %179, 33554430
  %183 = shl i32 %182, 8
  %184 = add i32 %9, %183
  %185 = insertelement <2 x float> poison, float %114, i64 0
  %186 = shufflevector <2 x float> %185, <2 x float> poison, <2 x i32> zeroinitializer
  %187 = insertelement <2 x float> poison, float %174, i64 0
  %188 = shufflevector <2 x float> %187, <2 x float> poison, <2 x i32> zeroinitializer
  %189 = insertelement <2 x i32> poison, i32 %9, i64 0
  %190 = shufflevector <2 x i32> %189, <2 x i32> poison, <2 x i32> zeroinitializer
  %191 = add nuw nsw <2 x i32> %190, <i32 0, i32 256>
  br label %192

192:                                              ; preds = %192, %181
  %193 = phi i32 [ 0, %181 ], [ %211, %192 ]
  %194 = phi <2 x i32> [ %191, %181 ], [ %212, %192 ]
  %195 = zext nneg <2 x i32> %194 to <2 x i64>
  %196 = extractelement <2 x i64> %195, i64 0
  %197 = extractelement <2 x i64> %195, i64 1
  %198 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %196
  %199 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %197
  %200 = load float, ptr addrspace(1) %198, align 4, !tbaa !8
  %201 = load float, ptr addrspace(1) %199, align 4, !tbaa !8
  %202 = insertelement <2 x float> poison, float %200, i64 0
  %203 = insertelement <2 x float> %202, float %201, i64 1
  %204 = fsub contract <2 x float> %203, %186
  %205 = tail call contract <2 x float> @llvm.exp.v2f32(<2 x float> %204)
  %206 = fdiv contract <2 x float> %205, %188
  %207 = extractelement <2 x float> %206, i64 0
  %208 = extractelement <2 x float> %206, i64 1
  %209 = getelementptr inbounds nuw float, ptr addrspace(1) %8, i64 %196
  %210 = getelementptr inbounds nuw float, ptr addrspace(1) %8, i64 %197
  store float %207, ptr addrspace(1) %209, align 4, !tbaa !8
  store float %208, ptr addrspace(1) %210, align 4, !tbaa !8
  %211 = add nuw i32 %193, 2
  %212 = add nuw nsw <2 x i32> %194, splat (i32 512)
  %213 = icmp eq i32 %211, %182
  br i1 %213, label %214, label %192, !llvm.loop !15

214:                                              ; preds = %192
  %215 = icmp eq i32 %179, %182
  br i1 %215, label %229, label %216

216:                                              ; preds = %175, %214
  %217 = phi i32 [ %9, %175 ], [ %184, %214 ]
  br label %230

218:                                              ; preds = %113, %218
  %219 = phi i32 [ %227, %218 ], [ %9, %113 ]
  %220 = phi float [ %226, %218 ], [ 0.000000e+00, %113 ]
  %221 = zext nneg i32 %219 to i64
  %222 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %221
  %223 = load float, ptr addrspace(1) %222, align 4, !tbaa !8
  %224 = fsub contract float %223, %114
  %225 = tail call contract float @llvm.exp.f32(float %224)
  %226 = fadd contract float %220, %225
  %227 = add nuw nsw i32 %219, 256
  %228 = icmp slt i32 %227, %2
  br i1 %228, label %218, label %124, !llvm.loop !16

229:                                              ; preds = %230, %214, %173
  ret void

230:                                              ; preds = %216, %230
  %231 = phi i32 [ %239, %230 ], [ %217, %216 ]
  %232 = zext nneg i32 %231 to i64
  %233 = getelementptr inbounds nuw float, ptr addrspace(1) %7, i64 %232
  %234 = load float, ptr addrspace(1) %233, align 4, !tbaa !8
  %235 = fsub contract float %234, %114
  %236 = tail call contract float @llvm.exp.f32(float %235)
  %237 = fdiv contract float %236, %174
  %238 = getelementptr inbounds nuw float, ptr addrspace(1) %8, i64 %232
  store float %237, ptr addrspace(1) %238, align 4, !tbaa !8
  %239 = add nuw nsw i32 %231, 256
  %240 = icmp slt i32 %239, %2
  br i1 %240, label %230, label %229, !llvm.loop !17
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.maxnum.f32(float, float) #2

; Function Attrs: mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.exp.f32(float) #2

; Function Attrs: convergent mustprogress nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #3

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <2 x float> @llvm.maxnum.v2f32(<2 x float>, <2 x float>) #4

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.vector.reduce.fmax.v2f32(<2 x float>) #5

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <2 x float> @llvm.exp.v2f32(<2 x float>) #4

attributes #0 = { convergent mustprogress nofree norecurse nounwind "amdgpu-agpr-alloc"="0" "amdgpu-flat-work-group-size"="1,256" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { mustprogress nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { convergent mustprogress nocallback nofree nounwind willreturn }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }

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
!10 = distinct !{!10, !11, !12}
!11 = !{!"llvm.loop.mustprogress"}
!12 = !{!"llvm.loop.isvectorized", i32 1}
!13 = distinct !{!13, !11, !14, !12}
!14 = !{!"llvm.loop.unroll.runtime.disable"}
!15 = distinct !{!15, !11, !12}
!16 = distinct !{!16, !11}
!17 = distinct !{!17, !11, !14, !12}
