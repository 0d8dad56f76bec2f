// Turns the marks that the optimiser has left into formulas over *slots*.
//
// Each value that a mark needs gets a slot, which the debugger fills whenever the value is computed. So one record, at
// the value's definition, is all that has to survive selection, and the value need not stay in a register.
#include "Debug.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/DemandedBits.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace tram {
namespace {

/// A constant of an expression has the width of what it meets.
Formula number(uint64_t Value, unsigned Bits = 0) { return {utostr(Value), Bits, 64}; }

std::optional<Formula> combine(const Formula &Left, const Formula &Right, StringRef Operator) {
  unsigned Bits = Left.Bits ? Left.Bits : Right.Bits ? Right.Bits : 64, Good = std::min(Left.Good, Right.Good);
  bool IsCarriedUp = is_contained({"add", "sub", "mul", "and", "or", "xor"}, Operator);
  if ((Right.Bits && Right.Bits != Bits) || (Good < Bits && !IsCarriedUp))
    return std::nullopt;
  return Formula{Left.Text + " " + Right.Text + " " + Operator.str() + utostr(Bits), Bits, Good};
}

/// LLVM writes signed and unsigned comparisons alike, so only equality can be followed.
StringRef operatorOf(uint64_t Code) {
  using namespace dwarf;
  static const std::pair<uint64_t, StringRef> Names[] = {
      {DW_OP_plus, "add"}, {DW_OP_minus, "sub"}, {DW_OP_mul, "mul"}, {DW_OP_div, "div"}, {DW_OP_mod, "rem"},
      {DW_OP_and, "and"},  {DW_OP_or, "or"},     {DW_OP_xor, "xor"}, {DW_OP_shl, "shl"}, {DW_OP_shr, "shru"},
      {DW_OP_shra, "shr"}, {DW_OP_eq, "eq"},     {DW_OP_ne, "ne"}};
  auto *Found = find_if(Names, [&](auto &Name) { return Name.first == Code; });
  return Found == std::end(Names) ? "" : Found->second;
}

struct Mark {
  DbgLabelRecord *Label;
  Instruction *Before;
  unsigned Order;
  MapVector<DebugVariable, DbgVariableRecord *> Records;
};

class Annotator {
public:
  explicit Annotator(Function &F) : F(F), Layout(F.getDataLayout()), Dominators(F), Assumptions(F), Demanded(F, Assumptions, Dominators) {}

  void run() {
    findDemandedBits();
    for (Instruction &I : instructions(F))
      for (DbgRecord &Record : make_early_inc_range(I.getDbgRecordRange()))
        if (auto *Label = dyn_cast<DbgLabelRecord>(&Record); Label && !isMark(*Label))
          Record.eraseFromParent();
    auto Unsettled = isStepwise(F) ? decltype(findUnsettled(F, Dominators))() : findUnsettled(F, Dominators);
    if (isStepwise(F))
      Tables.Notes[&F.getEntryBlock()] = "note stepwise\n";
    SmallVector<std::pair<BasicBlock *, std::vector<Mark>>> Gathered;
    for (BasicBlock &Block : F)
      if (Dominators.isReachableFromEntry(&Block))
        Gathered.push_back({&Block, gather(Block)});
    for (auto &[Block, Marks] : Gathered) {
      restoreRepeats(Marks);
      for (const Mark &Next : Marks)
        if (!isHoisted(Next, Marks))
          Tables.Notes[Block] += "note mark " + utostr(Next.Order) + " " + utostr(describe(Next, Unsettled.lookup(Next.Label))) + "\n";
    }
    for (Instruction &I : instructions(F))
      for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange()))
        if (auto Home = Record.isDbgDeclare() ? pieceOf(Record, *Record.getVariable(), true, nullptr) : std::nullopt)
          Tables.addHome(Tables.variable(Record.getVariable(), Record.getDebugLoc()->getInlinedAt()), *Home);
    for (Instruction &I : instructions(F)) {
      I.dropDbgRecords();
      number(I);
    }
    for (auto [Bound, Slot] : Slots)
      bind(*Bound, Slot);
    // A slot whose record selection drops must stay empty, and so must not be given to another value.
    Tables.Notes[&F.getEntryBlock()] += "note slots " + utostr(2 * Slots.size()) + "\n";
  }

