// Uses the machine's operations for the numbers whose types selection does not keep: halves and doubles, and with
// 64-bit words also floats and the products and quotients of `int`. What is left goes to the library.
//
// Such a value is just its bits in a register. TGen has found which operations compute the same as shipped ones, and
// these are called by the shipped names.
#include "Tram.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace tram {
namespace {

/// Indexed by LLVM's predicate, which is a set of the outcomes equal (1), greater (2), less (4) and unordered (8).
constexpr const char *Comparisons[] = {"",     "EQ",  "GT",  "GE",  "LT",  "LE",  "NE", "ORD",
                                       "UORD", "EQU", "GTU", "GEU", "LTU", "LEU", "NEU"};

/// How the names of the shipped operations on a float type end.
StringRef letter(Type *T) { return T->isHalfTy() ? "H" : T->isFloatTy() ? "F" : T->isDoubleTy() ? "D" : "?"; }

/// Rewrites one instruction. Each method gives null where the machine has nothing to offer.
class Rewriter {
public:
  explicit Rewriter(Instruction &I) : I(I), Build(&I) {}

  Value *run() {
    auto *Intrinsic = dyn_cast<IntrinsicInst>(&I);
    switch (I.getOpcode()) {
    case Instruction::FAdd:
    case Instruction::FSub:
      if (Value *Sum = withProduct())
        return Sum;
      return arithmetic(I.getOpcode() == Instruction::FAdd ? "ADD" : "SUB", 2);
    case Instruction::FMul:
      return arithmetic("MUL", 2);
    case Instruction::FDiv:
      return arithmetic("DIV", 2);
    case Instruction::FNeg:
      return call("NEG" + letter(I.getType()), I.getType(), I.getOperand(0));
    case Instruction::Call:
      if (Intrinsic && Intrinsic->getIntrinsicID() == Intrinsic::fabs)
        return call("ABS" + letter(I.getType()), I.getType(), I.getOperand(0));
      return Intrinsic && Intrinsic->getIntrinsicID() == Intrinsic::sqrt ? arithmetic("SQRT", 1) : nullptr;
    case Instruction::FCmp:
      return compare();
    case Instruction::FPExt:
    case Instruction::FPTrunc:
      return changeFormat();
    case Instruction::SIToFP:
    case Instruction::UIToFP:
    case Instruction::FPToSI:
    case Instruction::FPToUI:
      return convert();
    case Instruction::Mul:
      return integer("MUL", ISD::MUL, false);
    case Instruction::SDiv:
      return integer("DIV", ISD::SDIV, true);
    case Instruction::UDiv:
      return integer("DIVU", ISD::UDIV, false);
    case Instruction::SRem:
      return integer("MOD", ISD::SREM, true);
    case Instruction::URem:
      return integer("MODU", ISD::UREM, false);
    default:
      return nullptr;
    }
  }

private:
  bool has(const Twine &Name) const { return Can.callable("as." + Name); }

  Value *call(const Twine &Name, Type *Result, ArrayRef<Value *> Inputs) {
    if (!has(Name))
      return nullptr;
    SmallVector<Value *> Registers(map_range(Inputs, [&](Value *Input) { return toRegister(Build, Input); }));
    SmallVector<Type *> Types(map_range(Registers, [](Value *Input) { return Input->getType(); }));
    FunctionCallee Callee =
        I.getModule()->getOrInsertFunction(("tram.as." + Name).str(), FunctionType::get(registerType(Result), Types, false));
    CallInst *Call = Build.CreateCall(Callee, Registers);
    Call->setDoesNotAccessMemory();
    return fromRegister(Build, Call, Result);
  }

  /// The value, or what it is rewritten to.
  Value *rewritten(Value *V) {
    auto *Made = dyn_cast<Instruction>(V);
    Value *Better = Made ? Rewriter(*Made).run() : nullptr;
    if (Better)
      Made->eraseFromParent();
    return Better ? Better : V;
  }

