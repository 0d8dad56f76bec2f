// Drops the records whose values a pass has changed.
//
// Where only some bits of a result are read, LLVM may rewrite the instruction in place, as `x + 0x10001` to `x + 1`. A
// record then describes the new computation as if it were the source's. So the integer code is copied before such a
// pass, and afterwards each record that it has touched is computed both ways, on samples of what that code reads.
#include "Debug.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Support/KnownBits.h"
#include <deque>
#include <random>

namespace tram {
namespace {

constexpr StringLiteral RewritingPasses[] = {"InstCombinePass", "AggressiveInstCombinePass", "BDCEPass", "ReassociatePass"};
constexpr StringLiteral UnrollingPasses[] = {"LoopFullUnrollPass", "LoopUnrollPass"};

/// What lies further from a record is taken for an input. That can drop a right value, but keeps no wrong one.
constexpr unsigned Deepest = 64;

/// A value in each trial, or null where it has none.
constexpr unsigned Trials = 32;
using Samples = std::array<Constant *, Trials>;

bool isInteger(const Value *V) { return V->getType()->isIntegerTy(); }

/// The instruction, if it computes an integer from integers alone.
Instruction *asComputation(Value *V) {
  auto *I = dyn_cast_or_null<Instruction>(V);
  if (auto *Call = dyn_cast_or_null<IntrinsicInst>(I))
    return isInteger(I) && all_of(Call->args(), isInteger) && canConstantFoldCallTo(Call, Call->getCalledFunction()) ? I : nullptr;
  bool IsPlain = I && isa<BinaryOperator, CastInst, ICmpInst, SelectInst, FreezeInst>(I);
  return IsPlain && isInteger(I) && all_of(I->operand_values(), isInteger) ? I : nullptr;
}

User::op_range inputsOf(Instruction &I) { return isa<CallInst>(I) ? cast<CallInst>(I).args() : I.operands(); }

/// The one value that a few phis pass among themselves, or else the value itself. The pass may replace them by it.
Value *throughPhis(Value *V) {
  SmallSetVector<Value *, 8> Web;
  Web.insert(V);
  Value *Sole = nullptr;
  for (size_t Next = 0; Next < Web.size(); ++Next)
    if (auto *Phi = dyn_cast<PHINode>(Web[Next]); Phi && Web.size() <= Deepest)
      Web.insert_range(Phi->incoming_values());
    else if (std::exchange(Sole, Web[Next]))
      return V;
  return Sole && !isa<PHINode>(Sole) ? Sole : V;
}

/// What `translate` makes of an expression, for one trial.
ConstantInt *apply(const DIExpression &Expression, ArrayRef<Constant *> Operands, const DataLayout &Layout) {
  using namespace dwarf;
  static const std::pair<uint64_t, unsigned> Operators[] = {
      {DW_OP_plus, Instruction::Add}, {DW_OP_minus, Instruction::Sub}, {DW_OP_mul, Instruction::Mul},
      {DW_OP_div, Instruction::SDiv}, {DW_OP_mod, Instruction::SRem},  {DW_OP_and, Instruction::And},
      {DW_OP_or, Instruction::Or},    {DW_OP_xor, Instruction::Xor},   {DW_OP_shl, Instruction::Shl},
      {DW_OP_shr, Instruction::LShr}, {DW_OP_shra, Instruction::AShr}, {DW_OP_eq, CmpInst::ICMP_EQ},
      {DW_OP_ne, CmpInst::ICMP_NE}};
  LLVMContext &Context = Expression.getContext();
  // With each, whether it is a constant of the expression, which has the width of what it meets.
  SmallVector<std::pair<Constant *, bool>, 4> Stack;
  if (none_of(Expression.expr_ops(), [](auto Step) { return Step.getOp() == DW_OP_LLVM_arg; }))
    Stack.push_back({Operands[0], false});
  for (auto Step : Expression.expr_ops()) {
    uint64_t Code = Step.getOp(), Argument = Step.getNumArgs() ? Step.getArg(0) : 0;
    if (Code == DW_OP_constu || Code == DW_OP_consts || Code == DW_OP_plus_uconst)
      Stack.push_back({ConstantInt::get(Type::getInt64Ty(Context), Argument), true});
    auto *Operator = find_if(Operators, [&](auto &Row) { return Row.first == (Code == DW_OP_plus_uconst ? DW_OP_plus : Code); });
    if (Code == DW_OP_LLVM_arg && Argument < Operands.size()) {
      Stack.push_back({Operands[Argument], false});
    } else if (Code == DW_OP_LLVM_convert && !Stack.empty()) {
      Type *To = Type::getIntNTy(Context, Argument);
      Stack.back() = {ConstantFoldIntegerCast(Stack.back().first, To, Step.getArg(1) == DW_ATE_signed, Layout), false};
    } else if (Operator != std::end(Operators) && Stack.size() >= 2) {
      auto [Right, IsRightLoose] = Stack.pop_back_val();
      auto [Left, IsLeftLoose] = Stack.back();
      Type *Common = (IsLeftLoose ? Right : Left)->getType();
      Left = ConstantFoldIntegerCast(Left, Common, false, Layout), Right = ConstantFoldIntegerCast(Right, Common, false, Layout);
      Stack.back() = {Code == DW_OP_eq || Code == DW_OP_ne ? ConstantFoldCompareInstOperands(Operator->second, Left, Right, Layout)
                                                           : ConstantFoldBinaryOpOperands(Operator->second, Left, Right, Layout),
                      IsLeftLoose && IsRightLoose};
    } else if (!is_contained({DW_OP_constu, DW_OP_consts, DW_OP_stack_value, DW_OP_LLVM_fragment}, Code)) {
      return nullptr;
    }
    if (!Stack.empty() && !isa_and_nonnull<ConstantInt>(Stack.back().first))
      return nullptr;
  }
  return Stack.size() == 1 ? dyn_cast<ConstantInt>(Stack.back().first) : nullptr;
}

bool isAudited(DbgVariableRecord &Record) {
  return Record.isDbgValue() && roleOf(Record) == role::Value && !Record.isKillLocation() &&
         Record.getNumVariableLocationOps() && all_of(Record.location_ops(), isInteger);
}

class Audit {
public:
  /// Before the pass.
  explicit Audit(Function &F) : F(F), Layout(F.getDataLayout()) {
    forEachRecord([&](DbgVariableRecord &Record) {
      Claim &Own = Claims[{&Record, Record.getVariable()}];
      Own.Expression = Record.getExpression();
      for (Value *Operand : Record.location_ops())
        Own.Operands.push_back(nodeOf(Operand));
    });
    for (size_t Next = 0; Next < Nodes.size(); ++Next)
      if (Instruction *I = asComputation(Nodes[Next].Now)) {
        Node &Own = Nodes[Next];
        Own.Copy.reset(I->clone());
        for (Use &Input : inputsOf(*cast<Instruction>(Own.Copy.get()))) {
          Own.Operands.push_back(nodeOf(Input));
          // One more use would change what the pass does.
          Input.set(PoisonValue::get(Input->getType()));
        }
      }
  }

