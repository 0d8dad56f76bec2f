// Tells the runtime which conversions the formats of `printf` and `scanf` hold, so that the optimiser drops the code
// for the others. The runtime's stdio/format.h is the other half. Whatever is in doubt keeps all the code.
#include "Tram.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

namespace tram {
namespace {

/// A function of the runtime that all formats of one kind reach, as its second argument.
struct Engine {
  StringRef Name;
  bool Scans;
  unsigned CharacterBits;
};

constexpr Engine Engines[] = {{"__tram_print", false, 8},
                              {"__tram_print_wide", false, 32},
                              {"__tram_scan", true, 8},
                              {"__tram_scan_wide", true, 32},
                              {"__tram_scan_stream", true, 8},
                              {"__tram_scan_stream_wide", true, 32}};

/// Follows an engine's format back to its sources, in code that has not been optimised.
struct Formats {
  Engine Reader;
  /// The characters in the conversions of the literal formats.
  std::bitset<128> Found;
  /// Whether there may be other formats, or conversions that no standard has.
  bool InDoubt = false;
  /// For formats that take their arguments in order, the conversion of each argument, or `*` for a width or precision.
  std::string Arguments;
  SmallPtrSet<Value *, 32> Seen;

  void trace(Value *Format) {
    if (!Seen.insert(Format).second)
      return;
    ConstantDataArraySlice Literal;
    if (auto *Choice = dyn_cast<SelectInst>(Format)) {
      trace(Choice->getTrueValue());
      trace(Choice->getFalseValue());
    } else if (auto *Join = dyn_cast<PHINode>(Format)) {
      for (Value *Incoming : Join->incoming_values())
        trace(Incoming);
    } else if (auto *Parameter = dyn_cast<Argument>(Format)) {
      traceCallers(*Parameter);
    } else if (auto *Load = dyn_cast<LoadInst>(Format); Load && isa<AllocaInst>(Load->getPointerOperand())) {
      traceStores(*Load->getPointerOperand());
    } else if (Format->getType()->isPointerTy() && getConstantDataArrayInfo(Format, Literal, Reader.CharacterBits)) {
      read(Literal);
    } else {
      InDoubt = true;
    }
  }

  void traceCallers(Argument &Parameter) {
    InDoubt |= Parameter.hasByValAttr();
    for (Use &U : Parameter.getParent()->uses()) {
      auto *Call = dyn_cast<CallBase>(U.getUser());
      if (Call && Call->isCallee(&U) && Parameter.getArgNo() < Call->arg_size())
        trace(Call->getArgOperand(Parameter.getArgNo()));
      else
        InDoubt = true;
    }
  }

  void traceStores(Value &Local) {
    for (User *U : Local.users())
      if (auto *Store = dyn_cast<StoreInst>(U); Store && Store->getValueOperand() != &Local)
        trace(Store->getValueOperand());
      else
        InDoubt |= !isa<LoadInst>(U) && !cast<Instruction>(U)->isLifetimeStartOrEnd();
  }

  void read(const ConstantDataArraySlice &Literal) {
    std::string Ascii;
    for (uint64_t I = 0; I < Literal.Length && Literal[I]; ++I)
      Ascii.push_back(Literal[I] < 128 ? Literal[I] : '?');
    for (StringRef Text = Ascii; !InDoubt && Text.contains('%');)
      Text = readConversion(Text.split('%').second);
  }