  /// Halves are computed as floats. That rounds correctly, since a float has more than twice the digits.
  bool goesThroughFloat(Type *T) const { return T->isHalfTy() && (has("CHF") || has("CFH") || has("ADDF")); }
  Value *asFloat(Value *Half) { return rewritten(Build.CreateFPExt(Half, Build.getFloatTy())); }
  Value *asHalf(Value *Float) { return rewritten(Build.CreateFPTrunc(rewritten(Float), Build.getHalfTy())); }

  Value *arithmetic(StringRef Name, unsigned Count) {
    Type *T = I.getType();
    SmallVector<Value *> Inputs(make_range(I.op_begin(), I.op_begin() + Count));
    if (Value *Result = call(Name + letter(T), T, Inputs))
      return Result;
    if (StringRef Other = Name == "ADD" ? "SUB" : Name == "SUB" ? "ADD" : "?"; has(Other + letter(T)))
      return call(Other + letter(T), T, {Inputs[0], rewritten(Build.CreateFNeg(Inputs[1]))});
    if (!goesThroughFloat(T))
      return nullptr;
    for (Value *&Input : Inputs)
      Input = asFloat(Input);
    return asHalf(Count == 1 ? Build.CreateUnaryIntrinsic(Intrinsic::sqrt, Inputs[0])
                             : Build.CreateBinOp(Instruction::BinaryOps(I.getOpcode()), Inputs[0], Inputs[1]));
  }

  /// The shipped multiply-adds round the product, so they compute the same as the two instructions.
  Value *withProduct() {
    bool Adds = I.getOpcode() == Instruction::FAdd;
    for (unsigned Side = Adds ? 0 : 1; Side < 2; ++Side)
      if (auto *Product = dyn_cast<Instruction>(I.getOperand(Side));
          Product && Product->getOpcode() == Instruction::FMul && Product->hasOneUse() && Product->getParent() == I.getParent())
        return call((Adds ? "MAC" : "MSU") + letter(I.getType()), I.getType(),
                    {I.getOperand(1 - Side), Product->getOperand(0), Product->getOperand(1)});
    return nullptr;
  }

  /// The fewest of the machine's comparisons whose outcomes together are those wanted, or none.
  SmallVector<CmpInst::Predicate> cover(unsigned Wanted, Type *T) const {
    SmallVector<CmpInst::Predicate> Tests;
    for (unsigned Left = Wanted; Left; Left &= ~Tests.back()) {
      unsigned Best = 0;
      for (unsigned Test = 1; Test < std::size(Comparisons); ++Test)
        if (!(Test & ~Wanted) && popcount(Test & Left) > popcount(Best & Left) &&
            (has(Comparisons[Test] + letter(T)) ||
             has(Comparisons[CmpInst::getSwappedPredicate(CmpInst::Predicate(Test))] + letter(T))))
          Best = Test;
      if (!Best)
        return {};
      Tests.push_back(CmpInst::Predicate(Best));
    }
    return Tests;
  }

  Value *compare() {
    auto &Comparison = cast<FCmpInst>(I);
    Value *A = I.getOperand(0), *B = I.getOperand(1);
    Type *T = A->getType();
    auto Tests = cover(Comparison.getPredicate(), T), Opposite = cover(Comparison.getInversePredicate(), T);
    bool Inverts = !Opposite.empty() && (Tests.empty() || Opposite.size() < Tests.size());
    if (Tests.empty() && !Inverts) {
      if (!goesThroughFloat(T))
        return nullptr;
      A = asFloat(A);
      return rewritten(Build.CreateFCmp(Comparison.getPredicate(), A, asFloat(B)));
    }
    Type *Result = Build.getIntNTy(T->isDoubleTy() ? 64 : 32);
    Value *Any = nullptr;
    for (CmpInst::Predicate Test : Inverts ? Opposite : Tests) {
      Value *Holds = call(Comparisons[Test] + letter(T), Result, {A, B});
      Holds = Holds ? Holds : call(Comparisons[CmpInst::getSwappedPredicate(Test)] + letter(T), Result, {B, A});
      Holds = Build.CreateTrunc(Holds, Build.getInt1Ty());
      Any = Any ? Build.CreateOr(Any, Holds) : Holds;
    }
    return Inverts ? Build.CreateNot(Any) : Any;
  }

