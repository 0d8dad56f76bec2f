// Writes the instructions of a recipe.
#include "Table.h"

namespace tram::table {

int64_t Piece::of(int64_t Value) const {
  uint64_t Field = uint32_t(Value + Addend) >> Shift & maxUIntN(Bits);
  return IsSigned ? SignExtend64(Field, Bits) : Field;
}

const File &Description::fileOf(MCRegister Register) const {
  auto Found = find_if(Files, [&](const File &Each) { return Each.Class->contains(Register); });
  if (Found == Files.end())
    refuse(nullptr, "asm-operands", "an `asm` statement keeps a value in `" + Twine(registerName(Register)) + "`",
           "use the constraint \"r\"");
  return *Found;
}

/// A symbol carries the number of its piece, from 1, as its flags.
static MachineOperand pieceOf(MachineOperand Value, unsigned Index) {
  if (Value.isImm())
    return number(description().Pieces[Index].of(Value.getImm()));
  return MachineOperand::CreateMBB(Value.getMBB(), Index + 1);
}

MachineInstr *Writer::follow(const Recipe &Steps, ArrayRef<MachineOperand> Given) {
  MachineFunction &MF = *Block.getParent();
  MachineRegisterInfo &Registers = MF.getRegInfo();
  const TargetInstrInfo &Instructions = *MF.getSubtarget().getInstrInfo();
  SmallDenseMap<int64_t, Register> Temporaries;
  auto Resolve = [&](Term Each) {
    switch (Each.Kind) {
    case Term::Given:
      return Given[Each.Value].isReg() ? operand(Given[Each.Value].getReg()) : Given[Each.Value];
    case Term::Temporary: {
      Register &Held = Temporaries[Each.Value];
      if (!Held)
        Held = Registers.isSSA() ? Registers.createVirtualRegister(description().Word.Class) : Given[0].getReg();
      return operand(Held);
    }
    case Term::Register:
      return operand(Each.Value);
    case Term::Number:
      return number(Each.Value);
    case Term::PieceOfGiven:
      return pieceOf(Given.back(), Each.Value);
    }
  };

  MachineInstr *Last = nullptr;
  for (const Step &Each : Steps) {
    const MCInstrDesc &Shape = Instructions.get(Each.Opcode);
    SmallVector<MachineOperand> Operands(map_range(Each.Terms, Resolve));
    for (auto [Index, Operand] : enumerate(Operands)) {
      int Output = Shape.getOperandConstraint(Index, MCOI::TIED_TO);
      if (Output >= 0 && !Registers.isSSA() && Operand.getReg() != Operands[Output].getReg()) {
        copy(Operands[Output].getReg(), Operand.getReg());
        Operand = Operands[Output];
      }
    }
    MachineInstrBuilder Added = BuildMI(Block, Place, DL, Shape);
    for (auto [Index, Operand] : enumerate(Operands)) {
      if (!Operand.isReg()) {
        Added.add(Operand);
        continue;
      }
      if (Operand.getReg().isVirtual()) {
        Registers.constrainRegClass(Operand.getReg(), Instructions.getRegClass(Shape, Index));
        Registers.clearKillFlags(Operand.getReg());
      }
      Added.addReg(Operand.getReg(), getDefRegState(Index < Shape.getNumDefs()));
    }
    for (MachineOperand &Implicit : Added->implicit_operands())
      if (Implicit.isDef())
        Implicit.setIsDead();
    Last = Added;
  }
  return Last;
}

void Writer::copy(Register To, Register From) {
  const Description &Has = description();
  follow((To.isVirtual() ? Has.Files[0] : Has.fileOf(To)).Copy, {operand(To), operand(From)});
}

void Writer::constant(Register To, const MachineOperand &Value) {
  const auto &Ways = description().Constants;
  auto Fits = [&](const auto &Way) { return Value.isImm() && Way.first.holds(Value.getImm()); };
  follow(std::find_if(Ways.begin(), Ways.end() - 1, Fits)->second, {operand(To), Value});
}

void Writer::add(Register To, Register From, int64_t Amount) {
  const Description &Has = description();
  if (Amount == 0) {
    if (To != From)
      copy(To, From);
  } else if (Has.AddImmediates.holds(Amount)) {
    follow(Has.AddImmediate, {operand(To), operand(From), number(Amount)});
  } else {
    // The stack pointer never holds anything but an address in the stack.
    Register Held = To == From || To == Has.StackPointer ? scratch() : To;
    constant(Held, number(Amount));
    follow(Has.Add, {operand(To), operand(Held == To ? To : From), operand(Held == To ? From : Held)});
  }
}

Register Writer::scratch() const {
  MachineFunction &MF = *Block.getParent();
  if (MF.getInfo<FunctionState>()->KeepsScratch)
    return description().Scratch;
  return MF.getRegInfo().createVirtualRegister(description().Word.Class);
}

} // namespace tram::table
