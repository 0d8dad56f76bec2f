// The values of OSAL.hh: its types of words, half floats, and operands.
#ifndef TRAM_OSAL_VALUE_HH
#define TRAM_OSAL_VALUE_HH

#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

using Byte = unsigned char;
using SIntWord = int32_t;
using UIntWord = uint32_t;
using SLongWord = int64_t;
using ULongWord = uint64_t;
using FloatWord = float;
using DoubleWord = double;

namespace tram_osal {

template <class To, class From> To same_bits(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

inline ULongWord zero_extend(ULongWord value, unsigned bits) {
    return bits >= 64 ? value : value & ((ULongWord(1) << bits) - 1);
}

inline SLongWord sign_extend(ULongWord value, unsigned bits) {
    ULongWord sign = bits == 0 ? 0 : ULongWord(1) << (bits > 64 ? 63 : bits - 1);
    return SLongWord((zero_extend(value, bits) ^ sign) - sign);
}

} // namespace tram_osal

/// IEEE 754's binary16. It computes as a `float`, and rounds to nearest.
class HalfFloatWord {
public:
    HalfFloatWord() = default;
    /// From its bits.
    explicit HalfFloatWord(uint16_t bits) : bits_(bits) {}
    template <class Number, std::enable_if_t<std::is_floating_point_v<Number>, int> = 0>
    HalfFloatWord(Number number) : bits_((std::signbit(number) ? 0x8000 : 0) | rounded(std::fabs(number))) {}

    uint16_t getBinaryRep() const { return bits_; }

    operator float() const {
        int exponent = bits_ >> 10 & 31, fraction = bits_ & 1023;
        float size = exponent == 31  ? (fraction ? NAN : INFINITY)
                     : exponent == 0 ? std::ldexp(float(fraction), -24)
                                     : std::ldexp(float(fraction + 1024), exponent - 25);
        return bits_ >> 15 ? -size : size;
    }

    HalfFloatWord operator-() const { return HalfFloatWord(uint16_t(bits_ ^ 0x8000)); }

private:
    static int rounded(double size) {
        if (!(size < 65520))
            return std::isnan(size) ? 0x7e00 : 0x7c00;
        int exponent = size < 0x1p-14 ? -14 : std::ilogb(size);
        // The leading 1, and a carry out of the fraction, add to the exponent.
        return ((exponent + 14) << 10) + int(std::nearbyint(std::ldexp(size, 10 - exponent)));
    }

    uint16_t bits_ = 0;
};

/// An operand or a variable: up to 1,024 bits, which each accessor reads in its own way.
class SimValue {
public:
    static constexpr unsigned MOST_LIMBS = 16;

    /// A variable, which takes the width of what it is given.
    SimValue() = default;
    /// One that keeps this width, as a port does.
    explicit SimValue(int bits) : bits_(bits), is_fixed_(true) {
        if (bits < 1 || bits > int(64 * MOST_LIMBS))
            throw std::out_of_range("a value cannot have " + std::to_string(bits) + " bits");
    }
    SimValue(ULongWord value, int bits) : SimValue(bits) { *this = value; }
    SimValue(const SimValue &) = default;

    SimValue &operator=(const SimValue &other) { return assign(other.limbs_, (other.bits_ + 63) / 64, other.bits_); }
    SimValue &operator=(HalfFloatWord half) { return assign(half.getBinaryRep(), 16); }
    SimValue &operator=(FloatWord number) { return assign(tram_osal::same_bits<UIntWord>(number), 32); }

    SimValue &operator=(DoubleWord number) {
        // C++ makes a double of `FLT(1) * 0.5`, and half of a double means nothing.
        if (is_fixed_ && bits_ == 32)
            return *this = FloatWord(number);
        return assign(tram_osal::same_bits<ULongWord>(number), 64);
    }

    /// An `int` fills the rest of a wider port with zeros.
    template <class Integer, std::enable_if_t<std::is_integral_v<Integer> || std::is_enum_v<Integer>, int> = 0>
    SimValue &operator=(Integer value) {
        return sizeof value > 4 ? assign(ULongWord(value), 64) : assign(UIntWord(value), 32);
    }

