#include <omp.h>

static void stages(const Settings& s) {
  const int layers = s["layers"], width = s["width"];
  const uint64_t job = s["job"];
  run_frames(s, [=] {
#pragma omp parallel
    for (int layer = 0; layer < layers; layer++) {
#pragma omp for schedule(static) nowait
      for (int i = 0; i < width; i++) do_job(job);
      if (layer + 1 < layers) {
#pragma omp barrier
      }
    }
  }).print();
}

static void particles(const Settings& s) {
  Particles p(s);
  const bool simd = s.is("variant", "simd");
  run_frames(s, [&] {
#pragma omp parallel for schedule(static)
    for (int chunk = 0; chunk < p.chunks; chunk++) simd ? p.move(chunk) : p.move_scalar(chunk);
  }).print();
}

// Events bucketed by hand, then summed on one thread or on all.
static void fanout(const Settings& s) {
  struct alignas(128) Bucket {
    std::vector<Event> events;
    uint64_t sum = 0;
  } buckets[4];
  const uint64_t items = s["items"];
  for (Bucket& bucket : buckets) bucket.events.resize(items / 4);
  auto consume = [&](Bucket& bucket) {
    uint64_t sum = 0;
    for (const Event& e : bucket.events) sum += e.value;
    bucket.sum = sum;
  };
  const bool serial = s.is("variant", "serial");
  Report report = run_frames(s, [&] {
    Event* next[4];
    for (int type = 0; type < 4; type++) next[type] = buckets[type].events.data();
    for (uint64_t i = 0; i < items; i += 4)
      for (int type = 0; type < 4; type++) *next[type]++ = event_number(i + type);
    if (serial) {
      for (Bucket& bucket : buckets) consume(bucket);
      return;
    }
#pragma omp parallel for schedule(static)
    for (int i = 0; i < 4; i++) consume(buckets[i]);
  });
  report.print(buckets[0].sum + buckets[1].sum + buckets[2].sum + buckets[3].sum);
}

int main(int argc, char** argv) {
  Settings s(argc, argv);
  omp_set_num_threads(s["threads"]);
  (s.is("workload", "stages") ? stages : s.is("workload", "particles") ? particles : fanout)(s);
}
