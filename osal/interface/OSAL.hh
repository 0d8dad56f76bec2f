// The macros in which behaviours are written for OpenASIP, as `tram op build-plugin` gives them.
#ifndef TRAM_OSAL_HH
#define TRAM_OSAL_HH

#include <cassert>
#include <cstdio>

#include "osal_unit.hh"

using Var = SimValue;

// An operation is a class, so helpers may stand beside its trigger.
#define OPERATION(name) struct name##_Behavior : tram_osal::Behaviour<tram_osal::NoState> {
#define OPERATION_WITH_STATE(name, state) struct name##_Behavior : tram_osal::Behaviour<state##_State> {
#define END_OPERATION(name) \
    }; [[maybe_unused]] static const bool name##_is_defined = tram_osal::define<name##_Behavior>(#name);
#define END_OPERATION_WITH_STATE(name) \
    }; [[maybe_unused]] static const bool name##_is_defined = tram_osal::define<name##_Behavior>(#name);
#define TRIGGER public: bool tram_trigger([[maybe_unused]] tram_osal::Operands &tram_operands) {
#define END_TRIGGER return true; }
#define RETURN_READY

// This is compiled, and never run.
#define INPUT_VALIDATION public: bool tram_validate([[maybe_unused]] tram_osal::Operands &tram_operands) {
#define DECLARE_VALID return true;
#define END_INPUT_VALIDATION return false; }

#define DEFINE_STATE(state) struct state##_State {
#define END_DEFINE_STATE };
#define INIT_STATE(state) public: state##_State() {
#define END_INIT_STATE }
#define FINALIZE_STATE(state) public: ~state##_State() {
#define END_FINALIZE_STATE }
#define ADVANCE_CLOCK public: void tram_clock() {
#define END_ADVANCE_CLOCK }
#define STATE (*this->tram_state)

// Operands count from 1, inputs first.
#define IO(number) tram_osal::operand(tram_operands, number)
#define INT(number) IO(number).sIntWordValue()
#define UINT(number) IO(number).uIntWordValue()
#define LONG(number) IO(number).sLongWordValue()
#define ULONG(number) IO(number).uLongWordValue()
#define HFLT(number) IO(number).halfFloatWordValue()
#define FLT(number) IO(number).floatWordValue()
#define DBL(number) IO(number).doubleWordValue()
#define BWIDTH(number) IO(number).width()

#define SUBWORD1(number, index) UIntWord(IO(number).lane(1, index))
#define SUBWORD8(number, index) Byte(IO(number).lane(8, index))
#define SUBWORD16(number, index) uint16_t(IO(number).lane(16, index))
#define SUBWORD32(number, index) UIntWord(IO(number).lane(32, index))
#define SUBFLOAT16(number, index) HalfFloatWord(SUBWORD16(number, index))
#define SUBFLOAT32(number, index) tram_osal::same_bits<FloatWord>(SUBWORD32(number, index))
#define SUBFLOAT64(number, index) tram_osal::same_bits<DoubleWord>(IO(number).lane(64, index))
#define SET_SUBWORD1(number, index, value) IO(number).set_lane(1, index, SLongWord(value))
#define SET_SUBWORD8(number, index, value) IO(number).set_lane(8, index, SLongWord(value))
#define SET_SUBWORD16(number, index, value) IO(number).set_lane(16, index, SLongWord(value))
#define SET_SUBWORD32(number, index, value) IO(number).set_lane(32, index, SLongWord(value))
#define SET_SUBFLOAT16(number, index, value) IO(number).set_lane(16, index, HalfFloatWord(value).getBinaryRep())
#define SET_SUBFLOAT32(number, index, value) \
    IO(number).set_lane(32, index, tram_osal::same_bits<UIntWord>(FloatWord(value)))
#define SET_SUBFLOAT64(number, index, value) \
    IO(number).set_lane(64, index, tram_osal::same_bits<ULongWord>(DoubleWord(value)))

#define OSAL_WORD_WIDTH 64
#define SIGN_EXTEND(value, bits) tram_osal::sign_extend(value, bits)
#define ZERO_EXTEND(value, bits) tram_osal::zero_extend(value, bits)

#define MEMORY tram_osal::Memory()
#define MAU_SIZE int(tram_osal::host().mau_bits)
#define OUTPUT_STREAM static_cast<std::ostream &>(tram_osal::Unit::current->output)
#define RUNTIME_ERROR(text) { throw std::runtime_error(text); }
#define CYCLE_COUNT tram_osal::Unit::current->cycle()
#define FU_NAME tram_osal::Unit::current->name

#define EXEC_OPERATION(name, ...) tram_osal::execute(#name, __VA_ARGS__)
#define PROGRAM_COUNTER ULongWord(tram_osal::host().program_counter)
#define SET_PROGRAM_COUNTER(target) tram_osal::jump(target)
#define RETURN_ADDRESS static_cast<const SimValue &>(SimValue::of(tram_osal::host().return_address))
// An operation that is marked <is-call/> saves it whenever it jumps.
#define SAVE_RETURN_ADDRESS

#endif
