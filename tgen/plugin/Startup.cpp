// Defines what the runtime's `_start` and `exit` call: the constructors, `main` and the destructors.
#include "Tram.h"
#include "llvm/IR/IRBuilder.h"

namespace tram {
namespace {

/// Gives a function that the runtime mentions a new, empty body.
std::optional<IRBuilder<>> redefine(Module &M, StringRef Name) {
  Function *F = M.getFunction(Name);
  if (!F)
    return std::nullopt;
  F->deleteBody();
  return std::optional<IRBuilder<>>(std::in_place, BasicBlock::Create(M.getContext(), "", F));
}

/// Before optimisation, every parameter is stored in a local, which may have no other use.
bool isRead(const Argument &Parameter) {
  return any_of(Parameter.users(), [](const User *U) {
    auto *Store = dyn_cast<StoreInst>(U);
    return !Store || !isa<AllocaInst>(Store->getPointerOperand()) || !Store->getPointerOperand()->hasOneUse();
  });
}

/// `main` may take any of its arguments or none, and may return nothing.
void defineMainCall(Module &M) {
  Function *Main = M.getFunction("main");
  if (!Main)
    return;
  auto Build = redefine(M, "__tram_call_main");
  if (!Build)
    return;
  // Inlined before the call of `exit`, which never returns, all of `main` would be taken for cold code.
  Main->removeFnAttr(Attribute::AlwaysInline);
  Main->addFnAttr(Attribute::NoInline);
  Function *Caller = Build->GetInsertBlock()->getParent();
  SmallVector<Value *> Offered(make_pointer_range(Caller->args())), Arguments;
  Function *Fetch = M.getFunction("__tram_given_arguments"), *Count = M.getFunction("__tram_count_arguments");
  if (Fetch && Count && any_of(Main->args(), [](const Argument &Each) { return Each.getArgNo() < 2 && isRead(Each); })) {
    Offered[1] = Build->CreateCall(Fetch, Offered[1]);
    Offered[0] = Build->CreateCall(Count, Offered[1]);
  }
  for (Argument &Wanted : Main->args()) {
    Value *Given = Wanted.getArgNo() < Offered.size() ? Offered[Wanted.getArgNo()] : nullptr;
    Arguments.push_back(Given && Given->getType() == Wanted.getType() ? Given : Constant::getNullValue(Wanted.getType()));
  }
  Value *Status = Build->CreateCall(Main, Arguments);
  Build->CreateRet(Status->getType()->isIntegerTy() ? Build->CreateSExtOrTrunc(Status, Build->getInt32Ty())
                                                    : Build->getInt32(0));
}

/// A function to call, and its priority. Lower ones are constructed first and destroyed last.
using Entry = std::pair<int64_t, Constant *>;
constexpr int64_t DefaultPriority = 65535;

/// Takes away the list that the attributes `constructor` and `destructor` fill.
void takeList(Module &M, StringRef Name, SmallVectorImpl<Entry> &Entries) {
  GlobalVariable *List = M.getNamedGlobal(Name);
  if (!List)
    return;
  for (unsigned I = 0; Constant *Element = List->getInitializer()->getAggregateElement(I); ++I)
    Entries.emplace_back(cast<ConstantInt>(Element->getAggregateElement(0u))->getZExtValue(),
                         Element->getAggregateElement(1));
  List->eraseFromParent();
}

void addPointers(Constant *Part, int64_t Priority, SmallVectorImpl<Entry> &Entries) {
  if (isa<ConstantAggregate>(Part))
    for (Value *Element : Part->operand_values())
      addPointers(cast<Constant>(Element), Priority, Entries);
  else if (isa<GlobalValue>(Part->stripPointerCasts()))
    Entries.emplace_back(Priority, Part);
}

/// The priority of what lies in `Section`, if that is `Name` or `Name.PRIORITY`.
std::optional<int64_t> priorityIn(StringRef Section, StringRef Name) {
  int64_t Priority = DefaultPriority;
  if (!Section.consume_front(Name) || !Section.empty() && (!Section.consume_front(".") || Section.getAsInteger(10, Priority)))
    return std::nullopt;
  return Priority;
}

/// Adds the pointers in an ELF section. The older sections `.ctors` and `.dtors` count and run the other way round.
void addSection(Module &M, StringRef Name, SmallVectorImpl<Entry> &Entries) {
  bool IsOlder = !Name.ends_with("_array");
  size_t First = Entries.size();
  for (GlobalVariable &Variable : M.globals())
    if (auto Priority = priorityIn(Variable.getSection(), Name); Priority && Variable.hasInitializer()) {
      bool IsNumbered = Variable.getSection() != Name;
      addPointers(Variable.getInitializer(), IsOlder && IsNumbered ? DefaultPriority - *Priority : *Priority, Entries);
    }
  if (IsOlder)
    std::reverse(Entries.begin() + First, Entries.end());
}

void defineCalls(Module &M, StringRef Caller, ArrayRef<Entry> Entries) {
  if (auto Build = redefine(M, Caller)) {
    for (auto [Priority, Callee] : Entries)
      Build->CreateCall(FunctionType::get(Build->getVoidTy(), false), Callee);
    Build->CreateRetVoid();
  }
}

} // namespace

void defineStartAndEnd(Module &M) {
  for (Function &F : M)
    if (priorityIn(F.getSection(), ".init") || priorityIn(F.getSection(), ".fini"))
      refuse(nullptr, "unsupported", "`" + F.getName() + "` is in the section " + F.getSection() + ", which is never run",
             "give it the attribute `constructor` or `destructor` instead");
  defineMainCall(M);

  SmallVector<Entry> Constructors, Destructors;
  addSection(M, ".preinit_array", Constructors);
  size_t Early = Constructors.size();
  addSection(M, ".init_array", Constructors);
  addSection(M, ".ctors", Constructors);
  takeList(M, "llvm.global_ctors", Constructors);
  stable_sort(drop_begin(Constructors, Early), less_first());
  defineCalls(M, "__tram_call_constructors", Constructors);

  addSection(M, ".fini_array", Destructors);
  addSection(M, ".dtors", Destructors);
  takeList(M, "llvm.global_dtors", Destructors);
  stable_sort(Destructors, less_first());
  std::reverse(Destructors.begin(), Destructors.end());
  defineCalls(M, "__tram_call_destructors", Destructors);
}

} // namespace tram
