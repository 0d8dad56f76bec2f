// What stands behind the macros of OSAL.hh: it makes a plugin for tram_behaviour.h of a file's operations.
#ifndef TRAM_OSAL_UNIT_HH
#define TRAM_OSAL_UNIT_HH

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <new>
#include <sstream>
#include <strings.h>
#include <utility>
#include <vector>

#include "osal_value.hh"
#include "tram_behaviour.h"

namespace tram_osal {

using Operands = std::vector<SimValue>;

inline SimValue &operand(Operands &operands, SLongWord number) {
    if (number < 1 || ULongWord(number) > operands.size())
        throw std::out_of_range("there is no operand " + std::to_string(number));
    return operands[number - 1];
}

template <class State, class = void> constexpr bool is_clocked = false;
template <class State> constexpr bool is_clocked<State, std::void_t<decltype(&State::tram_clock)>> = true;

/// One function unit.
class Unit {
public:
    explicit Unit(const char *unit_name) : name(unit_name) {}
    Unit(const Unit &) = delete;

    ~Unit() {
        for (; !states_.empty(); states_.pop_back())
            guard(nullptr, [&] { states_.back().destroy(states_.back().object); });
        // There is no simulation to print through any more.
        std::cout << output.str() << std::flush;
    }

    /// The unit's instance of a class of state, which starts as zeros when it is first asked for.
    template <class State> State *state() {
        static char kind;
        for (Held &held : states_)
            if (held.kind == &kind)
                return static_cast<State *>(held.object);
        void *room = std::memset(::operator new(sizeof(State), std::align_val_t(alignof(State))), 0, sizeof(State));
        Held held{&kind, new (room) State, nullptr, [](void *object) {
                      static_cast<State *>(object)->~State();
                      ::operator delete(object, std::align_val_t(alignof(State)));
                  }};
        if constexpr (is_clocked<State>)
            held.clock = [](void *object) { static_cast<State *>(object)->tram_clock(); };
        states_.push_back(held);
        return static_cast<State *>(held.object);
    }

    void clock() {
        for (Held &held : states_)
            if (held.clock)
                held.clock(held.object);
    }

    /// Runs the user's code, passes on what it prints, and lets no exception out. Gives why it failed, or null.
    template <class Work> const char *guard(tram_host *simulator, Work work) {
        current = this, host_ = simulator;
        bool has_failed = true;
        try {
            work();
            has_failed = false;
        } catch (const std::exception &error) {
            failure_ = error.what();
        } catch (...) {
            failure_ = "the behaviour threw an exception";
        }
        if (simulator) {
            flush();
            if (has_failed)
                simulator->fail(simulator, failure_.c_str());
        }
        host_ = nullptr;
        return has_failed ? failure_.c_str() : nullptr;
    }

    void flush() {
        if (output.tellp() > 0) {
            std::string text = output.str();
            host().print(host_, reinterpret_cast<const uint8_t *>(text.data()), text.size());
            output.str({});
        }
    }

    tram_host &host() const {
        if (!host_)
            throw std::logic_error("INIT_STATE and FINALIZE_STATE cannot reach the machine");
        return *host_;
    }

    ULongWord cycle() { return cycle_ = host_ ? host_->cycle : cycle_; }

    /// The unit whose code this thread is running.
    static inline thread_local Unit *current;
    const std::string name;
    std::ostringstream output;
    Operands operands;

private:
    struct Held {
        const char *kind;
        void *object;
        void (*clock)(void *);
        void (*destroy)(void *);
    };

    std::vector<Held> states_;
    tram_host *host_ = nullptr;
    ULongWord cycle_ = 0;
    std::string failure_;
};

inline tram_host &host() { return Unit::current->host(); }

/// The unit's address space. An access need not be aligned, and may have any number of units that fits 64 bits.
struct Memory {
    template <class Value> void read(ULongWord address, int units, Value &into) const {
        into = load(address, units, host().big_endian);
    }
    template <class Value> void readLE(ULongWord address, int units, Value &into) const {
        into = load(address, units, false);
    }
    template <class Value> void readBE(ULongWord address, int units, Value &into) const {
        into = load(address, units, true);
    }
    ULongWord read(ULongWord address) const { return load(address, 1, false); }
    void write(ULongWord address, int units, ULongWord value) const { store(address, units, host().big_endian, value); }
    void writeLE(ULongWord address, int units, ULongWord value) const { store(address, units, false, value); }
    void writeBE(ULongWord address, int units, ULongWord value) const { store(address, units, true, value); }
    void write(ULongWord address, ULongWord value) const { store(address, 1, false, value); }

private:
    /// Calls `access(address, units, shift)` once if the simulator takes the access whole, and else for each unit.
    template <class Access> static void split(ULongWord address, int units, bool is_big, Access access) {
        if (units < 1 || ULongWord(units) * host().mau_bits > 64)
            throw std::out_of_range("MEMORY cannot access " + std::to_string(units) + " units at once");
        if (units <= 8 && (units & (units - 1)) == 0 && address % units == 0)
            return access(address, units, 0);
        for (int index = 0; index < units; index++)
            access(address + index, 1, host().mau_bits * (is_big ? units - 1 - index : index));
    }

    static ULongWord load(ULongWord address, int units, bool is_big) {
        ULongWord value = 0;
        split(address, units, is_big, [&](ULongWord at, int count, unsigned shift) {
            value |= host().load(&host(), at, count, is_big) << shift;
        });
        return value;
    }