  /// `Text` follows a percent sign. Gives what follows the conversion.
  StringRef readConversion(StringRef Text) {
    auto Take = [&](StringRef Characters) {
      StringRef Taken = Text.take_front(Text.find_first_not_of(Characters));
      Text = Text.drop_front(Taken.size());
      return Taken;
    };
    StringRef Options = Take(Reader.Scans ? "'I*$0123456789m" : "-+ #'I*$.0123456789");
    unsigned Digits = 0;
    for (char C : Options) {
      Found.set(C >= '1' && C <= '9' ? '1' : C);
      // A long number may overflow a count, as one that comes through `*` may.
      Digits = isDigit(C) ? Digits + 1 : 0;
      if (Digits > 4)
        Found.set('*');
    }

    StringRef Size;
    if (Text.consume_front("wf") || Text.consume_front("w")) {
      Found.set('w');
      InDoubt |= Take("0123456789").size() > 2;
    } else {
      Size = Take("hlLjztqZ");
    }
    for (char C : Size)
      Found.set(C);
    if (Size.count('l') > 1 || Size.contains('j') || Size.contains('q'))
      Found.set('L');

    StringRef Known = Reader.Scans ? "diuxXobpaAeEfFgGcCsSn%[" : "diuxXobBpaAeEfFgGcCsSn%m";
    if (Text.empty() || !Known.contains(Text[0])) {
      InDoubt = true;
      return Text;
    }
    char Conversion = Text[0];
    Text = Text.drop_front();
    Found.set(Conversion);
    Arguments.append(Options.count('*'), '*');
    Arguments.append(Conversion != '%' && Conversion != 'm', Conversion);
    if (Size.contains('l') && (Conversion == 'c' || Conversion == 's'))
      Found.set(toUpper(Conversion));
    // In a set, a percent sign starts nothing, and the first character may be a bracket.
    return Conversion == '[' ? Text.substr(Text.find(']', Text.starts_with("^") + 1)) : Text;
  }
};

/// Whether any call passes a float as an extra argument, without which no format can print one.
bool passesExtraFloat(Module &M) {
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallBase>(&I))
        for (Value *Extra : drop_begin(Call->args(), Call->getFunctionType()->getNumParams()))
          if (Extra->getType()->isFloatingPointTy())
            return true;
  return false;
}

/// Whether this is the constant that the runtime's stdio.h defines `stdout` as.
bool isStandardOutput(const Value *Stream) {
  auto *Cast = dyn_cast<ConstantExpr>(Stream);
  auto *Number = Cast && Cast->isCast() ? dyn_cast<ConstantInt>(Cast->getOperand(0)) : nullptr;
  return Number && Number->equalsInt(16);
}

/// LLVM would turn these calls into simpler ones, such as `fprintf` into `fwrite`. What it calls may be linked late,
/// and then knows only of standard output as the program got it.
void keepCallsOnStreams(Module &M) {
  constexpr std::pair<StringRef, int> Writers[] = {{"printf", -1}, {"puts", -1}, {"fprintf", 0}, {"fputs", 1}, {"fwrite", 3}};
  Function *Reopen = M.getFunction("freopen");
  bool MayReopen = Reopen && !Reopen->use_empty();
  for (auto [Name, Stream] : Writers)
    if (Function *Writer = M.getFunction(Name))
      for (User *U : Writer->users())
        if (auto *Call = dyn_cast<CallBase>(U); Call && Call->getCalledFunction() == Writer)
          if (MayReopen || (Stream >= 0 && Stream < int(Call->arg_size()) && !isStandardOutput(Call->getArgOperand(Stream))))
            Call->addFnAttr(Attribute::NoBuiltin);
}

} // namespace

bool isPrintedAsNumber(const CallBase &Call, unsigned Index) {
  const Function *Callee = Call.getCalledFunction();
  unsigned Fixed = Call.getFunctionType()->getNumParams();
  ConstantDataArraySlice Literal;
  Formats One{Engines[0]};
  if (!Callee || !Callee->getName().ends_with("printf") || Fixed == 0 ||
      !getConstantDataArrayInfo(Call.getArgOperand(Fixed - 1), Literal, One.Reader.CharacterBits))
    return false;
  One.read(Literal);
  StringRef Conversion = StringRef(One.Arguments).substr(Index - Fixed, 1);
  return !One.InDoubt && !One.Found['$'] && Conversion.find_first_of("pdiouxXbB") == 0;
}

void specialiseFormatters(Module &M) {
  keepCallsOnStreams(M);
  for (const Engine &Reader : Engines) {
    Function *F = M.getFunction(Reader.Name);
    GlobalVariable *Table = M.getNamedGlobal((Reader.Name + "_never").str());
    if (!F || !Table)
      continue;
    Formats All{Reader};
    All.trace(F->getArg(1));
    std::bitset<128> Possible;
    if (All.InDoubt) {
      Possible.set();
      if (!Reader.Scans && !passesExtraFloat(M))
        for (char C : StringRef("aefgAEFG"))
          Possible.reset(C);
    }
    Possible |= All.Found;
    SmallVector<uint8_t> Never;
    for (size_t C = 0; C < Possible.size(); ++C)
      Never.push_back(!Possible[C]);
    Table->setInitializer(ConstantDataArray::get(M.getContext(), Never));
    Table->setConstant(true);
  }
}

} // namespace tram
