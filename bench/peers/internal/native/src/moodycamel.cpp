#include <readerwriterqueue/readerwriterqueue.h>

using Queue = moodycamel::ReaderWriterQueue<Event>;

static void queue(const Settings& s) {
  Queue q(s["capacity"]);
  run_queue(
      s, [&](uint64_t first, uint64_t) { return q.try_enqueue(event_number(first)); },
      [&](uint64_t& sum) {
        Event e;
        if (!q.try_dequeue(e)) return false;
        sum += e.value;
        return true;
      });
}

// A queue for each type. A second thread sums them while the first still produces.
static void fanout(const Settings& s) {
  const uint64_t items = s["items"], frames = s["warmup"] + s["count"];
  Queue queues[4] = {Queue(items), Queue(items), Queue(items), Queue(items)};
  alignas(128) std::atomic<uint64_t> frames_done = 0;
  uint64_t last_sum = 0;
  std::thread consumer([&, items, frames] {
    for (uint64_t frame = 1; frame <= frames; frame++) {
      uint64_t sum = 0;
      Event e;
      for (uint64_t received = 0; received < items;) {
        for (Queue& q : queues)
          for (; q.try_dequeue(e); received++) sum += e.value;
        if (received < items) std::this_thread::yield();
      }
      last_sum = sum;
      frames_done = frame;
    }
  });
  uint64_t frame = 0;
  Report report = run_frames(s, [&] {
    for (uint64_t i = 0; i < items; i++) queues[i % 4].enqueue(event_number(i));
    for (frame++; frames_done < frame;) std::this_thread::yield();
  });
  consumer.join();
  report.print(last_sum);
}

int main(int argc, char** argv) {
  Settings s(argc, argv);
  (s.is("workload", "queue") ? queue : fanout)(s);
}
