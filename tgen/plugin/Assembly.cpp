// Brings `asm` statements to the one form that the rest of the plugin knows: each operand is in one register.
//
// The text is the name of an operation, a sequence of moves, or empty. An empty one only hides values or memory from
// the optimiser, so it can take any constraint and any type. The compiler's `moves.rs` describes the form of a sequence.
#include "Tram.h"
#include "llvm/IR/IRBuilder.h"

namespace tram {
namespace {

cl::list<std::string> Impure("tram-impure", cl::desc("An operation with state or side effects"));
cl::list<std::string> Accessing("tram-accessing", cl::desc("An operation that reads or writes memory"));

constexpr StringRef Moves = ".moves";

/// The letters of a constraint, from all its alternatives.
std::vector<std::string> codesOf(const InlineAsm::ConstraintInfo &Constraint) {
  std::vector<std::string> Codes = Constraint.Codes;
  for (const InlineAsm::SubConstraintInfo &Alternative : Constraint.multipleAlternatives)
    append_range(Codes, Alternative.Codes);
  return Codes;
}

bool fitsRegisters(Type *T) { return T->isPointerTy() || T->isIntOrIntVectorTy() || T->isFPOrFPVectorTy(); }

/// A pointer stays one, so that it is not taken for forged. So does the value of a wide register.
bool staysWhole(Type *T) { return T->isPointerTy() || (T->isVectorTy() && registerType(T) == T); }

Type *wordType(Type *T) { return staysWhole(T) ? T : Type::getIntNTy(T->getContext(), capabilities().WordBits); }

unsigned wordCount(Type *T) {
  return staysWhole(T) ? 1 : divideCeil(T->getPrimitiveSizeInBits().getFixedValue(), capabilities().WordBits);
}

class Rewriter {
public:
  explicit Rewriter(CallBase &Call)
      : Call(Call), Asm(*cast<InlineAsm>(Call.getCalledOperand())), Text(Asm.getAsmString().trim()), Build(&Call) {}

  void run() {
    if (isa<CallBrInst>(Call) && !Text.empty())
      refuseAssembly("an `asm goto` with any text cannot be compiled", "write the jump in C");
    unsigned Argument = 0;
    for (const InlineAsm::ConstraintInfo &Constraint : Asm.ParseConstraints()) {
      std::vector<std::string> Codes = codesOf(Constraint);
      Value *Operand = Constraint.hasArg() ? Call.getArgOperand(Argument) : nullptr;
      Type *Pointee = Constraint.isIndirect ? Call.getParamElementType(Argument) : nullptr;
      Argument += Constraint.hasArg();
      if (Constraint.Type == InlineAsm::isClobber)
        TouchesMemory |= is_contained(Codes, "{memory}");
      else if (Constraint.Type == InlineAsm::isOutput)
        addOutput(Codes, Operand, Pointee);
      else if (Constraint.Type == InlineAsm::isInput)
        addInput(Codes, Operand, Pointee);
    }
    replaceCall();
  }

private:
  struct Output {
    Type *T;
    /// Where it is stored, if the statement does not return it.
    Value *Address;
    /// The first of its words among the new results; none if it stays in memory.
    std::optional<unsigned> FirstWord;
    /// The first code of its constraint.
    std::string Code;
  };

  [[noreturn]] void refuseAssembly(const Twine &Cause, const Twine &Remedy) const {
    refuse(&Call, "asm-operands", Cause, Remedy);
  }

  /// Whether an operand of this type goes in registers. If not, the statement must be empty.
  bool takesRegisters(ArrayRef<std::string> Codes, Type *T) const {
    auto IsMemory = [](StringRef Code) { return StringRef("moV<>").contains(Code); };
    bool InRegisters = fitsRegisters(T) && !all_of(Codes, IsMemory);
    if (Text.empty())
      return InRegisters;
    if (!InRegisters)
      refuseAssembly("an operand of `asm` is in memory, but an operation takes only words",
                     "use the constraint \"r\", with the operand's value or its address");
    if (Text.starts_with(Moves) && wordCount(T) != 1)
      refuseAssembly("an operand of `asm` takes several registers, but a move carries one", "pass its words one by one");
    if (Codes[0][0] == '{' && !Text.starts_with(Moves))
      refuseAssembly("an operand of `asm` names a register that the machine does not have",
                     "name a file and a number, as in asm(\"RF.7\")");
    return true;
  }

  void addOutput(ArrayRef<std::string> Codes, Value *Address, Type *Pointee) {
    Type *T = Pointee;
    if (!Address) {
      auto *Several = dyn_cast<StructType>(Call.getType());
      T = Several ? Several->getElementType(Returned) : Call.getType();
      ++Returned;
    }
    if (!takesRegisters(Codes, T) && Address) {
      Outputs.push_back({T, Address, std::nullopt, Codes[0]});
      return addMemory(Address);
    }
    Outputs.push_back({T, Address, Results.size(), Codes[0]});
    Operands.push_back("=" + (Codes[0][0] == '{' ? Codes[0] : "r"));
    Results.append(wordCount(T), wordType(T));
  }

