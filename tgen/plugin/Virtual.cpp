// `tram-virtual`: draws the consequences of having all the classes of a C++ program.
//
// clang marks each slot of a virtual table with the types through which it can be called, and each call with one type.
// From those LLVM drops the functions that no call can reach, and calls directly where only one can be meant.
#include "Tram.h"
#include "llvm/Analysis/TypeMetadataUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/WholeProgramDevirt.h"

namespace tram {
namespace {

SmallVector<CallInst *> callsOf(Module &M, Intrinsic::ID Which) {
  SmallVector<CallInst *> Calls;
  if (Function *F = Intrinsic::getDeclarationIfExists(&M, Which))
    for (User *Call : F->users())
      Calls.push_back(cast<CallInst>(Call));
  return Calls;
}

/// A call through a pointer to a member is marked with the pointer's exact type, which the function need not have: it
/// may add `noexcept`, or return a derived class. So such a call is said to reach each slot with the same signature.
void widenMemberPointers(Module &M) {
  SetVector<std::pair<Metadata *, FunctionType *>> Calls;
  for (CallInst *Load : callsOf(M, Intrinsic::type_checked_load))
    // Only there does the callee come from a choice, between a slot and a plain function.
    for (User *Part : Load->users())
      for (User *Choice : Part->users())
        if (isa<PHINode>(Choice))
          for (User *Next : Choice->users())
            if (auto *Call = dyn_cast<CallBase>(Next))
              Calls.insert({cast<MetadataAsValue>(Load->getArgOperand(2))->getMetadata(), Call->getFunctionType()});
  for (GlobalVariable &Table : M.globals()) {
    SmallVector<MDNode *> Marks;
    Table.getMetadata(LLVMContext::MD_type, Marks);
    SetVector<uint64_t> Slots;
    for (MDNode *Mark : Marks)
      Slots.insert(mdconst::extract<ConstantInt>(Mark->getOperand(0))->getZExtValue());
    for (uint64_t Slot : Slots)
      if (Function *F = Table.hasInitializer() ? getFunctionAtVTableOffset(&Table, Slot, M).first : nullptr)
        for (auto [Type, Signature] : Calls)
          if (F->getFunctionType() == Signature)
            Table.addTypeMetadata(Slot, Type);
  }
}

/// Makes plain loads of the marked ones. Left on the tables, the marks would then say that nothing is called.
void dropMarks(Module &M) {
  for (CallInst *Load : callsOf(M, Intrinsic::type_checked_load)) {
    IRBuilder<> Build(Load);
    Value *Slot = Build.CreateLoad(Build.getPtrTy(), Build.CreatePtrAdd(Load->getArgOperand(0), Load->getArgOperand(1)));
    Value *Pair = Build.CreateInsertValue(PoisonValue::get(Load->getType()), Slot, 0);
    Load->replaceAllUsesWith(Build.CreateInsertValue(Pair, Build.getTrue(), 1));
    Load->eraseFromParent();
  }
  for (Intrinsic::ID Which : {Intrinsic::type_test, Intrinsic::public_type_test})
    for (CallInst *Test : callsOf(M, Which)) {
      Test->replaceAllUsesWith(ConstantInt::getTrue(M.getContext()));
      Test->eraseFromParent();
    }
  for (GlobalVariable &Table : M.globals()) {
    Table.eraseMetadata(LLVMContext::MD_type);
    Table.eraseMetadata(LLVMContext::MD_vcall_visibility);
  }
}

bool isMadeInteger(const Value *Address) {
  return any_of(Address->users(), [](const User *Next) {
    return isa<PtrToIntOperator>(Next) || (isa<GlobalAlias>(Next) && isMadeInteger(Next));
  });
}

} // namespace

PreservedAnalyses resolveVirtualCalls(Module &M, ModuleAnalysisManager &Analyses) {
  if (!M.getModuleFlag("Virtual Function Elim"))
    return PreservedAnalyses::all();
  // An odd pointer to a member means a virtual function, so clang aligns all the others. Few are ever pointed to.
  for (Function &F : M)
    if (F.getAlign() == Align(2) && !isMadeInteger(&F))
      F.setAlignment(MaybeAlign());
  widenMemberPointers(M);
  ModulePassManager Passes;
  Passes.addPass(GlobalDCEPass(/*InLTOPostLink=*/true));
  Passes.addPass(WholeProgramDevirtPass(nullptr, nullptr));
  Passes.run(M, Analyses);
  dropMarks(M);
  return PreservedAnalyses::none();
}

} // namespace tram