  /// After it.
  void run() {
    forEachRecord([&](DbgVariableRecord &Record) {
      if (auto Found = Claims.find({&Record, Record.getVariable()}); Found != Claims.end() && !holds(Found->second, Record))
        Record.setKillLocation();
    });
  }

private:
  /// A value as it was.
  struct Node {
    /// What has taken its place, if anything has.
    WeakTrackingVH Now;
    Type *T;
    /// The computation, without its operands. An input has none.
    unique_value Copy;
    SmallVector<Node *, 2> Operands;
    std::optional<bool> IsIntact;
    std::optional<Samples> Known;
  };

  /// A record as it was.
  struct Claim {
    const DIExpression *Expression;
    SmallVector<Node *, 1> Operands;
  };

  void forEachRecord(function_ref<void(DbgVariableRecord &)> Visit) {
    for (Instruction &I : instructions(F))
      for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
        if (isAudited(Record))
          Visit(Record);
  }

  Node *nodeOf(Value *V) {
    V = throughPhis(V);
    Node *&Own = NodeOf[V];
    return Own ? Own : Own = &Nodes.emplace_back(Node{V, V->getType(), nullptr, {}, std::nullopt, std::nullopt});
  }

  bool holds(const Claim &Old, DbgVariableRecord &Record) {
    SmallVector<Value *, 2> Operands;
    for (Value *Operand : Record.location_ops())
      Operands.push_back(Operand);
    if (Old.Expression == Record.getExpression() && areIntact(Old.Operands, Operands, 0))
      return true;
    SmallVector<Samples, 2> Before(map_range(Old.Operands, [&](Node *Operand) { return before(*Operand, 0); }));
    SmallVector<Samples, 2> After(map_range(Operands, [&](Value *Operand) { return after(Operand, 0); }));
    for (unsigned Trial = 0; Trial < Trials; ++Trial) {
      auto Was = column(Before, Trial), Is = column(After, Trial);
      ConstantInt *A = Was ? apply(*Old.Expression, *Was, Layout) : nullptr, *B = Is ? apply(*Record.getExpression(), *Is, Layout) : nullptr;
      // LLVM may describe a value by the low bits of a wider one.
      if (A && B && A->getValue() != B->getValue().zextOrTrunc(A->getBitWidth()))
        return false;
    }
    return true;
  }

