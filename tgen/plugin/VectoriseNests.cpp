// Vectorises a nest along its outer loop, as a product of matrices or a filter down the columns needs.
//
// Neighbouring iterations run in the lanes, and share one flow of control. The scalar instructions stay, and compute
// the first lane, from which the addresses come. Those that are then unused are removed later.
#include "Vectorise.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace tram {
namespace {

using Values = SmallPtrSet<Value *, 32>;

/// What differs between two iterations of the loop, at the same point of them.
Values varyingIn(Loop &L) {
  Values Varying;
  SmallVector<Value *> Pending(make_pointer_range(L.getHeader()->phis()));
  while (!Pending.empty())
    if (Value *V = Pending.pop_back_val(); Varying.insert(V).second && L.contains(cast<Instruction>(V)))
      append_range(Pending, V->users());
  return Varying;
}

bool isOuterInduction(Value *V, const Loop &L) { return isa<PHINode>(V) && cast<PHINode>(V)->getParent() == L.getHeader(); }

bool takesScalar(const Use &Operand) {
  auto *Call = dyn_cast<IntrinsicInst>(Operand.getUser());
  return Call && (Call->isCallee(&Operand) || isVectorIntrinsicWithScalarOpAtArg(Call->getIntrinsicID(), Operand.getOperandNo(), nullptr));
}

const SCEVConstant *stepOf(PHINode &Induction, ScalarEvolution &SE) {
  return cast<SCEVConstant>(cast<SCEVAddRecExpr>(SE.getSCEV(&Induction))->getStepRecurrence(SE));
}

class Widener {
public:
  Widener(Loop &L, unsigned Lanes, ScalarEvolution &SE) : L(L), Lanes(Lanes), SE(SE), Varying(varyingIn(L)) {}

  /// The value in each lane, for use before an instruction.
  Value *lanesOf(Value *V, Instruction *Before) {
    if (!Varying.contains(V))
      return IRBuilder<>(Before).CreateVectorSplat(Lanes, V);
    if (!Wide.contains(V)) {
      Value *New = widen(*cast<Instruction>(V));
      Wide[V] = New;
    }
    return Wide[V];
  }

private:
  Value *widen(Instruction &I) {
    auto *Vector = FixedVectorType::get(I.getType(), Lanes);
    IRBuilder<> Build(&I);
    if (isOuterInduction(&I, L)) {
      Build.SetInsertPoint(L.getHeader()->getFirstInsertionPt());
      Value *Steps = Build.CreateVectorSplat(Lanes, stepOf(cast<PHINode>(I), SE)->getValue());
      return Build.CreateAdd(Build.CreateVectorSplat(Lanes, &I), Build.CreateMul(Build.CreateStepVector(Vector), Steps));
    }
    if (auto *Phi = dyn_cast<PHINode>(&I)) {
      PHINode *New = Build.CreatePHI(Vector, Phi->getNumIncomingValues());
      Wide[Phi] = New;
      for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks())) {
        int Earlier = New->getBasicBlockIndex(From);
        New->addIncoming(Earlier < 0 ? lanesOf(Incoming, From->getTerminator()) : New->getIncomingValue(Earlier), From);
      }
      return New;
    }
    if (auto *Load = dyn_cast<LoadInst>(&I)) {
      if (strideOf(I, L, SE) == 0)
        return Build.SetInsertPoint(I.getNextNode()), Build.CreateVectorSplat(Lanes, Load);
      return propagateMetadata(Build.CreateAlignedLoad(Vector, Load->getPointerOperand(), Load->getAlign()), Load);
    }
    SmallVector<Value *> Operands;
    for (Use &Operand : I.operands())
      Operands.push_back(takesScalar(Operand) ? Operand.get() : lanesOf(Operand, &I));
    // A cycle through a phi has come back here already.
    if (Wide.contains(&I))
      return Wide[&I];
    if (auto *Call = dyn_cast<IntrinsicInst>(&I))
      return Build.CreateIntrinsic(Vector, Call->getIntrinsicID(), ArrayRef(Operands).drop_back());
    Instruction *New = I.clone();
    New->mutateType(Vector);
    New->dropUnknownNonDebugMetadata();
    for (auto [Index, Operand] : enumerate(Operands))
      New->setOperand(Index, Operand);
    return Build.Insert(New);
  }

  Loop &L;
  unsigned Lanes;
  ScalarEvolution &SE;
  Values Varying;
  DenseMap<Value *, Value *> Wide;
};

} // namespace

