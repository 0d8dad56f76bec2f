// llc's first pass. It gives the `asm` statements that are names their text in the table's syntax, and rewrites what
// selection would get wrong.
#include "Table.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace tram::table {
namespace {

void replace(Instruction &Old, Value *New) {
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}

/// `.save_stack` gives the address of a record with the stack pointer and the frame pointer, for `.resume`.
void saveStack(CallBase &Call) {
  BasicBlock &Entry = Call.getFunction()->getEntryBlock();
  IRBuilder<> Build(&Call);
  Value *Record = IRBuilder<>(&Entry, Entry.begin()).CreateAlloca(ArrayType::get(Build.getPtrTy(), 2));
  Build.CreateStore(Build.CreateStackSave(), Record);
  Build.CreateStore(Build.CreateIntrinsic(Intrinsic::frameaddress, Build.getPtrTy(), Build.getInt32(0)),
                    Build.CreateConstGEP1_32(Build.getPtrTy(), Record, 1));
  replace(Call, Record);
}

void spellOut(CallBase &Call, const Statement &Known) {
  IRBuilder<> Build(&Call);
  auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
  SmallVector<Value *> Inputs(Call.args());
  if (StringRef(Known.Name) == ".resume" && !Inputs.empty()) {
    Value *Record = Inputs[0];
    Inputs[0] = Build.CreateLoad(Build.getPtrTy(), Build.CreateConstGEP1_32(Build.getPtrTy(), Record, 1));
    Inputs.insert(Inputs.begin(), Build.CreateLoad(Build.getPtrTy(), Record));
  }
  SmallVector<Type *> Parameters(map_range(Inputs, [](Value *Input) { return Input->getType(); }));
  FunctionType *Signature = FunctionType::get(Call.getType(), Parameters, false);
  std::string Constraints = Known.Constraints;
  if (Asm->getConstraintString().contains("~{memory}"))
    Constraints += Constraints.empty() ? "~{memory}" : ",~{memory}";
  if (Error Mismatch = InlineAsm::verify(Signature, Constraints))
    refuse(&Call, "asm-operands", "this `asm` statement does not have the operands of " + Twine(Known.Name),
           "give one value for each operand, or call the operation with its macro");
  replace(Call, Build.CreateCall(InlineAsm::get(Signature, Known.Text, Constraints, Asm->hasSideEffects()), Inputs));
}

/// The text without each `@INPUT=SPACE` that Spaces.cpp has put after it.
StringRef withoutSpaces(StringRef Text) {
  auto [Before, Note] = Text.rsplit('@');
  return Note.contains('=') && Note.find_first_not_of("0123456789=?") == StringRef::npos ? withoutSpaces(Before) : Text;
}

/// Refuses what the statement would silently lose.
void checkOperands(CallBase &Call, const InlineAsm &Asm) {
  for (const InlineAsm::ConstraintInfo &Constraint : Asm.ParseConstraints()) {
    if (Constraint.isIndirect && Asm.getAsmString().contains('$'))
      refuse(&Call, "asm-operands", "an operand of `asm` is in memory, but only the row knows how to write an address",
             "use the constraint \"r\" with the operand's address, and the clobber \"memory\"");
    for (StringRef Code : Constraint.Codes)
      if (Code.starts_with("{") && Code != "{memory}" && Code != "{cc}")
        refuse(&Call, "asm-operands", "`asm` cannot name a register as an operand or a clobber",
               "let the compiler choose it, and take a temporary as an output \"=&r\"");
  }
  SmallVector<Type *> Types(map_range(Call.args(), [](Value *Input) { return Input->getType(); }));
  append_range(Types, Call.getType()->isStructTy() ? Call.getType()->subtypes() : ArrayRef(Call.getType()));
  if (any_of(Types, [](Type *T) { return T->isIntegerTy() && T->getIntegerBitWidth() > 32; }))
    refuse(&Call, "asm-operands", "an operand of `asm` is wider than a register", "pass its two halves as operands of their own");
}

void prepareAssembly(CallBase &Call) {
  const Description &Has = description();
  auto *Asm = cast<InlineAsm>(Call.getCalledOperand());
  StringRef Text = withoutSpaces(Asm->getAsmString().trim());
  if (Text.empty())
    return normaliseAssembly(Call);
  if (Text == ".save_stack")
    return saveStack(Call);
  if (StringRef Name = Text; Name.consume_front(".number ")) {
    auto Found = find_if(Has.Numbers, [&](const Named &Each) { return Name == Each.Name; });
    return replace(Call, ConstantInt::getSigned(Call.getType(), Found == Has.Numbers.end() ? -1 : Found->Value));
  }
  // A macro may put the name of a unit or of an address space first, which means nothing here.
  StringRef Name = Text.substr(Text.rfind('.') + 1);
  bool IsName = all_of(Name, [](char Each) { return isUpper(Each) || isDigit(Each) || Each == '_'; }) &&
                !Name.empty() && !Text.contains('$') && (Call.arg_size() || !Call.getType()->isVoidTy());
  for (const Statement &Known : Has.Statements)
    if (Text.equals_insensitive(Known.Name) || (IsName && Name == Known.Name))
      return spellOut(Call, Known);
  if (IsName)
    refuse(&Call, "operation-missing", "the program asks for the operation " + Name + ", but no row of the table does it",
           "add a row whose meaning is " + Name + ", with a register for each operand");
  Call.setCalledOperand(InlineAsm::get(Asm->getFunctionType(), Text, Asm->getConstraintString(), Asm->hasSideEffects()));
  checkOperands(Call, *Asm);
}

/// Extra arguments go in words, wherever named ones of their type would go.
bool goesAsInteger(Type *T) { return T->isVectorTy() || T->isFloatingPointTy(); }

Type *integerLike(Type *T) { return Type::getIntNTy(T->getContext(), T->getPrimitiveSizeInBits()); }

void prepareCall(CallBase &Call) {
  for (Use &Extra : drop_begin(Call.args(), Call.getFunctionType()->getNumParams()))
    if (goesAsInteger(Extra->getType()))
      Extra = IRBuilder<>(&Call).CreateBitCast(Extra, integerLike(Extra->getType()));
  const Function *Callee = Call.getCalledFunction();
  if (Callee && Callee->hasFnAttribute("dontcall-error"))
    refuse(&Call, "c", "`" + Callee->getName() + "` is called, but is declared with the attribute `error`",
           Callee->getFnAttribute("dontcall-error").getValueAsString());
}

void prepareIntrinsic(IntrinsicInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::threadlocal_address:
    return replace(Call, Call.getArgOperand(0));
  case Intrinsic::readcyclecounter:
  case Intrinsic::readsteadycounter:
  case Intrinsic::read_register:
  case Intrinsic::read_volatile_register:
  case Intrinsic::write_register:
  case Intrinsic::stackaddress:
  case Intrinsic::thread_pointer:
  case Intrinsic::eh_return_i32:
  case Intrinsic::set_rounding:
    refuse(&Call, "unsupported", "the builtin behind " + Intrinsic::getBaseName(Call.getIntrinsicID()) + " cannot be compiled for a table",
           "write the instruction in an `asm` statement");
  default:
    return;
  }
}

