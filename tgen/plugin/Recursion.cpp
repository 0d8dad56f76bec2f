// Inlines a small function into itself, which LLVM's inliner never does. A frame, a saved return address and two sets of
// delay slots then serve several levels of the recursion.
#include "Tram.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace tram {
namespace {

cl::opt<unsigned> LargestResult("tram-inline-recursion", cl::desc("Size up to which a function is inlined into itself"));

/// Further levels save ever less.
constexpr unsigned MostLevels = 2;

bool mayInlineItself(Function &F) {
  // Locals of levels that never run would still take stack.
  return !F.isDeclaration() && !F.hasOptSize() && !F.hasFnAttribute(Attribute::NoInline) && !F.isVarArg() &&
         !F.callsFunctionThatReturnsTwice() && none_of(instructions(F), [](Instruction &I) {
           auto *Call = dyn_cast<CallBase>(&I);
           return isa<AllocaInst>(I) || (Call && (Call->cannotDuplicate() || Call->hasByValArgument() ||
                                                  Call->getIntrinsicID() == Intrinsic::returnaddress));
         });
}

SmallVector<CallBase *> callsOfItself(Function &F) {
  SmallVector<CallBase *> Calls;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction() == &F && !Call->isNoInline())
      Calls.push_back(Call);
  return Calls;
}

} // namespace

bool inlineRecursion(Module &M) {
  bool Changed = false;
  for (Function *F : SmallVector<Function *>(make_pointer_range(M))) {
    if (LargestResult == 0 || callsOfItself(*F).empty() || !mayInlineItself(*F))
      continue;
    ValueToValueMapTy Copies;
    Function *Original = CloneFunction(F, Copies);
    for (unsigned Level = 0; Level < MostLevels; ++Level) {
      SmallVector<CallBase *> Calls = callsOfItself(*F);
      if (F->getInstructionCount() + Calls.size() * Original->getInstructionCount() > LargestResult)
        break;
      for (CallBase *Call : Calls) {
        InlineFunctionInfo Info;
        Call->setCalledFunction(Original);
        if (!InlineFunction(*Call, Info).isSuccess())
          Call->setCalledFunction(F);
      }
    }
    Original->eraseFromParent();
    Changed = true;
  }
  return Changed;
}

} // namespace tram