bool runsInStep(Loop &L, ScalarEvolution &SE) {
  if (!all_of(L.getHeader()->phis(), [&](PHINode &Phi) { return isInduction(Phi, L, SE); }))
    return false;
  Values Varying = varyingIn(L), Seen;
  SmallVector<Value *> Needed;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      bool Leaves = any_of(I.users(), [&](User *U) { return !L.contains(cast<Instruction>(U)); });
      bool Diverges = I.isTerminator() && Block != L.getLoopLatch() && Varying.contains(&I);
      bool IsOpaque = !isa<LoadInst, StoreInst>(I) && (I.mayHaveSideEffects() || I.mayReadFromMemory() || isa<AllocaInst>(I));
      if (Leaves || Diverges || IsOpaque || (isa<StoreInst>(I) && strideOf(I, L, SE) != 1))
        return false;
      if (isa<StoreInst>(I))
        Needed.push_back(I.getOperand(0));
    }
  bool Stores = !Needed.empty();
  while (!Needed.empty()) {
    Value *V = Needed.pop_back_val();
    if (!Varying.contains(V) || !Seen.insert(V).second)
      continue;
    auto &I = *cast<Instruction>(V);
    if (!hasVectorForm(I) || any_of(I.operands(), [&](Use &U) { return takesScalar(U) && Varying.contains(U); }))
      return false;
    if (!isa<LoadInst>(I) && !isOuterInduction(V, L))
      append_range(Needed, I.operand_values());
  }
  return Stores;
}

bool areIterationsApart(Loop &L, const Analyses &Around) {
  ScalarEvolution &SE = Around.SE;
  auto Address = [&](Instruction *I) { return SE.getSCEV(getLoadStorePointerOperand(I)); };
  auto Anywhere = [](Instruction *I) { return MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(I)); };
  // Each iteration has its own element, or its own column of rows that are as long as the loop.
  auto IsPrivate = [&](Instruction *Store) {
    auto *Moving = cast<SCEVAddRecExpr>(Address(Store));
    auto *Start = dyn_cast<SCEVAddRecExpr>(Moving->getStart());
    auto *Row = dyn_cast<SCEVConstant>(Moving->getStepRecurrence(SE));
    uint64_t Span = SE.getSmallConstantMaxTripCount(&L) * Store->getDataLayout().getTypeAllocSize(getLoadStoreType(Store));
    return Moving->getLoop() == &L || (Start && Start->getLoop() == &L && Row && Span && Row->getAPInt().abs().uge(Span));
  };
  SmallVector<Instruction *> Accesses = accessesOf(L);
  return all_of(make_filter_range(Accesses, IsaPred<StoreInst>), [&](Instruction *Store) {
    auto IsApart = [&](Instruction *Other) {
      bool IsSame = Address(Other) == Address(Store) && getLoadStoreType(Other) == getLoadStoreType(Store);
      return IsSame || Around.Aliases.isNoAlias(Anywhere(Store), Anywhere(Other));
    };
    return IsPrivate(Store) && all_of(Accesses, IsApart);
  });
}

void widenNest(Loop &L, unsigned Lanes, ScalarEvolution &SE) {
  const SCEV *Last = SE.getBackedgeTakenCount(&L);
  const SCEV *Rounds = SE.getAddExpr(SE.getUDivExpr(Last, SE.getConstant(Last->getType(), Lanes)), SE.getOne(Last->getType()));
  Value *Count = SCEVExpander(SE, "nest").expandCodeFor(Rounds, Last->getType(), L.getLoopPreheader()->getTerminator());
  Widener Widen(L, Lanes, SE);
  for (Instruction *Access : accessesOf(L))
    if (auto *Store = dyn_cast<StoreInst>(Access)) {
      Value *Stored = Widen.lanesOf(Store->getValueOperand(), Store);
      propagateMetadata(IRBuilder<>(Store).CreateAlignedStore(Stored, Store->getPointerOperand(), Store->getAlign()), Store);
      Store->eraseFromParent();
    }
  SmallVector<std::pair<PHINode *, APInt>> Inductions;
  for (PHINode &Phi : L.getHeader()->phis())
    Inductions.emplace_back(&Phi, stepOf(Phi, SE)->getAPInt() * Lanes);
  IRBuilder<> Build(L.getLoopLatch()->getTerminator());
  for (auto &[Phi, Step] : Inductions) {
    Value *Next = Phi->getType()->isPointerTy() ? Build.CreatePtrAdd(Phi, Build.getInt(Step)) : Build.CreateAdd(Phi, Build.getInt(Step));
    Phi->setIncomingValueForBlock(L.getLoopLatch(), Next);
  }
  setCount(L, Count);
  SE.forgetAllLoops();
}

} // namespace tram
