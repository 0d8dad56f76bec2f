// Uses each macro of OSAL.hh.
#include "OSAL.hh"

#include <deque>

OPERATION(WIDEN)
INPUT_VALIDATION
if (INT(1) != 0) DECLARE_VALID;
END_INPUT_VALIDATION
TRIGGER
    IO(2) = INT(1);
    IO(3) = LONG(1);
    IO(4) = ULONG(1) + SIGN_EXTEND(UINT(1), 4) + ZERO_EXTEND(~0ull, OSAL_WORD_WIDTH - 62);
    IO(5) = BWIDTH(1) * 1000 + BWIDTH(5);
    RETURN_READY;
END_TRIGGER;
END_OPERATION(WIDEN);

OPERATION(FLOATS)
TRIGGER
    IO(4) = HFLT(1) + HFLT(1) == 0 ? HFLT(1) : HalfFloatWord(FLT(2));
    IO(5) = FLT(2) * 0.5;
    IO(6) = DBL(3) + HFLT(1);
END_TRIGGER
END_OPERATION(FLOATS)

OPERATION(QUOTIENT)
TRIGGER
    if (UINT(2) == 0)
        RUNTIME_ERROR("no quotient in " + FU_NAME)
    if (IO(2) == 1) {
        IO(3) = IO(1);
        return true;
    }
    IO(3) = IO(1) / IO(2);
END_TRIGGER
END_OPERATION(QUOTIENT)

OPERATION(LANES)
TRIGGER
    int lanes = BWIDTH(1) / 8;
    for (int i = 0; i < lanes; i++)
        SET_SUBWORD8(3, i, SUBWORD8(1, lanes - 1 - i));
    SET_SUBWORD16(4, 0, SUBWORD16(1, 7));
    SET_SUBFLOAT16(4, 1, -SUBFLOAT16(1, 0));
    SET_SUBWORD32(4, 1, SUBWORD32(1, UINT(2)));
    SET_SUBFLOAT32(4, 2, -SUBFLOAT32(1, 0));
    SET_SUBWORD1(4, 127, SUBWORD1(1, 8));
    SET_SUBFLOAT64(4, 2, -SUBFLOAT64(1, 1));
END_TRIGGER
END_OPERATION(LANES)

OPERATION(POKE)
TRIGGER
    MEMORY.write(UINT(1), 3, UINT(2));
    MEMORY.writeBE(UINT(1) + 3, 2, UINT(2));
    MEMORY.writeLE(UINT(1) + 5, 2, UINT(2));
END_TRIGGER
END_OPERATION(POKE)

OPERATION(PEEK)
TRIGGER
    ULongWord native, big, little;
    MEMORY.read(UINT(1), 32 / MAU_SIZE, native);
    MEMORY.readBE(UINT(1) + 3, 2, big);
    MEMORY.readLE(UINT(1) + 5, 2, little);
    IO(2) = native;
    IO(3) = big << 16 | little;
END_TRIGGER
END_OPERATION(PEEK)

OPERATION(COMPOSED)
TRIGGER
    SimValue sum;
    EXEC_OPERATION(add, IO(1), 10, sum);
    EXEC_OPERATION(SHL, sum, 1, sum);
    EXEC_OPERATION(QUOTIENT, sum, 3, IO(2));
END_TRIGGER
END_OPERATION(COMPOSED)

// Not all that it remembers is in the state, and the state cannot be copied.
static int taken;

DEFINE_STATE(QUEUE)
    std::deque<UIntWord> *waiting;
    ULongWord ticks;
INIT_STATE(QUEUE)
    waiting = new std::deque<UIntWord>;
    ticks = 0;
    OUTPUT_STREAM << "open " << FU_NAME << std::endl;
END_INIT_STATE;
FINALIZE_STATE(QUEUE)
    if (!waiting->empty())
        OUTPUT_STREAM << waiting->size() << " left" << std::endl;
    delete waiting;
END_FINALIZE_STATE;
ADVANCE_CLOCK
    ticks++;
END_ADVANCE_CLOCK;
END_DEFINE_STATE;

OPERATION_WITH_STATE(PUT, QUEUE)
TRIGGER
    STATE.waiting->push_back(UINT(1));
END_TRIGGER
END_OPERATION_WITH_STATE(PUT)

OPERATION_WITH_STATE(TAKE, QUEUE)
TRIGGER
    IO(2) = STATE.waiting->at(0) + 100 * ++taken;
    STATE.waiting->pop_front();
    OUTPUT_STREAM << STATE.ticks << " at " << CYCLE_COUNT << '\n';
END_TRIGGER
END_OPERATION_WITH_STATE(TAKE)

// A unit without this operation must not start its state.
DEFINE_STATE(ABSENT)
INIT_STATE(ABSENT)
    RUNTIME_ERROR("the device is absent");
END_INIT_STATE
END_DEFINE_STATE

OPERATION_WITH_STATE(DEVICE, ABSENT)
TRIGGER
END_TRIGGER
END_OPERATION_WITH_STATE(DEVICE)

OPERATION(SKIP)
TRIGGER
    if (UINT(1) != 0) {
        SAVE_RETURN_ADDRESS;
        SET_PROGRAM_COUNTER(PROGRAM_COUNTER + UINT(1));
    }
END_TRIGGER
END_OPERATION(SKIP)

OPERATION(BACK)
TRIGGER
    SET_PROGRAM_COUNTER(RETURN_ADDRESS);
END_TRIGGER
END_OPERATION(BACK)