  Value *changeFormat() {
    Value *From = I.getOperand(0);
    if (From->getType()->isHalfTy() && I.getType()->isDoubleTy())
      return rewritten(Build.CreateFPExt(asFloat(From), I.getType()));
    return call("C" + letter(From->getType()) + letter(I.getType()), I.getType(), From);
  }

  /// Between a float and an integer. An unsigned one that is narrower than the operation's fits the signed operation.
  Value *convert() {
    Value *From = I.getOperand(0);
    bool ToFloat = isa<SIToFPInst, UIToFPInst>(I), Signed = isa<SIToFPInst, FPToSIInst>(I);
    Type *Float = ToFloat ? I.getType() : From->getType(), *Integer = ToFloat ? From->getType() : I.getType();
    IntegerType *Whole = Build.getIntNTy(Float->isDoubleTy() ? 64 : 32);
    StringRef Size = Float->isDoubleTy() ? "L" : "I";
    std::string Name = (ToFloat ? "C" + Size + letter(Float) : "C" + letter(Float) + Size).str();
    unsigned Bits = Integer->getScalarSizeInBits();
    Name += Signed || (Bits < Whole->getBitWidth() && has(Name)) ? "" : "U";
    if (Bits <= Whole->getBitWidth() && has(Name))
      return ToFloat ? call(Name, Float, Build.CreateIntCast(From, Whole, Signed))
                     : Build.CreateTrunc(call(Name, Whole, From), Integer);
    if (!goesThroughFloat(Float))
      return nullptr;
    // An integer that a float must round is beyond the largest half anyway.
    auto Opcode = Instruction::CastOps(I.getOpcode());
    return ToFloat ? asHalf(Build.CreateCast(Opcode, From, Build.getFloatTy()))
                   : rewritten(Build.CreateCast(Opcode, asFloat(From), Integer));
  }

  /// For an `int`, where the operation on 64 bits would be a routine. Powers of two are left to shifts.
  Value *integer(StringRef Name, unsigned Node, bool Signed) {
    auto *Known = dyn_cast<ConstantInt>(I.getOperand(1));
    bool Multiplies = Node == ISD::SREM || Node == ISD::UREM;
    StringRef Quotient = Signed ? "DIV" : "DIVU";
    if (Can.Nodes[Node] || !I.getType()->isIntegerTy() || I.getType()->getIntegerBitWidth() > 32 ||
        (Known && Known->getValue().isPowerOf2()) || !(has(Name) || (Multiplies && has(Quotient))))
      return nullptr;
    Type *Int = Build.getInt32Ty();
    Value *A = Build.CreateIntCast(I.getOperand(0), Int, Signed), *B = Build.CreateIntCast(I.getOperand(1), Int, Signed);
    Value *Result = call(Name, Int, {A, B});
    Result = Result ? Result : Build.CreateSub(A, rewritten(Build.CreateMul(call(Quotient, Int, {A, B}), B)));
    return Build.CreateTrunc(Result, I.getType());
  }

  const Capabilities &Can = capabilities();
  Instruction &I;
  IRBuilder<> Build;
};

} // namespace

void callOperations(Function &F) {
  if (none_of(capabilities().Callables, [](const Callable &Each) { return StringRef(Each.Name).starts_with("as."); }))
    return;
  // Backwards, so that a sum sees its product before that is rewritten.
  SmallVector<Instruction *> All(make_pointer_range(instructions(F)));
  for (Instruction *I : reverse(All))
    if (I->getOpcode() == Instruction::FMul && I->use_empty()) {
      I->eraseFromParent();
    } else if (Value *Result = Rewriter(*I).run()) {
      I->replaceAllUsesWith(Result);
      I->eraseFromParent();
    }
}

} // namespace tram
