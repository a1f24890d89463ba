#include <boost/lockfree/spsc_queue.hpp>

int main(int argc, char** argv) {
  Settings s(argc, argv);
  boost::lockfree::spsc_queue<Event> q(s["capacity"]);
  const uint64_t batch = s["batch"];
  if (batch == 1) {
    run_queue(
        s, [&](uint64_t first, uint64_t) { return q.push(event_number(first)); },
        [&](uint64_t& sum) { return q.consume_one([&](const Event& e) { sum += e.value; }); });
    return 0;
  }
  std::vector<Event> out(batch), in(batch);
  run_queue(
      s,
      [&](uint64_t first, uint64_t left) {
        const uint64_t n = std::min(batch, left);
        for (uint64_t i = 0; i < n; i++) out[i].value = first + i;
        for (uint64_t sent = 0, pushed; sent < n; sent += pushed)
          if (!(pushed = q.push(&out[sent], n - sent))) std::this_thread::yield();
        return n;
      },
      [&](uint64_t& sum) {
        const size_t n = q.pop(in.data(), batch);
        uint64_t batch_sum = 0;
        for (size_t i = 0; i < n; i++) batch_sum += in[i].value;
        sum += batch_sum;
        return n;
      });
}