  /// An input shares an output's register by giving its number, or by naming the same register.
  const Output *outputTiedTo(StringRef Code) const {
    if (unsigned Number; !Code.getAsInteger(10, Number))
      return &Outputs[Number];
    auto Same = find_if(Outputs, [&](const Output &Out) { return Code.starts_with("{") && Out.Code == Code; });
    return Same == Outputs.end() ? nullptr : &*Same;
  }

  void addInput(ArrayRef<std::string> Codes, Value *Operand, Type *Pointee) {
    auto AllowsRegister = [](StringRef Code) { return isDigit(Code[0]) || StringRef("rg{").contains(Code[0]); };
    if (auto *Number = dyn_cast<ConstantInt>(Operand); Number && Text.starts_with(Moves) && none_of(Codes, AllowsRegister))
      return Operands.push_back("#" + itostr(Number->getSExtValue()));
    const Output *Tied = outputTiedTo(Codes[0]);
    Operands.push_back(Tied ? utostr(Tied - Outputs.data()) : Codes[0][0] == '{' ? Codes[0] : "r");
    if (!takesRegisters(Codes, Pointee ? Pointee : Operand->getType()) && !Tied)
      return addMemory(Pointee ? Operand : nullptr);
    Operand = Pointee ? Build.CreateLoad(Pointee, Operand) : Operand;
    if (Tied && !Tied->FirstWord) {
      Build.CreateStore(Operand, Tied->Address);
      return;
    }
    for (auto [Index, Word] : enumerate(split(Operand))) {
      // An operation reads all its inputs before it writes, so only an empty statement needs the tie.
      bool KeepsTie = Tied && Text.empty() && Index < wordCount(Tied->T) &&
                      CastInst::isBitOrNoopPointerCastable(Word->getType(), wordType(Tied->T), Call.getDataLayout());
      Inputs.push_back(KeepsTie ? Build.CreateBitOrPointerCast(Word, wordType(Tied->T)) : Word);
      InputCodes.push_back(KeepsTie ? utostr(*Tied->FirstWord + Index) : "r");
    }
  }

  void addMemory(Value *Address) {
    TouchesMemory = true;
    if (Address) {
      Inputs.push_back(Address);
      InputCodes.push_back("r");
    }
  }

  /// The words of a value, lowest first.
  SmallVector<Value *> split(Value *V) {
    Type *T = V->getType();
    if (staysWhole(T))
      return {V};
    SmallVector<Value *> Words;
    for (unsigned I = 0; I < wordCount(T); ++I) {
      Value *Bits = Build.CreateBitCast(V, Build.getIntNTy(T->getPrimitiveSizeInBits()));
      Words.push_back(Build.CreateZExtOrTrunc(I ? Build.CreateLShr(Bits, WordBits * I) : Bits, wordType(T)));
    }
    return Words;
  }

  Value *assemble(Value *NewCall, const Output &Out) {
    auto Word = [&](unsigned I) {
      return Results.size() > 1 ? Build.CreateExtractValue(NewCall, *Out.FirstWord + I) : NewCall;
    };
    if (staysWhole(Out.T))
      return Word(0);
    Type *Integer = Build.getIntNTy(Out.T->getPrimitiveSizeInBits());
    Value *Bits = Build.CreateZExtOrTrunc(Word(0), Integer);
    for (unsigned I = 1; I < wordCount(Out.T); ++I)
      Bits = Build.CreateOr(Bits, Build.CreateShl(Build.CreateZExt(Word(I), Integer), WordBits * I));
    return Build.CreateBitCast(Bits, Out.T);
  }

  void replaceCall() {
    SmallVector<std::string> Codes(Results.size(), "=r");
    append_range(Codes, InputCodes);
    if (TouchesMemory)
      Codes.push_back("~{memory}");
    Type *Result = Results.empty()       ? Build.getVoidTy()
                   : Results.size() == 1 ? Results[0]
                                         : StructType::get(Call.getContext(), Results);
    SmallVector<Type *> Parameters(map_range(Inputs, [](Value *Input) { return Input->getType(); }));
    auto [Notes, Body] = Text.split('\n');
    std::string Described = Text.starts_with(Moves) ? (Notes + "\n" + join(Operands, " ") + "\n" + Body).str() : Text.str();
    auto *Plain = InlineAsm::get(FunctionType::get(Result, Parameters, false), Described, join(Codes, ","), Asm.hasSideEffects());
    Value *NewCall = Build.CreateCall(Plain, Inputs);

    Value *Whole = Returned ? PoisonValue::get(Call.getType()) : nullptr;
    unsigned Index = 0;
    for (const Output &Out : Outputs)
      if (Out.FirstWord && Out.Address)
        Build.CreateStore(assemble(NewCall, Out), Out.Address);
      else if (Out.FirstWord)
        Whole = Returned > 1 ? Build.CreateInsertValue(Whole, assemble(NewCall, Out), Index++) : assemble(NewCall, Out);
    if (Whole)
      Call.replaceAllUsesWith(Whole);
    // An empty `asm goto` never jumps.
    if (auto *Goto = dyn_cast<CallBrInst>(&Call)) {
      for (BasicBlock *Label : Goto->getIndirectDests())
        Label->removePredecessor(Goto->getParent(), /*KeepOneInputPHIs=*/true);
      Build.CreateBr(Goto->getDefaultDest());
    }
    Call.eraseFromParent();
  }