  template <class Values> bool areIntact(ArrayRef<Node *> Old, Values &&New, unsigned Depth) {
    return std::equal(Old.begin(), Old.end(), New.begin(), New.end(),
                      [&](Node *Own, Value *Now) { return Own->Now == Now && isIntact(*Own, Depth); });
  }

  /// Whether it is still computed in the same way from the same inputs.
  bool isIntact(Node &Own, unsigned Depth) {
    if (!Own.IsIntact) {
      Instruction *Now = asComputation(Own.Now);
      Own.IsIntact = !Own.Copy ? !Now
                               : Now && Depth < Deepest && Now->isSameOperationAs(cast<Instruction>(Own.Copy.get())) &&
                                     areIntact(Own.Operands, inputsOf(*Now), Depth + 1);
    }
    return *Own.IsIntact;
  }

  Samples before(Node &Own, unsigned Depth) {
    if (Own.Known)
      return *Own.Known;
    Value *Now = Own.Now;
    Node *Earlier = NodeOf.lookup(Now);
    Earlier = Earlier && Earlier->Now == Now ? Earlier : nullptr;
    // As when it is moved into a phi. An old input proves nothing: a rewritten `x * 1` is replaced by `x` too.
    bool IsNewInput = !Earlier && isa_and_nonnull<Instruction>(Now) && !asComputation(Now);
    if (Depth > Deepest || (!Own.Copy && !Now))
      Own.Known = input(KnownBits(Own.T->getIntegerBitWidth()));
    else if (Own.Copy && !IsNewInput)
      Own.Known = fold(*cast<Instruction>(Own.Copy.get()), map_to_vector(Own.Operands, [&](Node *It) { return before(*It, Depth + 1); }));
    else if (Earlier && Earlier->Copy)
      // An input has turned out to be a computation, which the pass may have gone on to rewrite.
      Own.Known = before(*Earlier, Depth + 1);
    else
      Own.Known = after(Now, Depth);
    return *Own.Known;
  }

  Samples after(Value *V, unsigned Depth) {
    V = throughPhis(V);
    if (auto Found = Present.find(V); Found != Present.end())
      return Found->second;
    Samples Own;
    if (auto *Number = dyn_cast<ConstantInt>(V))
      Own.fill(Number);
    else if (Instruction *I = Depth < Deepest ? asComputation(V) : nullptr)
      Own = fold(*I, map_to_vector(inputsOf(*I), [&](Value *It) { return after(It, Depth + 1); }));
    else
      Own = input(computeKnownBits(V, Layout));
    return Present[V] = Own;
  }

