#include <tbb/flow_graph.h>
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>

static void layer_by_layer(const Settings& s) {
  const int layers = s["layers"], width = s["width"];
  const uint64_t job = s["job"];
  run_frames(s, [=] {
    for (int layer = 0; layer < layers; layer++) tbb::parallel_for(0, width, [=](int) { do_job(job); });
  }).print();
}

static void flow_graph(const Settings& s) {
  using namespace tbb::flow;
  const int layers = s["layers"], width = s["width"];
  const uint64_t job = s["job"];
  graph g;
  std::vector<std::unique_ptr<continue_node<continue_msg>>> nodes;
  for (int i = 0; i < layers * width; i++)
    nodes.push_back(std::make_unique<continue_node<continue_msg>>(g, [=](continue_msg) { do_job(job); }));
  for_each_edge(layers, width, [&](int before, int after) { make_edge(*nodes[before], *nodes[after]); });
  run_frames(s, [&] {
    for (int i = 0; i < width; i++) nodes[i]->try_put({});
    g.wait_for_all();
  }).print();
}

static void particles(const Settings& s) {
  Particles p(s);
  run_frames(s, [&] {
    tbb::parallel_for(0, p.chunks, [&](int chunk) { p.move_scalar(chunk); }, tbb::static_partitioner());
  }).print();
}

int main(int argc, char** argv) {
  Settings s(argc, argv);
  tbb::global_control limit(tbb::global_control::max_allowed_parallelism, s["threads"]);
  (s.is("workload", "particles") ? particles : s.is("variant", "flow") ? flow_graph : layer_by_layer)(s);
}