struct Prepare : FunctionPass {
  static inline char ID = 0;
  Prepare() : FunctionPass(ID) {}
  StringRef getPassName() const override { return "tram preparation"; }

  bool doInitialization(Module &M) override {
    stripNonLineTableDebugInfo(M);
    for (GlobalValue &Global : M.global_values())
      Global.setThreadLocal(false);
    // The program is whole, so no copy of anything is left for a linker to drop.
    for (GlobalObject &Object : M.global_objects())
      Object.setComdat(nullptr);
    return true;
  }

  bool runOnFunction(Function &F) override {
    alignParameters(F);
    for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F)))) {
      auto *Call = dyn_cast<CallBase>(I);
      if (Call && Call->isInlineAsm()) {
        prepareAssembly(*Call);
      } else if (auto *Intrinsic = dyn_cast<IntrinsicInst>(I)) {
        prepareIntrinsic(*Intrinsic);
      } else if (Call) {
        prepareCall(*Call);
      } else if (auto *Local = dyn_cast<AllocaInst>(I); Local && Local->getAlign() > 8) {
        alignByHand(*Local);
      } else if (isa<VAArgInst>(I) && goesAsInteger(I->getType())) {
        IRBuilder<> Build(I);
        replace(*I, Build.CreateBitCast(Build.CreateVAArg(I->getOperand(0), integerLike(I->getType())), I->getType()));
      }
    }
    return true;
  }
};

} // namespace

FunctionPass *createPreparation() { return new Prepare(); }

} // namespace tram::table