private:
  /// A shift that promises to lose no bits counts as reading them, but selection may give up the promise.
  void findDemandedBits() {
    SmallVector<std::pair<Instruction *, PoisonFlags>> Promises;
    for (Instruction &I : instructions(F))
      if (I.isShift())
        Promises.emplace_back(&I, &I), I.dropPoisonGeneratingFlags();
    // The first question analyses the whole function.
    Demanded.isInstructionDead(&F.front().front());
    for (auto &[Shift, Flags] : Promises)
      Flags.apply(Shift);
  }

  /// The marks of a block, each with its records. It also puts them and the instructions in order.
  std::vector<Mark> gather(BasicBlock &Block) {
    std::vector<Mark> Marks;
    for (Instruction &I : Block) {
      for (DbgRecord &Record : I.getDbgRecordRange()) {
        auto *Own = dyn_cast<DbgVariableRecord>(&Record);
        if (!Own)
          Marks.push_back({cast<DbgLabelRecord>(&Record), &I, ++Count, {}});
        else if (!Own->isDbgValue() || isGhost(*Own))
          continue;
        else if (!Marks.empty() && key(Marks.back()) == std::pair(Own->getVariable()->getLine(), Own->getDebugLoc().getInlinedAt()))
          Marks.back().Records.insert({DebugVariable(Own), Own});
        else
          Strays.insert(DebugVariable(Own));
      }
      // The next number is for its result.
      Orders[&I] = Count + 1, Count += 2;
      if (isa<StoreInst>(I))
        Tables.Notes[&Block] += "note store " + utostr(Orders[&I]) + "\n";
    }
    return Marks;
  }

  /// Of the copies of a mark in one block, LLVM drops a record that repeats the one before it. It also drops one that
  /// the next replaces before any instruction, and that tells nothing.
  void restoreRepeats(std::vector<Mark> &Marks) const {
    DenseMap<std::pair<unsigned, DILocation *>, Mark *> Earlier;
    SmallPtrSet<Mark *, 8> Replaced;
    for (Mark &Next : Marks)
      if (Mark *Last = std::exchange(Earlier[key(Next)], &Next); Last && Last->Before == Next.Before)
        Replaced.insert(Last);
    Earlier.clear();
    for (Mark &Next : Marks)
      if (Mark *Last = std::exchange(Earlier[key(Next)], &Next); Last && !Replaced.contains(&Next))
        for (auto &Repeated : Last->Records)
          if (!Strays.contains(Repeated.first))
            Next.Records.insert(Repeated);
  }

  /// Where both arms of a branch start with a copy of one line, LLVM may put both marks before the branch, and so before
  /// lines that only one arm has.
  static bool isHoisted(const Mark &Own, ArrayRef<Mark> Marks) {
    auto IsTwin = [&](const Mark &Other) { return Other.Before == Own.Before && key(Other) == key(Own); };
    return Own.Label->getLabel()->getName() == "line" &&
           ((&Own != Marks.begin() && IsTwin(*std::prev(&Own))) || (&Own != &Marks.back() && IsTwin(*std::next(&Own))));
  }

  static std::pair<unsigned, DILocation *> key(const Mark &Own) {
    return {Own.Label->getLabel()->getLine(), Own.Label->getDebugLoc().getInlinedAt()};
  }

  unsigned describe(const Mark &Own, ArrayRef<Stretch> Unsettled) {
    const DILocation *Place = Own.Label->getDebugLoc();
    std::string Fields = "\"kind\":\"" + Own.Label->getLabel()->getName().str() + "\",\"at\":" +
                         Tables.location(Own.Label->getLabel()->getFile(), Place->getLine()) +
                         ",\"scope\":" + utostr(Tables.scope(Own.Label->getLabel()->getScope(), Place->getInlinedAt()));
    SmallVector<std::string> Values, Stretches;
    std::optional<Formula> Left, Right;
    auto Test = CmpInst::ICMP_EQ;
    for (auto [_, Record] : Own.Records) {
      StringRef Role = roleOf(*Record);
      if (Role == role::Left || Role == role::Right) {
        (Role == role::Left ? Left : Right) = formulaOf(*Record, Own.Before);
        Test = CmpInst::Predicate(numberOf(*Record));
      } else if (auto *Sources = cast_or_null<MDTuple>(Record->getVariable()->getRawAnnotations())) {
        auto *Source = cast<DILocalVariable>(Sources->getOperand(0));
        if (auto Piece = pieceOf(*Record, *Source, Role == role::Address, Own.Before))
          Values.push_back("[" + utostr(Tables.variable(Source, Place->getInlinedAt())) + "," + *Piece + "]");
      }
    }
    if (auto Condition = Left && Right && !isBranchedTo(Own) ? compare(*Left, *Right, Test) : std::nullopt)
      Fields += ",\"only\":\"" + Condition->Text + "\"";
    for (auto [Base, Offset, Size] : Unsettled) {
      Tables.Doubted.insert(Base);
      if (auto *Local = dyn_cast<AllocaInst>(Base); Local && !Size)
        Size = Local->getAllocationSize(Layout).value_or(TypeSize::getZero());
      auto Start = leaf(Base, Own.Before);
      Start = Start ? combine(*Start, tram::number(Offset), "add") : Start;
      Stretches.push_back("{\"start\":\"" + (Start ? Start->Text : "") + "\",\"size\":" + utostr(Size) + "}");
    }
    return Tables.addMark(Fields + ",\"values\":[" + join(Values, ",") + "],\"unsettled\":[" + join(Stretches, ",") + "]");
  }

  /// A mark that was run ahead of its branch has joined the block of another.
  static bool isBranchedTo(const Mark &Own) {
    BasicBlock *Block = Own.Before->getParent();
    return Block->getSinglePredecessor() && Block->getSinglePredecessor()->getTerminator()->getNumSuccessors() > 1 &&
           Own.Before == &*Block->getFirstNonPHIIt() && Own.Label == &*Own.Before->getDbgRecordRange().begin();
  }

  static std::optional<Formula> compare(Formula Left, Formula Right, CmpInst::Predicate Test) {
    if (ICmpInst::isLT(Test) || ICmpInst::isLE(Test))
      std::swap(Left, Right), Test = CmpInst::getSwappedPredicate(Test);
    std::string Name = Test == CmpInst::ICMP_EQ ? "eq" : Test == CmpInst::ICMP_NE ? "ne" : ICmpInst::isGT(Test) ? "gt" : "ge";
    return combine(Left, Right, CmpInst::isUnsigned(Test) ? Name + "u" : Name);
  }

  std::optional<std::string> pieceOf(DbgVariableRecord &Record, const DIVariable &Source, bool IsAddress, Instruction *Before) {
    auto Place = formulaOf(Record, Before);
    return Place ? piece(Source, *Record.getExpression(), *Place, IsAddress) : std::nullopt;
  }

  std::optional<Formula> formulaOf(DbgVariableRecord &Record, Instruction *Before) {
    if (Record.isKillLocation())
      return std::nullopt;
    SmallVector<Formula, 2> Operands;
    for (Value *Operand : Record.location_ops())
      if (auto Known = leaf(Operand, Before))
        Operands.push_back(*Known);
      else
        return std::nullopt;
    return translate(*Record.getExpression(), Operands);
  }

  /// A value, as it is before an instruction.
  std::optional<Formula> leaf(Value *V, Instruction *Before) {
    Type *T = V->getType();
    unsigned Bits = T->isIntOrPtrTy() || T->isFloatingPointTy() ? Layout.getTypeSizeInBits(T).getFixedValue() : 0;
    unsigned Word = capabilities().WordBits;
    if (!Bits || (Bits > Word && Bits != 64))
      return std::nullopt;
    if (auto *Fixed = dyn_cast<Constant>(V))
      return constant(Fixed, Bits);
    if (auto *Definition = dyn_cast<Instruction>(V); Definition && Before && !Dominators.dominates(Definition, Before))
      return std::nullopt;
    unsigned Slot = Slots.insert({V, unsigned(2 * Slots.size())}).first->second;
    std::string Text = "s" + utostr(Slot) + (Bits < Word ? " cut" + utostr(Bits) : "");
    if (Bits > Word)
      Text += " s" + utostr(Slot + 1) + " 32 shl64 or64";
    return Formula{Text, Bits, goodBits(V, Bits, 2)};
  }

  std::optional<Formula> constant(Constant *Fixed, unsigned Bits) {
    GlobalValue *Global;
    APInt Offset;
    if (auto *Integer = dyn_cast<ConstantInt>(Fixed))
      return tram::number(Integer->getZExtValue(), Bits);
    if (auto *Float = dyn_cast<ConstantFP>(Fixed))
      return tram::number(Float->getValueAPF().bitcastToAPInt().getZExtValue(), Bits);
    if (isa<ConstantPointerNull>(Fixed))
      return tram::number(0, Bits);
    if (auto *Cast = dyn_cast<ConstantExpr>(Fixed); Cast && Cast->isCast() && Layout.getTypeSizeInBits(Cast->getOperand(0)->getType()) == Bits)
      return constant(Cast->getOperand(0), Bits);
    if (!IsConstantOffsetFromGlobal(Fixed, Global, Offset, Layout))
      return std::nullopt;
    Formula Start{"g" + utostr(Tables.symbol(Global)), Bits, Bits};
    return Offset.isZero() ? Start : combine(Start, tram::number(Offset.getZExtValue()), "add");
  }

  /// The bits that no code reads may have been computed in any way, by LLVM or by the back end.
  unsigned goodBits(Value *V, unsigned Bits, unsigned Depth) {
    auto *I = dyn_cast<Instruction>(V);
    if (!I || !I->getType()->isIntegerTy() || isa<LoadInst>(I) || (isa<CallBase>(I) && !isa<IntrinsicInst>(I)))
      return Bits;
    APInt Read = Demanded.getDemandedBits(I);
    if (is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul}, I->getOpcode()))
      return Read.getActiveBits();
    unsigned Passed = isa<PHINode>(I) && Depth ? Bits : 0;
    // A phi's constant may have been cut down to the bits that are read.
    for (Value *Operand : I->operands())
      Passed = Passed && !isa<Constant>(Operand) ? std::min(Passed, goodBits(Operand, Bits, Depth - 1)) : 0;
    return std::max(Read.countr_one(), Passed);
  }

  /// Selection keeps an instruction's location, so one of its own tells where it stood.
  void number(Instruction &I) {
    const DILocation *Place = I.getDebugLoc();
    auto *Own = Place ? DILocation::getDistinct(F.getContext(), Place->getLine(), Place->getColumn(), Place->getScope(), Place->getInlinedAt())
                      : DILocation::getDistinct(F.getContext(), 0, 0, F.getSubprogram());
    I.setDebugLoc(Own);
    Tables.Orders[Own] = Orders.lookup(&I);
  }

  void bind(Value &Bound, unsigned Slot) {
    auto *Definition = dyn_cast<Instruction>(&Bound);
    auto Where = Definition ? Definition->getInsertionPointAfterDef() : F.getEntryBlock().begin();
    if (!Where)
      return;
    LLVMContext &Context = F.getContext();
    DISubprogram *Scope = F.getSubprogram();
    auto *Size = DIBasicType::get(Context, dwarf::DW_TAG_base_type, "", uint64_t(Layout.getTypeSizeInBits(Bound.getType())), 0,
                                  dwarf::DW_ATE_unsigned, DINode::FlagZero);
    auto *Variable = DILocalVariable::get(Context, Scope, "slot", Scope->getFile(), Slot, Size, 0, DINode::FlagArtificial,
                                          Definition ? Orders.lookup(Definition) + 1 : 0, nullptr);
    auto *Record = new DbgVariableRecord(ValueAsMetadata::get(&Bound), Variable, DIExpression::get(Context, {}),
                                         DILocation::get(Context, 0, 0, Scope));
    (*Where)->getParent()->insertDbgRecordBefore(Record, *Where);
  }

  Function &F;
  const DataLayout &Layout;
  SourceTables &Tables = SourceTables::get();
  DominatorTree Dominators;
  AssumptionCache Assumptions;
  DemandedBits Demanded;
  MapVector<Value *, unsigned> Slots;
  DenseMap<const Instruction *, unsigned> Orders;
  /// The variables of which a record has left its mark, perhaps for another block.
  DenseSet<DebugVariable> Strays;
  unsigned Count = 0;
};

