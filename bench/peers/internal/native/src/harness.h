// Compiled ahead of each program. Settings are key=value arguments:
//
//   workload       stages, particles, fanout or queue
//   variant        which of the program's ways to use
//   threads        how many, the calling thread included
//   count          frames, or queued events, to measure
//   warmup         frames to run first
//   period, gap    nanoseconds between deadlines, or of sleep before each frame
//   layers, width  the shape of the stage graph
//   job            what a stage does; see package work
//   items, grain   particles or events in a frame; particles in a chunk
//   capacity, batch  of a queue
//
// The report goes to standard output, as JSON.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>
#ifdef __linux__
#include <sys/prctl.h>
#endif

struct Settings {
  std::map<std::string, std::string> values;

  Settings(int argc, char** argv) {
    for (int i = 1; i < argc; i++) {
      std::string argument = argv[i];
      size_t equals = argument.find('=');
      values[argument.substr(0, equals)] = argument.substr(equals + 1);
    }
  }
  bool is(const char* key, const char* value) const { return values.count(key) && values.at(key) == value; }
  uint64_t operator[](const char* key) const { return values.count(key) ? std::stoull(values.at(key)) : 0; }
};

[[gnu::noinline]] inline void do_job(uint64_t goal) {
  for (uint64_t x = 0; x != goal;) {
    x = x * 6364136223846793005u + 1;
    asm volatile("" : "+r"(x));
  }
}

inline int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000000000LL + t.tv_nsec;
}

inline void sleep_until(int64_t deadline) {
#ifdef __linux__
  timespec t{deadline / 1000000000, deadline % 1000000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, nullptr) != 0) {}
#else
  std::this_thread::sleep_for(std::chrono::nanoseconds(deadline - now()));
#endif
}

struct Report {
  int64_t elapsed = 0, cpu = 0;
  std::vector<int64_t> latencies;

  void start() { cpu = now(CLOCK_PROCESS_CPUTIME_ID), elapsed = now(); }
  void stop() { elapsed = now() - elapsed, cpu = now(CLOCK_PROCESS_CPUTIME_ID) - cpu; }
  void print(uint64_t sum = 0) const {
    printf("{\"Elapsed\":%lld,\"CPU\":%lld,\"Sum\":%llu,\"Latencies\":[", (long long)elapsed, (long long)cpu, (unsigned long long)sum);
    for (size_t i = 0; i < latencies.size(); i++) printf("%s%lld", i ? "," : "", (long long)latencies[i]);
    puts("]}");
  }
};

// Runs frames back to back, on deadlines or after gaps, as the settings say.
template <class Frame>
Report run_frames(const Settings& s, Frame frame) {
  const int64_t count = s["count"], warmup = s["warmup"], period = s["period"], gap = s["gap"];
  const int64_t spin_margin = 120000;  // more than a sleep's usual overshoot
  const int64_t nap = 700000;
#ifdef __linux__
  prctl(PR_SET_TIMERSLACK, 1);
#endif
  Report report;
  if (period || gap) report.latencies.reserve(count);
  int64_t begin = now();
  for (int64_t i = -warmup; i < count; i++) {
    if (i == 0) report.start();
    if (period) {
      begin += period;
      // Short naps bring the CPU to full speed, as in Framerail's own sleep.
      for (int64_t early = 4 * nap; early > 0; early -= nap)
        if (begin - spin_margin - early > now() + nap / 2) sleep_until(begin - spin_margin - early);
      sleep_until(begin - spin_margin);
      while (now() < begin) {}
    } else if (gap) {
      sleep_until(now() + gap);
      begin = now();
    }
    frame();
    if ((period || gap) && i >= 0) report.latencies.push_back(now() - begin);
  }
  report.stop();
  return report;
}

// Calls link(before, after) for each dependency of the stage graph.
template <class Link>
void for_each_edge(int layers, int width, Link link) {
  for (int layer = 1; layer < layers; layer++)
    for (int i = 0; i < width; i++)
      for (int above : {i, (i + 1) % width}) link((layer - 1) * width + above, layer * width + i);
}

struct Particles {
  struct Vec { float x, y, z; };
  static constexpr float step = 1.0f / 128;
  int count, grain, chunks;
  std::vector<Vec> positions, velocities;

  explicit Particles(const Settings& s)
      : count(s["items"]), grain(s["grain"]), chunks((count + grain - 1) / grain), positions(count), velocities(count, {1, 2, 3}) {}

  [[gnu::always_inline]] void move(int chunk) {
    Vec* __restrict p = positions.data();
    const Vec* __restrict v = velocities.data();
    for (int i = chunk * grain, end = std::min(i + grain, count); i < end; i++)
      p[i].x += v[i].x * step, p[i].y += v[i].y * step, p[i].z += v[i].z * step;
  }
  // The same work as the plain Go loop.
  [[gnu::noinline, gnu::optimize("no-tree-vectorize")]] void move_scalar(int chunk) { move(chunk); }
};

struct Event {
  uint64_t value, payload[3];
};

inline Event event_number(uint64_t i) { return {i, {i, i, i}}; }

// Runs both ends of a queue, each of which returns how many events it moved.
template <class Push, class Pop>
void run_queue(const Settings& s, Push push, Pop pop) {
  const uint64_t count = s["count"];
  uint64_t sum = 0;
  Report report;
  report.start();
  std::thread producer([count, push]() mutable {
    for (uint64_t sent = 0, n; sent < count; sent += n)
      if (!(n = push(sent, count - sent))) std::this_thread::yield();
  });
  for (uint64_t received = 0, n; received < count; received += n)
    if (!(n = pop(sum))) std::this_thread::yield();
  producer.join();
  report.stop();
  report.print(sum);
}