    static void store(ULongWord address, int units, bool is_big, ULongWord value) {
        split(address, units, is_big, [&](ULongWord at, int count, unsigned shift) {
            host().store(&host(), at, count, is_big, zero_extend(value >> shift, count * host().mau_bits));
        });
    }
};

struct NoState {};

/// The base of an operation's class, whose own `tram_trigger` hides this one.
template <class State> struct Behaviour {
    using TramState = State;
    bool tram_trigger(Operands &) { throw std::logic_error("the operation has no TRIGGER"); }
    State *tram_state = nullptr;
};

struct Definition {
    tram_operation entry;
    void (*start)(Unit &);
    void (*run)(Operands &);
    bool is_clocked;
};

inline std::vector<Definition> &definitions() {
    static std::vector<Definition> all;
    return all;
}

template <class Operation> void run(Operands &operands) {
    Operation operation;
    operation.tram_state = Unit::current->state<typename Operation::TramState>();
    operation.tram_trigger(operands);
}

template <class Operation> void trigger(void *state, tram_host *host, const uint64_t *inputs, uint64_t *outputs) {
    Unit &unit = *static_cast<Unit *>(state);
    unit.guard(host, [&] {
        unit.cycle();
        unit.operands.clear();
        for (uint32_t index = 0; index < host->input_count + host->output_count; index++) {
            tram_operand shape = host->operands[index];
            SimValue &value = unit.operands.emplace_back(int(shape.bits));
            if (index < host->input_count)
                value.assign(std::exchange(inputs, inputs + shape.limbs), shape.limbs, shape.bits);
        }
        run<Operation>(unit.operands);
        for (uint32_t index = host->input_count; index < unit.operands.size(); index++)
            outputs = std::copy_n(unit.operands[index].limbs(), host->operands[index].limbs, outputs);
    });
}

template <class Operation> bool define(const char *name) {
    using State = typename Operation::TramState;
    definitions().push_back({{name, TRAM_ANY_COUNT, TRAM_ANY_COUNT, trigger<Operation>},
                             [](Unit &unit) { unit.state<State>(); }, run<Operation>, is_clocked<State>});
    return true;
}

/// Runs an operation of this file, or else one that tram knows. It changes only the outputs.
inline void execute_on(const char *name, Operands &operands) {
    for (const Definition &own : definitions())
        if (strcasecmp(own.entry.name, name) == 0)
            return own.run(operands);
    std::vector<tram_value> values(operands.size());
    for (size_t index = 0; index < values.size(); index++) {
        values[index].bits = operands[index].width();
        std::copy_n(operands[index].limbs(), SimValue::MOST_LIMBS, values[index].limbs);
    }
    Unit::current->flush();
    host().execute(&host(), name, values.data(), uint32_t(values.size()));
    for (size_t index = 0; index < values.size(); index++)
        operands[index].assign(values[index].limbs, SimValue::MOST_LIMBS, values[index].bits);
}

template <class Argument> SimValue as_operand(const Argument &argument) {
    if constexpr (std::is_same_v<Argument, SimValue>)
        return argument;
    else if constexpr (std::is_integral_v<Argument> && std::is_signed_v<Argument>)
        return SimValue::of(SLongWord(argument));
    else
        return SimValue::of(argument);
}

template <class... Arguments> void execute(const char *name, Arguments &&...arguments) {
    Operands operands{as_operand(arguments)...};
    execute_on(name, operands);
    // One variable may be both an input and an output, and the outputs come last.
    size_t index = 0;
    auto give_back = [&](auto &&argument) {
        if constexpr (std::is_same_v<decltype(argument), SimValue &>)
            argument = operands[index];
        index++;
    };
    (give_back(std::forward<Arguments>(arguments)), ...);
}

inline void jump(ULongWord target) { host().jump(&host(), target); }
inline void jump(const SimValue &target) { jump(target.uLongWordValue()); }

inline tram_behaviour_table table() {
    static std::vector<tram_operation> entries;
    tram_behaviour_table made{};
    for (const Definition &definition : definitions()) {
        entries.push_back(definition.entry);
        if (definition.is_clocked)
            made.clock = [](void *state, tram_host *host) {
                Unit &unit = *static_cast<Unit *>(state);
                unit.guard(host, [&] { unit.cycle(), unit.clock(); });
            };
    }
    made.version = TRAM_BEHAVIOUR_VERSION;
    made.operation_count = uint32_t(entries.size());
    made.operations = entries.data();
    made.create = [](const char *name) -> void * { return new Unit(name); };
    made.destroy = [](void *state) { delete static_cast<Unit *>(state); };
    // A behaviour may hold pointers, files or globals, none of which can be copied.
    made.save = [](const void *, uint8_t *, size_t) -> size_t { return TRAM_NO_SNAPSHOT; };
    made.restore = [](void *, const uint8_t *, size_t) {};
    return made;
}

} // namespace tram_osal

extern "C" __attribute__((weak)) const tram_behaviour_table *tram_behaviour(void) {
    static const tram_behaviour_table table = tram_osal::table();
    return &table;
}

extern "C" __attribute__((weak)) const char *tram_behaviour_attach(void *state, uint32_t operation) {
    auto &unit = *static_cast<tram_osal::Unit *>(state);
    return unit.guard(nullptr, [&] { tram_osal::definitions()[operation].start(unit); });
}

#endif