struct Notes : FunctionPass {
  static inline char ID = 0;
  Notes() : FunctionPass(ID) {}
  StringRef getPassName() const override { return "tram notes"; }
  void getAnalysisUsage(AnalysisUsage &Usage) const override { Usage.setPreservesAll(); }

  bool runOnFunction(Function &F) override {
    // A function without variables of its own may have taken in one that has them.
    if (F.getSubprogram() && any_of(instructions(F), [](Instruction &I) { return I.hasDbgRecords(); }))
      Annotator(F).run();
    return false;
  }
};

} // namespace

std::optional<Formula> translate(const DIExpression &Expression, ArrayRef<Formula> Operands) {
  using namespace dwarf;
  SmallVector<Formula, 4> Stack;
  if (none_of(Expression.expr_ops(), [](auto Step) { return Step.getOp() == DW_OP_LLVM_arg; }))
    Stack.append(Operands.begin(), Operands.end());
  for (auto Step : Expression.expr_ops()) {
    uint64_t Code = Step.getOp(), Argument = Step.getNumArgs() ? Step.getArg(0) : 0;
    if (Code == DW_OP_plus_uconst)
      Stack.push_back(number(Argument)), Code = DW_OP_plus;
    if (Code == DW_OP_LLVM_arg && Argument < Operands.size()) {
      Stack.push_back(Operands[Argument]);
    } else if (Code == DW_OP_constu || Code == DW_OP_consts) {
      Stack.push_back(number(Argument));
    } else if (Code == DW_OP_LLVM_convert && !Stack.empty() && Argument <= 64) {
      Formula &Top = Stack.back();
      if (Argument < Top.Bits || !Top.Bits)
        Top.Text += " cut" + utostr(Argument);
      else if (Argument > Top.Bits && Step.getArg(1) == DW_ATE_signed)
        Top.Text += " extend" + utostr(Top.Bits) + " cut" + utostr(Argument);
      Top = {Top.Text, unsigned(Argument), Top.Good >= Top.Bits ? 64 : Top.Good};
    } else if ((Code == DW_OP_deref || Code == DW_OP_deref_size) && !Stack.empty()) {
      Stack.back() = {Stack.back().Text + " load" + utostr(Argument ? Argument : capabilities().WordBits / 8), 0, 64};
    } else if (!operatorOf(Code).empty() && Stack.size() >= 2) {
      Formula Right = Stack.pop_back_val();
      auto Result = combine(Stack.back(), Right, operatorOf(Code));
      if (!Result)
        return std::nullopt;
      Stack.back() = *Result;
      if (Code == DW_OP_eq || Code == DW_OP_ne)
        Stack.back().Bits = 1;
    } else if (Code != DW_OP_stack_value && Code != DW_OP_LLVM_fragment) {
      return std::nullopt;
    }
  }
  return Stack.size() == 1 ? std::optional(Stack.back()) : std::nullopt;
}

