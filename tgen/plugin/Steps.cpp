// Keeps the steps of a chain of shifts and logic apart, so that an operation which does one step is found in each.
//
// Given `x = step(x)` several times over, the optimiser takes a later step's bits straight from the first `x` wherever
// it can. That saves a plain machine little, and leaves nothing that looks like the step. So where a value fans out into
// shifts and logic, those read it through an empty `asm`, which costs nothing and which the optimiser cannot see through.
#include "Tram.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace tram {
namespace {

cl::opt<bool> KeepsSteps("tram-keep-steps", cl::desc("Keep the optimiser from merging steps of shifts and logic"));

bool isShift(const User *U) { return isa<Instruction>(U) && cast<Instruction>(U)->isShift(); }

bool isPartOfStep(const Use &U) {
  auto *Reader = dyn_cast<Instruction>(U.getUser());
  return Reader && (Reader->isBitwiseLogicOp() || (Reader->isShift() && U.getOperandNo() == 0));
}

/// A mask that is shifted until a test ends its loop must stay in sight, or the loop would have no known count.
bool mayBeCounter(const Value &V) {
  auto *Phi = dyn_cast<PHINode>(&V);
  return Phi && any_of(Phi->incoming_values(), IsaPred<Constant>) && any_of(Phi->users(), IsaPred<ICmpInst>);
}

bool startsStep(const Value &V) {
  auto IsShifted = [](const Use &U) { return isPartOfStep(U) && isShift(U.getUser()); };
  return V.getType()->isIntegerTy(32) && count_if(V.uses(), isPartOfStep) > 1 && any_of(V.uses(), IsShifted) &&
         !mayBeCounter(V);
}

void hide(Value &V, BasicBlock::iterator Place) {
  auto *Identity = InlineAsm::get(FunctionType::get(V.getType(), V.getType(), false), "", "=r,0", false);
  CallInst *Hidden = IRBuilder<>(Place->getParent(), Place).CreateCall(Identity, &V);
  Hidden->setDoesNotThrow();
  Hidden->setDoesNotAccessMemory();
  Hidden->addFnAttr(Attribute::WillReturn);
  V.replaceUsesWithIf(Hidden, isPartOfStep);
}

} // namespace

bool keepSteps(Module &M) {
  for (Function &F : M) {
    if (!KeepsSteps || F.isDeclaration())
      continue;
    for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F))))
      if (auto Place = startsStep(*I) && !I->isTerminator() ? I->getInsertionPointAfterDef() : std::nullopt)
        hide(*I, *Place);
    for (Argument &Parameter : F.args())
      if (startsStep(Parameter))
        hide(Parameter, F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  }
  return KeepsSteps;
}

} // namespace tram
