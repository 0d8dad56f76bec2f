#pragma once

inline int count() {
  static int calls;
  return ++calls;
}

struct Counter {
  virtual int next() { return count(); }
};

Counter *make_counter();