    int width() const { return int(bits_); }
    ULongWord uLongWordValue() const { return limbs_[0]; }
    SLongWord sLongWordValue() const { return tram_osal::sign_extend(limbs_[0], bits_); }
    UIntWord uIntWordValue() const { return UIntWord(limbs_[0]); }
    SIntWord sIntWordValue() const { return SIntWord(sLongWordValue()); }
    UIntWord unsignedValue() const { return uIntWordValue(); }
    SIntWord intValue() const { return sIntWordValue(); }
    HalfFloatWord halfFloatWordValue() const { return HalfFloatWord(uint16_t(limbs_[0])); }
    FloatWord floatWordValue() const { return tram_osal::same_bits<FloatWord>(uIntWordValue()); }
    DoubleWord doubleWordValue() const { return tram_osal::same_bits<DoubleWord>(limbs_[0]); }

    /// Lanes have a power of two of bits, up to 64, and lane 0 is the lowest.
    ULongWord lane(unsigned bits, ULongWord index) const {
        ULongWord start = lane_start(bits, index);
        return tram_osal::zero_extend(limbs_[start / 64] >> start % 64, bits);
    }

    void set_lane(unsigned bits, ULongWord index, ULongWord value) {
        ULongWord change = tram_osal::zero_extend(value, bits) ^ lane(bits, index), start = index * bits;
        limbs_[start / 64] ^= change << start % 64;
        bits_ = start + bits > bits_ ? unsigned(start + bits) : bits_;
    }

    const uint64_t *limbs() const { return limbs_; }

    /// Takes `count` limbs of a value with so many bits.
    SimValue &assign(const uint64_t *limbs, unsigned count, unsigned bits) {
        bits_ = is_fixed_ ? bits_ : bits;
        for (unsigned index = 0; index < MOST_LIMBS; index++) {
            bool is_within = index < count && 64 * index < bits_;
            limbs_[index] = is_within ? tram_osal::zero_extend(limbs[index], bits_ - 64 * index) : 0;
        }
        return *this;
    }

    /// The value, read as a number of this type.
    template <class Number> Number as() const {
        if constexpr (std::is_same_v<Number, HalfFloatWord>)
            return halfFloatWordValue();
        else if constexpr (std::is_same_v<Number, FloatWord>)
            return floatWordValue();
        else if constexpr (std::is_floating_point_v<Number>)
            return doubleWordValue();
        else
            return std::is_signed_v<Number> ? Number(sLongWordValue()) : Number(uLongWordValue());
    }

    template <class Number> static SimValue of(const Number &number) {
        SimValue value;
        return value = number;
    }

    // With a number, a value is read as that number's type; with another value, as unsigned.
#define TRAM_OSAL_OPERATOR(sign)                                                                                       \
    SimValue operator sign(const SimValue &other) const { return of(uLongWordValue() sign other.uLongWordValue()); }   \
    SimValue operator sign(HalfFloatWord other) const { return of(HalfFloatWord(halfFloatWordValue() sign other)); }   \
    template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>                                   \
    SimValue operator sign(Number other) const {                                                                       \
        return of(as<decltype(+other)>() sign other);                                                                  \
    }
    TRAM_OSAL_OPERATOR(+)
    TRAM_OSAL_OPERATOR(-)
    TRAM_OSAL_OPERATOR(*)
    TRAM_OSAL_OPERATOR(/)
#undef TRAM_OSAL_OPERATOR

    bool operator==(const SimValue &other) const { return std::memcmp(limbs_, other.limbs_, sizeof limbs_) == 0; }
    template <class Number> bool operator==(Number other) const { return as<decltype(+other)>() == other; }
    template <class Other> bool operator!=(const Other &other) const { return !(*this == other); }

private:
    SimValue &assign(uint64_t limb, unsigned bits) { return assign(&limb, 1, bits); }

    ULongWord lane_start(unsigned bits, ULongWord index) const {
        unsigned room = is_fixed_ ? bits_ : 64 * MOST_LIMBS;
        if (index >= room / bits)
            throw std::out_of_range("a value of " + std::to_string(room) + " bits has no lane " +
                                    std::to_string(SLongWord(index)) + " of " + std::to_string(bits) + " bits");
        return index * bits;
    }

    /// The bits beyond the width are 0.
    uint64_t limbs_[MOST_LIMBS] = {};
    unsigned bits_ = 64;
    bool is_fixed_ = false;
};

#endif