  /// Half are small, so that shifts have a result and comparisons go both ways.
  Samples input(const KnownBits &Bits) {
    Samples Own;
    for (Constant *&Sample : Own) {
      uint64_t Number = Random();
      APInt Chosen = APInt(64, Random() & 1 ? Number : Number % 24 - 4).sextOrTrunc(Bits.getBitWidth());
      Sample = ConstantInt::get(F.getContext(), (Chosen & ~Bits.Zero) | Bits.One);
    }
    return Own;
  }

  Samples fold(Instruction &I, ArrayRef<Samples> Operands) const {
    Samples Own{};
    for (unsigned Trial = 0; Trial < Trials; ++Trial)
      if (auto Inputs = column(Operands, Trial)) {
        if (auto *Call = dyn_cast<CallInst>(&I))
          Inputs->push_back(Call->getCalledFunction());
        Own[Trial] = dyn_cast_or_null<ConstantInt>(ConstantFoldInstOperands(&I, *Inputs, Layout));
      }
    return Own;
  }

  static std::optional<SmallVector<Constant *, 4>> column(ArrayRef<Samples> Operands, unsigned Trial) {
    SmallVector<Constant *, 4> Own(map_range(Operands, [&](const Samples &Each) { return Each[Trial]; }));
    return is_contained(Own, nullptr) ? std::nullopt : std::optional(Own);
  }

  Function &F;
  const DataLayout &Layout;
  std::deque<Node> Nodes;
  /// By addresses from before the pass, which may have been used again since. So are the keys of the claims.
  DenseMap<const Value *, Node *> NodeOf;
  DenseMap<std::pair<const DbgVariableRecord *, const DILocalVariable *>, Claim> Claims;
  DenseMap<const Value *, Samples> Present;
  std::mt19937_64 Random;
};

/// The records after a loop that read a value of its last round, which no code does. Unrolling leaves them the first round's.
class Escapes {
public:
  void add(const Loop &L) {
    for (BasicBlock *Block : L.blocks())
      for (Instruction &I : *Block) {
        SmallVector<DbgVariableRecord *> Users;
        findDbgUsers(&I, Users);
        for (DbgVariableRecord *Record : Users)
          if (!L.contains(Record->getParent()) && !isGhost(*Record))
            Found.insert({Record, Record->getVariable()}), F = Block->getParent();
      }
  }

  void drop() {
    if (F)
      for (Instruction &I : instructions(*F))
        for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
          if (Found.contains({&Record, Record.getVariable()}))
            Record.setKillLocation();
  }

private:
  Function *F = nullptr;
  DenseSet<std::pair<const DbgVariableRecord *, const DILocalVariable *>> Found;
};

} // namespace

void auditRecords(PassInstrumentationCallbacks &Callbacks) {
  struct State {
    std::optional<Audit> Rewriting;
    Escapes Unrolling;

    void finish(const PreservedAnalyses &Kept) {
      if (!Kept.areAllPreserved()) {
        if (Rewriting)
          Rewriting->run();
        Unrolling.drop();
      }
      Rewriting.reset(), Unrolling = {};
    }
  };
  auto Open = std::make_shared<State>();
  Callbacks.registerBeforeNonSkippedPassCallback([=](StringRef Name, Any Unit) {
    auto *Whole = any_cast<const Function *>(&Unit);
    Function *F = Whole && isPhotographed(**Whole) ? const_cast<Function *>(*Whole) : nullptr;
    if (F && is_contained(RewritingPasses, Name))
      Open->Rewriting.emplace(*F);
    if (!is_contained(UnrollingPasses, Name))
      return;
    if (auto *L = any_cast<const Loop *>(&Unit); L && isPhotographed(*(*L)->getHeader()->getParent()))
      Open->Unrolling.add(**L);
    if (F) {
      LoopInfo Loops{DominatorTree(*F)};
      for (const Loop *L : Loops.getLoopsInPreorder())
        Open->Unrolling.add(*L);
    }
  });
  Callbacks.registerAfterPassCallback([=](StringRef, Any, const PreservedAnalyses &Kept) { Open->finish(Kept); });
  Callbacks.registerAfterPassInvalidatedCallback([=](StringRef, const PreservedAnalyses &Kept) { Open->finish(Kept); });
}

} // namespace tram
