// Tells tram's compiler what it needs to lay out memory, by lines at the end of the listing:
//
//   link provided NAME                     the program only declares it, and the compiler has an address for it
//   link section NAME VARIABLE...          these lie together, in this order
//   link fixed VARIABLE ADDRESS
//   link access SPACE ADDRESS SIZE PLACE   by a pointer that is made from a number, or to a declared variable that is
//                                          placed; the size is ? if an index is added
#include "Tram.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace tram {
namespace {

cl::list<std::string> PlacedVariables("tram-place", cl::desc("NAME=ADDRESS of a variable"));
cl::list<std::string> PlacedSections("tram-place-section", cl::desc("A section that is given an address"));

/// LLVM does not raise the alignment of a variable in a section.
constexpr StringRef FixedSection = ".tram.fixed";

void provide(GlobalValue &Declared) {
  Declared.setLinkage(GlobalValue::ExternalLinkage);
  addNote(*Declared.getParent(), "link provided " + word(Declared.getName()));
}

void fix(GlobalVariable &Variable) {
  appendToCompilerUsed(*Variable.getParent(), {&Variable});
  if (!Variable.hasSection())
    Variable.setSection(FixedSection);
}

/// `_TRAM_AT` is an annotation, since that takes any constant expression.
void readAnnotations(Module &M) {
  GlobalVariable *List = M.getNamedGlobal("llvm.global.annotations");
  for (unsigned I = 0; Constant *Entry = List ? List->getInitializer()->getAggregateElement(I) : nullptr; ++I) {
    auto *Variable = dyn_cast<GlobalVariable>(Entry->getOperand(0)->stripPointerCasts());
    auto *Arguments = dyn_cast<GlobalVariable>(Entry->getOperand(4)->stripPointerCasts());
    if (StringRef Text; !getConstantStringInfo(Entry->getOperand(1), Text) || Text != "tram_at")
      continue;
    auto *Address = Arguments ? dyn_cast_or_null<ConstantInt>(Arguments->getInitializer()->getAggregateElement(0u)) : nullptr;
    if (!Variable || !Address)
      refuse(nullptr, "unsupported", "`" + Entry->getOperand(0)->getName() + "` cannot be placed by _TRAM_AT",
             "use it on a variable, with a number as the address");
    fix(*Variable);
    addNote(M, "link fixed " + word(Variable->getName()) + " " + utostr(Address->getZExtValue()));
  }
}

void gatherSections(Module &M) {
  MapVector<StringRef, SmallVector<GlobalValue *>> Sections;
  for (GlobalVariable &Variable : M.globals())
    if (Variable.hasSection() && Variable.hasInitializer())
      Sections[Variable.getSection()].push_back(&Variable);
  for (auto &[Name, Members] : Sections) {
    bool LiesTogether = is_contained(PlacedSections, Name);
    for (StringRef Prefix : {"__start_", "__stop_"})
      if (GlobalValue *Bound = M.getNamedValue((Prefix + Name).str()); Bound && Bound->isDeclaration()) {
        provide(*Bound);
        LiesTogether = true;
      }
    if (!LiesTogether)
      continue;
    appendToCompilerUsed(M, Members);
    std::string Line = "link section " + word(Name);
    for (GlobalValue *Member : Members)
      Line += " " + word(Member->getName());
    addNote(M, Line);
  }
}

std::string accessLine(const Value &Pointer, uint64_t Address, std::optional<uint64_t> Size) {
  return "link access " + utostr(Pointer.getType()->getPointerAddressSpace()) + " " + utostr(Address) + " " +
         (Size ? utostr(*Size) : "?");
}

/// It takes no memory, but the program's own data must keep clear of it, unless its address only serves as a number.
void placeDeclared(GlobalVariable &Declared, uint64_t Address) {
  provide(Declared);
  Declared.removeDeadConstantUsers();
  if (all_of(Declared.users(), IsaPred<PtrToIntOperator>))
    return;
  Type *Contents = Declared.getValueType();
  uint64_t Size = Contents->isSized() ? Declared.getDataLayout().getTypeStoreSize(Contents).getKnownMinValue() : 0;
  addNote(*Declared.getParent(), accessLine(Declared, Address, Size ? std::optional(Size) : std::nullopt) + " " +
                                     word(("--place " + Declared.getName()).str()));
}

std::optional<uint64_t> numberBehind(const Value *Pointer) {
  auto *Cast = dyn_cast<Operator>(Pointer);
  auto *Number = Cast && Cast->getOpcode() == Instruction::IntToPtr ? dyn_cast<ConstantInt>(Cast->getOperand(0)) : nullptr;
  return Number ? std::optional(Number->getZExtValue()) : std::nullopt;
}

void noteAccess(const Instruction &I, const Value *Pointer, std::optional<uint64_t> Size, StringSet<> &Seen) {
  const DataLayout &Layout = I.getDataLayout();
  APInt Offset(Layout.getIndexTypeSizeInBits(Pointer->getType()), 0);
  const Value *Base = Pointer->stripAndAccumulateConstantOffsets(Layout, Offset, /*AllowNonInbounds=*/true);
  SmallVector<const Value *> Origins;
  getUnderlyingObjects(Base, Origins);
  for (const Value *Origin : Origins) {
    std::optional<uint64_t> Address = numberBehind(Origin);
    if (!Address)
      continue;
    bool IsExact = Origin == Base;
    std::string Line = IsExact ? accessLine(*Pointer, (Offset + *Address).getZExtValue(), Size)
                               : accessLine(*Pointer, *Address, std::nullopt);
    const DebugLoc &Place = I.getDebugLoc();
    std::string Where = Place ? (Place->getFilename() + ":" + Twine(Place.getLine())).str() : I.getFunction()->getName().str();
    if (Seen.insert(Line).second)
      addNote(*const_cast<Module *>(I.getModule()), Line + " " + word(Where));
  }
}

} // namespace

void placeVariables(Module &M) {
  gatherSections(M);
  readAnnotations(M);
  // Of several addresses for a name, the last counts.
  MapVector<StringRef, uint64_t> Addresses;
  for (StringRef Option : PlacedVariables) {
    auto [Name, Address] = Option.rsplit('=');
    Address.getAsInteger(10, Addresses[Name]);
  }
  for (auto [Name, Address] : Addresses)
    if (GlobalVariable *Variable = M.getNamedGlobal(Name))
      Variable->hasInitializer() ? fix(*Variable) : placeDeclared(*Variable, Address);
}

bool noteConstantAddresses(Module &M) {
  StringSet<> Seen;
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (const Value *Pointer = getLoadStorePointerOperand(&I)) {
        noteAccess(I, Pointer, M.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)).getKnownMinValue(), Seen);
      } else if (auto *Block = dyn_cast<MemIntrinsic>(&I)) {
        auto *Length = dyn_cast<ConstantInt>(Block->getLength());
        auto Size = Length ? std::optional(Length->getZExtValue()) : std::nullopt;
        noteAccess(I, Block->getRawDest(), Size, Seen);
        if (auto *Transfer = dyn_cast<MemTransferInst>(Block))
          noteAccess(I, Transfer->getRawSource(), Size, Seen);
      }
  return false;
}

} // namespace tram
