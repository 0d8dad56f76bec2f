#include <algorithm>
#include <cstdio>
#include <deque>
#include <list>
#include <map>
#include <numeric>
#include <ranges>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

volatile unsigned seed = 7;

[[gnu::noinline]] static void show(std::span<const int> numbers) {
  for (int number : numbers)
    std::printf("%d ", number);
  std::puts("");
}

template <class Range> static void show_all(Range &&range) {
  std::vector<int> numbers;
  std::ranges::copy(range, std::back_inserter(numbers));
  show(numbers);
}

int main() {
  std::vector<int> numbers(40);
  std::ranges::generate(numbers, [state = +seed]() mutable { return (state = state * 1103515245 + 12345) >> 25; });
  std::list<int> list(numbers.begin(), numbers.begin() + 9);
  list.reverse();
  show_all(list);
  std::deque<int> deque;
  std::map<int, int> counts;
  std::unordered_map<std::string, int> names;
  for (int number : numbers) {
    deque.push_front(number);
    counts[number % 7]++;
    names["the number " + std::to_string(number % 20)] += number;
  }
  counts.erase(3);
  show_all(counts | std::views::values);
  std::sort(numbers.begin(), numbers.end());
  show_all(numbers | std::views::filter([](int number) { return number % 2; }) | std::views::take(9));
  std::printf("%d %zu %d\n", std::accumulate(deque.begin(), deque.end(), 0), names.size(), names["the number 4"]);
}