  const unsigned WordBits = capabilities().WordBits;
  CallBase &Call;
  const InlineAsm &Asm;
  StringRef Text;
  IRBuilder<> Build;
  SmallVector<Output> Outputs;
  /// How many outputs the statement returns.
  unsigned Returned = 0;
  SmallVector<Type *> Results;
  SmallVector<Value *> Inputs;
  SmallVector<std::string> InputCodes;
  /// What a sequence of moves needs to know of each operand.
  SmallVector<std::string> Operands;
  bool TouchesMemory = false;
};

} // namespace

void declareEffects(CallBase &Call) {
  auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
  std::string Constraints = Asm->getConstraintString().str();
  StringRef Text = Asm->getAsmString().trim(), Notes;
  if (Text.consume_front("#:"))
    std::tie(Notes, Text) = Text.split('\n');
  Text = Text.trim();
  bool NamesRegisters = !Notes.empty() && (Notes.contains('~') || StringRef(Constraints).contains("{f"));
  bool IsSequence = Text.empty() ? NamesRegisters : Text.contains(';') || Text.contains("->");
  // It cannot be seen which register an operation's operand has come from.
  for (size_t At; !IsSequence && NamesRegisters && (At = Constraints.find("{f")) != std::string::npos;)
    Constraints.replace(At, Constraints.find('}', At) + 1 - At, "r");

  std::string Name = Text.substr(Text.rfind('.') + 1).upper();
  bool Accesses = IsSequence || is_contained(Accessing, Name), HasEffects = Accesses || is_contained(Impure, Name);
  if (!HasEffects && Notes.empty())
    return;
  if (Accesses && !StringRef(Constraints).contains("~{memory}"))
    Constraints += Constraints.empty() ? "~{memory}" : ",~{memory}";
  std::string Whole = IsSequence ? (Moves + Notes + "\n" + Text).str() : Text.str();
  Call.setCalledOperand(InlineAsm::get(Asm->getFunctionType(), Whole, Constraints, HasEffects || Asm->hasSideEffects()));
  if (HasEffects)
    Call.removeFnAttr(Attribute::Memory);
}

void castOperands(CallBase &Call) {
  auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
  auto Held = [](Type *T) {
    Type *Register = fitsRegisters(T) && !T->isPtrOrPtrVectorTy() ? registerType(T) : nullptr;
    return Register && (T->isVectorTy() || Register->isVectorTy()) ? Register : T;
  };
  auto *Several = dyn_cast<StructType>(Call.getType());
  SmallVector<Type *> Outputs(Several ? Several->elements() : ArrayRef<Type *>(Call.getType()));
  SmallVector<Type *> Results(map_range(Outputs, Held)), Parameters(map_range(Asm->getFunctionType()->params(), Held));
  Type *Result = Several ? StructType::get(Call.getContext(), Results) : Results[0];
  auto IsVector = [](Type *T) { return T->isVectorTy(); };
  if (Asm->getAsmString().trim().empty() || !isa<CallInst>(Call) ||
      none_of(concat<Type *const>(Outputs, Results, Parameters, Asm->getFunctionType()->params()), IsVector))
    return;

  IRBuilder<> Build(&Call);
  auto NeedsCast = [&](Type *T) { return Held(T) != T || (T->isVectorTy() && !T->isPtrOrPtrVectorTy() && registerType(T)); };
  SmallVector<Value *> Inputs;
  for (Value *Input : Call.args())
    Inputs.push_back(NeedsCast(Input->getType()) ? toRegister(Build, Input) : Input);
  CallInst *Cast = Build.CreateCall(InlineAsm::get(FunctionType::get(Result, Parameters, false), Asm->getAsmString(),
                                                   Asm->getConstraintString(), Asm->hasSideEffects()),
                                    Inputs);
  Cast->setAttributes(Call.getAttributes());
  Cast->copyMetadata(Call);
  Value *Whole = Several ? PoisonValue::get(Several) : nullptr;
  for (auto [Index, T] : enumerate(Outputs)) {
    Value *Output = Several ? Build.CreateExtractValue(Cast, Index) : Cast;
    Output = NeedsCast(T) ? fromRegister(Build, Output, T) : Output;
    Whole = Several ? Build.CreateInsertValue(Whole, Output, Index) : Output;
  }
  Call.replaceAllUsesWith(Whole);
  Call.eraseFromParent();
}

void normaliseAssembly(CallBase &Call) { Rewriter(Call).run(); }

} // namespace tram
