#ifndef WREN_FORMATS
#define WREN_FORMATS

#ifdef WREN_WIDE
include "Nowhere.td" " is not even a token
#endif

class WrenInst<dag results, dag inputs, string text, list<dag> patterns> : Instruction {
  let Namespace = "Wren";
  let Size = 4;
  let OutOperandList = results;
  let InOperandList = inputs;
  let AsmString = text;
  let Pattern = patterns;
  bit isHot = 0; // Whether it needs a pause after it.
}

/* An encoding is mixed in. /* These nest. */ */
class ADD_Bits<bits<8> major, bits<12> minor> {
  bits<32> Inst;
  bits<4> d;
  bits<4> a;
  bits<4> b;
  let Inst{11-0} = minor;
  let Inst{31-24} = major;
  let Inst{23-12} = {d, a, b};
}

class ConstantBits<bits<8> major> {
  bits<32> Inst;
  bits<4> d;
  bits<4> a;
  bits<16> k;
  let Inst = {major, d, a, k};
}

class AccessBits<bits<8> major> {
  bits<32> Inst;
  bits<4> d;
  bits<20> at;
  let Inst = {major, d, at};
}

class Jumps {
  bit isBranch = 1;
  bit isTerminator = 1;
}

#endif