std::optional<std::string> piece(const DIVariable &Variable, const DIExpression &Expression, const Formula &Place, bool IsAddress) {
  auto Part = Expression.getFragmentInfo();
  uint64_t Offset = Part ? Part->OffsetInBits : 0, Bits = Part ? Part->SizeInBits : Variable.getSizeInBits().value_or(0);
  // A truth value is the one thing that is narrower than its variable.
  bool IsWhole = Place.Good >= (Place.Bits == 1 ? 1 : Bits) && (Place.Bits <= 1 || Place.Bits >= Bits) && Bits && Bits <= 64;
  if (Offset % 8 || Bits % 8 || (!IsAddress && !IsWhole))
    return std::nullopt;
  return "{\"formula\":\"" + Place.Text + "\"" + (IsAddress ? ",\"in_memory\":true" : "") +
         (Part ? ",\"part\":[" + utostr(Offset / 8) + "," + utostr(Bits / 8) + "]" : "") + "}";
}

FunctionPass *createNotes() { return new Notes; }

std::string bindingNote(const MachineInstr &Record, StringRef Operand) {
  const DILocalVariable *Variable = Record.getDebugVariable();
  unsigned Slot = Variable->getLine(), Word = capabilities().WordBits;
  auto Part = Record.getDebugExpression()->getFragmentInfo();
  if (Variable->getName() != "slot" || Record.isIndirectDebugValue() ||
      (Part ? Part->SizeInBits != Word || Part->OffsetInBits % Word : Variable->getSizeInBits() > Word))
    return "";
  // The parts of a wide value are counted as they lie in memory.
  if (Part)
    Slot += (Part->OffsetInBits != 0) != capabilities().BigEndian;
  auto Value = translate(*Record.getDebugExpression(), Formula{"s0", Word, Word});
  return Value ? "note bind " + utostr(Variable->getAlignInBits()) + " " + utostr(Slot) + Operand.str() + " " + Value->Text + "\n" : "";
}

} // namespace tram
