// Keeps apart the iterations of a loop that repeats a custom instruction on its own result, as a CRC's does. Once such
// a loop is unrolled, LLVM would simplify each copy with what it knows of the last, and no pattern would match again.
//
// The carried value goes through an empty `asm`. That is right for any loop, so samples are enough to pick the loops.
#include "Table.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Passes/PassBuilder.h"

namespace tram::table {
namespace {

cl::list<std::string> Samples("tram-instruction", cl::desc("An instruction's count of inputs, and then the inputs and "
                                                           "the result of some runs, with commas"));

/// The cuts that are tried below one value, and the most leaves that one may have on the way to a smaller one.
constexpr unsigned MostCuts = 256, MostLeaves = 6;

using Leaves = SmallVector<Value *, MostLeaves>;

bool isArithmetic(const Value *V) { return isa<BinaryOperator, CmpInst, SelectInst, CastInst, IntrinsicInst>(V); }

/// Null if it has no constant value.
Constant *evaluate(Value *V, DenseMap<Value *, Constant *> &Known) {
  if (auto *Given = dyn_cast<Constant>(V))
    return Given;
  if (auto Found = Known.find(V); Found != Known.end())
    return Found->second;
  auto *I = cast<Instruction>(V);
  SmallVector<Constant *> Operands(map_range(I->operands(), [&](Value *It) { return evaluate(It, Known); }));
  return Known[V] = is_contained(Operands, nullptr) ? nullptr : ConstantFoldInstOperands(I, Operands, I->getDataLayout());
}

/// Whether the value agrees with the samples of some instruction, with the leaves as its inputs in any order.
bool isInstruction(Instruction &Root, Leaves Inputs) {
  if (!all_of(Inputs, [&](Value *Input) { return Input->getType() == Root.getType(); }))
    return false;
  sort(Inputs);
  for (StringRef Text : Samples) {
    SmallVector<uint32_t> Numbers;
    for (StringRef Number : split(Text, ','))
      Number.getAsInteger(10, Numbers.emplace_back());
    if (Numbers[0] != Inputs.size())
      continue;
    do {
      ArrayRef<uint32_t> Rest = ArrayRef(Numbers).drop_front();
      for (; Rest.size() > Inputs.size(); Rest = Rest.drop_front(Inputs.size() + 1)) {
        DenseMap<Value *, Constant *> Known;
        for (auto [Input, Number] : zip(Inputs, Rest))
          Known[Input] = ConstantInt::get(Root.getType(), Number);
        if (evaluate(&Root, Known) != ConstantInt::get(Root.getType(), Rest[Inputs.size()]))
          break;
      }
      if (Rest.empty())
        return true;
    } while (std::next_permutation(Inputs.begin(), Inputs.end()));
  }
  return false;
}

/// Tries the cuts of the loop's arithmetic below a value, the smallest first.
bool endsInstruction(Instruction &Root, const Loop &L) {
  std::vector<Leaves> Cuts{{&Root}};
  for (size_t Next = 0; Next < Cuts.size() && Cuts.size() < MostCuts; ++Next)
    for (Value *Opened : Leaves(Cuts[Next])) {
      if (!isArithmetic(Opened) || L.isLoopInvariant(Opened))
        continue;
      Leaves Cut(Cuts[Next]);
      erase(Cut, Opened);
      for (Value *Operand : cast<Instruction>(Opened)->operands())
        if (!isa<Constant>(Operand) && !is_contained(Cut, Operand))
          Cut.push_back(Operand);
      auto IsSame = [&](const Leaves &It) { return std::is_permutation(It.begin(), It.end(), Cut.begin(), Cut.end()); };
      if (Cut.size() > MostLeaves || any_of(Cuts, IsSame))
        continue;
      if (isInstruction(Root, Cut))
        return true;
      Cuts.push_back(Cut);
    }
  return false;
}

struct KeepApart : PassInfoMixin<KeepApart> {
  PreservedAnalyses run(Loop &L, LoopAnalysisManager &, LoopStandardAnalysisResults &Results, LPMUpdater &) {
    bool HasChanged = false;
    if (!L.isInnermost() || !Results.SE.getSmallConstantTripCount(&L))
      return PreservedAnalyses::all();
    for (PHINode &Carried : L.getHeader()->phis()) {
      Type *Word = Carried.getType();
      if (!Word->isIntegerTy(32) || isa<SCEVAddRecExpr>(Results.SE.getSCEV(&Carried)))
        continue;
      SetVector<Instruction *> Dependent;
      Dependent.insert(&Carried);
      for (size_t Next = 0; Next < Dependent.size(); ++Next)
        for (User *Reader : Dependent[Next]->users())
          if (isArithmetic(Reader) && L.contains(cast<Instruction>(Reader)))
            Dependent.insert(cast<Instruction>(Reader));
      auto IsFedBack = [&](Value *Next) { return Dependent.contains(dyn_cast<Instruction>(Next)); };
      if (none_of(Carried.incoming_values(), IsFedBack) ||
          none_of(Dependent, [&](Instruction *I) { return I->getType() == Word && endsInstruction(*I, L); }))
        continue;
      Results.SE.forgetLoop(&L);
      IRBuilder<> Build(L.getHeader(), L.getHeader()->getFirstInsertionPt());
      CallInst *Hidden = Build.CreateCall(InlineAsm::get(FunctionType::get(Word, Word, false), "", "=r,0", false), &Carried);
      Hidden->setDoesNotAccessMemory();
      Hidden->setDoesNotThrow();
      Hidden->addFnAttr(Attribute::WillReturn);
      Carried.replaceUsesWithIf(Hidden, [&](Use &U) { return U.getUser() != Hidden; });
      HasChanged = true;
    }
    return HasChanged ? getLoopPassPreservedAnalyses() : PreservedAnalyses::all();
  }
};

} // namespace

void registerIterationPass(PassBuilder &Builder) {
  if (!Samples.empty())
    Builder.registerLateLoopOptimizationsEPCallback(
        [](LoopPassManager &Passes, OptimizationLevel) { Passes.addPass(KeepApart()); });
}

} // namespace tram::table
